package guidance

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"threadsmith/internal/lists"
	"threadsmith/internal/plaintext"
	"threadsmith/internal/scope"
	"threadsmith/stages/prompt"
)

const (
	// mostConventions bounds the files that are read. Those nearest to the root come first.
	mostConventions = 1000
	// mostPointers bounds the files that a prompt names without their text.
	mostPointers = 60
)

// Conventions are the instructions that a repository has written for coding agents, whichever agent they were meant for.
type Conventions struct {
	tip   string
	rules []rule
}

// rule is one file of instructions.
type rule struct {
	file string
	// documents hold its own text, and then those that it imports.
	documents []document
	// globs name the paths that it is for. With none, it is for all.
	globs []string
	// onDemand says that an agent is only told of the file, and reads it if its description fits the work.
	onDemand    bool
	description string
}

type document struct{ file, text string }

func (b *Base) conventions(ctx context.Context) (Conventions, error) {
	names := lists.Keep(b.files, func(name string) bool { return layoutOf(name) != nil })
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(strings.Count(a, "/"), strings.Count(b, "/")) })
	names = lists.First(names, mostConventions)
	found := Conventions{tip: b.Tip}
	texts := library{base: b, texts: map[string]string{}}
	if err := b.project.Mirror.ReadFiles(ctx, b.Tip, names, texts.add); err != nil {
		return found, err
	}
	for _, name := range names {
		file, text := texts.follow(ctx, name)
		r, body := layoutOf(name).parse(name, text)
		// Git shows a link as its target's name, so an agent is pointed to the target.
		r.file = file
		if !r.onDemand {
			r.documents = texts.withImports(ctx, document{file, body})
		}
		found.rules = append(found.rules, r)
	}
	return found, cmp.Or(texts.err, context.Cause(ctx))
}

// Need says which paths a job concerns.
type Need struct {
	// Paths may be globs. Roaming says that the job may turn to any others.
	Paths   []string
	Roaming bool
	// Room is how many bytes a roaming job may be given of the instructions for those other paths.
	Room int
}

// For gives the instructions for the whole repository and for the paths at hand in full, and points to the others.
func (c Conventions) For(need Need) []prompt.Section {
	var sections []prompt.Section
	var others []rule
	// One file is often a copy of another, a link to it, or imported by several.
	given := map[string]bool{}
	give := func(r rule, title string, rank prompt.Rank) {
		for _, doc := range r.documents {
			if doc.text != "" && !given[doc.text] && !given[doc.text+r.reach()] {
				given[doc.text+r.reach()] = true
				sections = append(sections, prompt.Section{Title: title, From: doc.file + r.reach(), Text: doc.text, Rank: rank})
			}
		}
	}
	for _, r := range c.rules {
		switch {
		case !r.onDemand && len(r.globs) == 0:
			give(r, "the repository's conventions, to follow", prompt.Useful)
		case !r.onDemand && r.concerns(need.Paths):
			give(r, "the repository's conventions for some paths, to follow there", prompt.Useful)
		default:
			others = append(others, r)
		}
	}
	var pointers []string
	for _, r := range others {
		if need.Roaming && !r.onDemand && r.size() <= need.Room {
			need.Room -= r.size()
			give(r, "the repository's conventions for other paths, to follow if the work reaches them", prompt.Background)
		} else if !slices.Contains(pointers, r.pointer()) {
			pointers = append(pointers, r.pointer())
		}
	}
	if more := len(pointers) - mostPointers; more > 0 {
		pointers = append(pointers[:mostPointers], "and "+plaintext.Plural(more, "other"))
	}
	title := fmt.Sprintf("more of the repository's guidance: read what bears on the job as it was merged, with `git show %.12s:PATH`",
		c.tip)
	return append(sections, prompt.Section{Title: title, Text: plaintext.Bullets(pointers), Rank: prompt.Useful})
}

func (r rule) concerns(paths []string) bool {
	return slices.ContainsFunc(paths, func(name string) bool {
		name = path.Clean(strings.TrimPrefix(name, "/"))
		return len(scope.Touching(r.globs, []string{name})) > 0
	})
}

func (r rule) size() (size int) {
	for _, doc := range r.documents {
		size += len(doc.text)
	}
	return size
}

// reach follows the name of a file that is not for all paths.
func (r rule) reach() string {
	if len(r.globs) == 0 {
		return ""
	}
	return ", for " + strings.Join(r.globs, ", ")
}

func (r rule) pointer() string {
	line := r.file + r.reach()
	if r.description != "" {
		line += ": " + plaintext.Clip(plaintext.OneLine(r.description), 300)
	}
	return line
}
