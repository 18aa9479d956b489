package playbook

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"threadsmith/internal/mdfile"
	"threadsmith/markers"
)

// Use is a skill or a role of the repository, with which a part of a playbook is done.
type Use struct {
	// Kind is skill or role. Name is as the playbook has it, and may be a path.
	Kind, Name string
}

// String is the form that a plan's record keeps, and ParseUse reads.
func (u Use) String() string { return u.Kind + ":" + u.Name }

// ParseUse is the reverse of String.
func ParseUse(text string) Use {
	kind, name, _ := strings.Cut(text, ":")
	return Use{Kind: kind, Name: name}
}

var (
	// usesLine has the kind and the list of names as groups.
	usesLine = regexp.MustCompile(`(?i)^[*_]*(skill|role)s?[*_]* *[:：][*_]* *(.+?)\.?$`)
	// useName leaves the length to longestName, since a counted repeat would hold megabytes of copies of these classes.
	useName = regexp.MustCompile(`^[\pL\pN_./-]+$`)
)

const longestName = 200

// usesIn reads a line such as "Skills: tdd, `migrate`". Prose such as "Role: whoever is on call" names none.
func usesIn(text string) (uses []Use) {
	match := usesLine.FindStringSubmatch(text)
	if match == nil {
		return nil
	}
	for name := range strings.SplitSeq(match[2], ",") {
		name = mdfile.CleanPath(name)
		if !useName.MatchString(name) || utf8.RuneCountInString(name) > longestName {
			return nil
		}
		uses = append(uses, Use{Kind: strings.ToLower(match[1]), Name: name})
	}
	return uses
}

// readUses reports whether a line of a part names a skill or a role that exists. If none does, it is a line like any other.
func (r *playbookReader) readUses(part *Part, text string) (found bool) {
	for _, use := range usesIn(text) {
		if r.exists(use) {
			part.Uses = append(part.Uses, use)
			found = true
		} else {
			r.book.Missing = withUses(r.book.Missing, use)
		}
	}
	return found
}

func withUses(uses []Use, more ...Use) []Use {
	for _, use := range more {
		if !slices.Contains(uses, use) {
			uses = append(uses, use)
		}
	}
	return uses
}

// Uses lists the skills and roles of all the parts.
func (p Playbook) Uses() (uses []Use) {
	for _, part := range p.Parts {
		uses = withUses(uses, part.Uses...)
	}
	return uses
}

// UsesOfSteps lists those of the parts that a plan keeps as steps.
func (p Playbook) UsesOfSteps(steps []string) (uses []Use) {
	for _, part := range p.Parts {
		if part.stepIn(steps) >= 0 {
			uses = withUses(uses, part.Uses...)
		}
	}
	return uses
}

// UsesOfPart lists those for one part of a split plan, counted from 0. It matches the parts as Complete does.
func (p Playbook) UsesOfPart(parts []markers.Part, index int) (uses []Use) {
	for i, part := range p.Parts {
		at := part.placeIn(parts)
		if at < 0 && len(parts) == len(p.Parts) {
			at = i
		}
		if at == index {
			uses = withUses(uses, part.Uses...)
		}
	}
	return uses
}
