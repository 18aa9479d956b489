package lessons

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"threadsmith/internal/lists"
	"threadsmith/internal/mdfile"
	"threadsmith/internal/plaintext"
)

// Decision is something that was settled on a ticket, and need not be asked or tried again. Its texts are plain, each on one line.
type Decision struct {
	// ID outlasts a person's rewording.
	ID string
	// Text says what was decided.
	Text, Why  string
	By, Ticket string
	// Paths is empty for a decision about the whole repository.
	Paths   []string
	Retired bool
}

// maxDecided bounds each text of a decision that is proposed. An answer makes sense only with the options in its question.
const maxDecided = 1000

// Clipped returns the decision at the length that may be proposed.
func (d Decision) Clipped() Decision {
	d.Text = plaintext.Clip(d.Text, maxDecided)
	d.Why = plaintext.Clip(d.Why, maxDecided)
	return d
}

// Origin says who decided it and where, as far as that is known.
func (d Decision) Origin() string {
	var words []string
	if d.By != "" {
		words = append(words, "by "+d.By)
	}
	if d.Ticket != "" {
		words = append(words, "on ticket "+d.Ticket)
	}
	return strings.Join(words, " ")
}

// Advice is the decision as an agent reads it.
func (d Decision) Advice() string {
	advice := d.Text
	if d.Why != "" {
		advice += "\n   Why: " + d.Why
	}
	if origin := d.Origin(); origin != "" {
		advice += "\n   Decided " + origin + "."
	}
	if len(d.Paths) > 0 {
		advice += "\n   For " + strings.Join(d.Paths, ", ")
	}
	return advice
}

// item writes the decision as an entry of its file.
func (d Decision) item() string {
	text := mdfile.ToMarkdown(d.Text)
	if _, readsAsRetired := cutRetirement(text); readsAsRetired || decisionField.MatchString(text) {
		text = `"` + text + `"`
	}
	written := "- " + text + "\n"
	for _, field := range [][2]string{
		{"Why", mdfile.ToMarkdown(d.Why)}, {"By", mdfile.ToMarkdown(d.By)}, {"Ticket", ticketList([]string{d.Ticket})},
		{"Paths", pathList(d.Paths)}, {"Id", d.ID},
	} {
		if field[1] != "" {
			written += "  - " + field[0] + ": " + field[1] + "\n"
		}
	}
	return written
}

// Decisions is a decisions file. Each top-level list item is a decision, and the items nested in it are its fields.
type Decisions struct {
	All  []Decision
	list list
}

const decisionsPreface = `# Decisions

The planner is given those that bear on its ticket, once they are merged. Each list item is a decision, and the newer come last.
Reword, delete or add to them freely. Strike one through to withdraw it.
`

// ParseDecisions reads a file as it was saved. Errors call it name.
func ParseDecisions(name, saved string) (*Decisions, error) {
	found, err := readList(name, saved, func(string) bool { return false })
	if err != nil {
		return nil, err
	}
	file := &Decisions{list: found}
	for _, entry := range joinFields(found.items) {
		// Fields are left behind when a person deletes only the first line of the first decision.
		isLeftOver := entry.lines[0].Indent > 0 && decisionField.MatchString(entry.lines[0].Text)
		if decision := readDecision(entry); decision.Text != "" && !isLeftOver {
			file.All = append(file.All, decision)
		}
	}
	return file, nil
}

// decisionField has a field's name and value as groups.
var decisionField = regexp.MustCompile(`(?i)^[*_]*(why|by|tickets?|paths?|id)[*_]* *[:：](?:\*\*|__)? *(.*)$`)

// joinFields gives a field that has lost its indentation back to the decision on the line above it.
func joinFields(items []item) (joined []item) {
	for _, next := range items {
		if len(joined) > 0 && decisionField.MatchString(next.lines[0].Text) {
			last := &joined[len(joined)-1]
			if above := last.lines[len(last.lines)-1]; above.Number+1 == next.lines[0].Number && !above.Blank() {
				last.lines = append(slices.Clip(last.lines), next.lines...)
				continue
			}
		}
		joined = append(joined, next)
	}
	return joined
}

// fieldsOf gives the text of each field by its name, and that of the decision itself under none.
// A nested item that is no field says more of what was decided.
func fieldsOf(entry item) map[string]string {
	fields := map[string]string{}
	name := ""
	for i, l := range entry.lines {
		text := l.Text
		match := decisionField.FindStringSubmatch(text)
		switch {
		case match != nil && i > 0 && !l.Code:
			name, text = strings.TrimSuffix(strings.ToLower(match[1]), "s"), match[2]
			if fields[name] != "" {
				return fields // The rest is left of a decision whose first line was deleted.
			}
		case l.Bullet != "":
			name = ""
		case name != "" && name != "why" && name != "path":
			continue // It is a remark for people.
		}
		fields[name] = strings.TrimSpace(fields[name] + " " + text)
	}
	return fields
}

func readDecision(entry item) Decision {
	fields := fieldsOf(entry)
	words, struck := cutRetirement(fields[""])
	d := Decision{
		Text: mdfile.FromMarkdown(words), Why: mdfile.FromMarkdown(fields["why"]), By: mdfile.FromMarkdown(fields["by"]),
		Ticket: ticketName.FindString(fields["ticket"]), Paths: tidyPaths(pathsIn(fields["path"])),
		Retired: entry.retired || struck,
	}
	d.ID = cmp.Or(mdfile.Normalise(fields["id"]), Key(d.Text))
	return d
}

// Has reports whether the file holds a decision, also if it is retired or reworded, or has lost its id.
func (f *Decisions) Has(d Decision) bool {
	return slices.ContainsFunc(f.All, func(other Decision) bool {
		return other.ID == d.ID || other.Ticket == d.Ticket && Key(other.Text) == Key(d.Text) && Key(other.Why) == Key(d.Why)
	})
}

// InForce leaves out the retired ones.
func (f *Decisions) InForce() []Decision {
	return lists.Keep(f.All, func(d Decision) bool { return !d.Retired })
}

// With returns the file with more decisions at its end.
func (f *Decisions) With(decisions []Decision) string {
	added := strings.Join(lists.Map(decisions, Decision.item), "")
	if added != "" {
		added = f.list.beforeAdditions(decisionsPreface, "New decisions") + added
	}
	return f.list.text.Write(f.list.text.Raw, added)
}
