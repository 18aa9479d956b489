package lessons

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"threadsmith/markers"
	"threadsmith/markers/markdown"
)

// Playbook is the way that one kind of ticket is done.
type Playbook struct {
	Title string
	// When says which tickets it fits.
	When  string
	Parts []Part
	// Acceptance is that of the whole.
	Acceptance []markers.Acceptance
}

// Part is one piece of a playbook.
type Part struct {
	Title, Body string
	Acceptance  []markers.Acceptance
}

var (
	whenLabel   = regexp.MustCompile(`(?i)^[*_]*(?:when(?: it applies| to use(?: it| this)?)?|applies(?: when| to)?|use when|description)[*_]* *(?:[:：][*_]* *(.*)|$)`)
	checksLabel = regexp.MustCompile(`(?i)^[*_]*(?:acceptance(?: checks?| criteria)?|checks?|done when)[*_]* *(?:[:：][*_]* *(.*)|$)`)
	partsLabel  = regexp.MustCompile(`(?i)^[*_]*(?:parts|steps)[*_:： ]*$`)
	partHeading = regexp.MustCompile(`(?i)^(?:(?:part|step) *\d+ *[.:)–—-]?|\d+[.)]) +(.*)`)
	endsInCode  = regexp.MustCompile(`^(?:(.*?) *[:：] *|(?i:run) +)?(` + codeSpan + `)\.?$`)
	// fileName is inline code that names a file, and runs nothing.
	fileName    = regexp.MustCompile("^`+[\\w-][\\w./-]*\\.\\w+`+$")
	inlineCheck = regexp.MustCompile(`(?i)^(.+?) +[(*_]*(?:acceptance|check)[*_]*[:：][*_]* +(.+?)\)?$`)
)

// playbookReader holds where in a playbook the reading is.
type playbookReader struct {
	Playbook
	section section
	// opener is the line that began the newest part, and intro the first paragraph.
	opener line
	intro  string
	// checking is set among a part's checks.
	checking bool
}

type section int

const (
	inIntro section = iota
	inWhen
	inParts
	inAcceptance
	inOther
)

// ParsePlaybook reads text with LF line ends. Parts are numbered items or headings,
// or whatever is listed under Parts. What it does not understand is left to the planner.
func ParsePlaybook(text string) Playbook {
	lines, _ := scan(strings.ToValidUTF8(text, "\ufffd"))
	var r playbookReader
	for i, l := range lines {
		switch {
		case l.code:
			r.code(l, i > 0 && lines[i-1].code)
		case l.blank():
		case r.section == inParts && len(r.Parts) > 0 && r.within(l):
			r.detail(l, lines[i-1].blank())
		default:
			r.outline(l, i > 0 && lines[i-1].blank())
		}
	}
	r.When = cmp.Or(r.When, r.intro, r.Title)
	return r.Playbook
}

// within reports whether a line belongs to the newest part.
func (r *playbookReader) within(l line) bool {
	switch {
	case r.opener.level > 0:
		return l.level == 0 || l.level > r.opener.level
	case l.level > 0:
		return false
	case l.indent > r.opener.indent+1:
		return true
	}
	label := checksLabel.FindStringSubmatch(l.text)
	return l.bullet == "" && (label == nil || label[1] != "") || l.bullet != "" && numbered(r.opener) && !numbered(l)
}

func numbered(l line) bool { return strings.ContainsAny(l.bullet, ".)") }

func (r *playbookReader) outline(l line, afterBlank bool) {
	when, heading := whenLabel.FindStringSubmatch(l.text), partHeading.FindStringSubmatch(l.text)
	switch {
	case when != nil && r.When == "":
		r.section, r.When = inWhen, plain(when[1])
	case l.bullet == "" && partsLabel.MatchString(l.text):
		r.section, r.opener = inParts, l
	case l.bullet == "" && checksLabel.MatchString(l.text):
		r.section = inAcceptance
		r.Acceptance = withCheck(r.Acceptance, checksLabel.FindStringSubmatch(l.text)[1])
	case l.level > 0 && heading != nil:
		r.open(l, heading[1])
	case l.level > 0 && r.section == inParts && r.opener.level > 0 && l.level >= r.opener.level+1-min(len(r.Parts), 1):
		r.open(l, l.text)
	case l.level > 0 && r.Title == "" && r.section <= inWhen:
		r.section, r.Title = inIntro, plain(l.text)
	case l.level > 0:
		r.section = inOther
	case r.section == inAcceptance && l.bullet != "":
		r.Acceptance = withCheck(r.Acceptance, l.text)
	case r.section == inAcceptance && !afterBlank:
		r.Acceptance = continued(r.Acceptance, l.text)
	case l.bullet != "" && (r.section == inParts || numbered(l) && len(r.Parts) == 0):
		r.open(l, l.text)
	case r.section == inWhen && (!afterBlank || r.When == "" || l.bullet != ""):
		r.When = plain(r.When + " " + l.text)
	case r.section == inIntro && (!afterBlank || r.intro == ""):
		r.intro = plain(r.intro + " " + l.text)
	}
}

func (r *playbookReader) open(l line, title string) {
	var part Part
	if both := inlineCheck.FindStringSubmatch(title); both != nil {
		title, part.Acceptance = both[1], withCheck(nil, both[2])
	}
	if strings.HasPrefix(title, "**") {
		title, part.Body, _ = strings.Cut(title[2:], "**")
	}
	part.Title, part.Body = strings.TrimRight(plain(title), ": "), strings.TrimLeft(plain(part.Body), ":–—- ")
	r.section, r.opener, r.checking, r.Parts = inParts, l, false, append(r.Parts, part)
}

func (r *playbookReader) detail(l line, afterBlank bool) {
	part := &r.Parts[len(r.Parts)-1]
	switch label := checksLabel.FindStringSubmatch(l.text); {
	case label != nil:
		part.Acceptance, r.checking = withCheck(part.Acceptance, label[1]), true
	case l.bullet != "":
		part.Acceptance, r.checking = withCheck(part.Acceptance, l.text), true
	case r.checking && !afterBlank:
		part.Acceptance = continued(part.Acceptance, l.text)
	case r.opener.level > 0 || !afterBlank || l.indent > r.opener.indent:
		part.Body = strings.TrimSpace(part.Body + " " + plain(l.text))
	}
}

// code takes a fenced block as the command of the check above it.
func (r *playbookReader) code(l line, continues bool) {
	checks := &r.Acceptance
	if r.section == inParts && len(r.Parts) > 0 && r.checking {
		checks = &r.Parts[len(r.Parts)-1].Acceptance
	} else if r.section != inAcceptance {
		return
	}
	if !continues && (len(*checks) == 0 || (*checks)[len(*checks)-1].Check != "") {
		*checks = append(*checks, markers.Acceptance{})
	}
	if last := &(*checks)[len(*checks)-1]; l.text != "" {
		last.Check = strings.TrimPrefix(last.Check+"\n"+l.text, "\n")
	}
}

// withCheck reads "It builds: `make`", "`make`" or words alone.
func withCheck(checks []markers.Acceptance, text string) []markers.Acceptance {
	item := markers.Acceptance{Text: plain(text)}
	if parts := endsInCode.FindStringSubmatch(strings.TrimSpace(text)); parts != nil && (!fileName.MatchString(parts[2]) || strings.Contains(parts[2], ".sh`")) {
		width := len(parts[2]) - len(strings.TrimLeft(parts[2], "`"))
		item = markers.Acceptance{Text: plain(parts[1]), Check: strings.TrimSpace(parts[2][width:max(len(parts[2])-width, width)])}
	}
	if item == (markers.Acceptance{}) {
		return checks
	}
	return append(slices.Clip(checks), item)
}

// continued takes a line as the rest of the last check, unless that has its command.
func continued(checks []markers.Acceptance, text string) []markers.Acceptance {
	if last := len(checks) - 1; last >= 0 && checks[last].Check == "" {
		checks, text = checks[:last], written(checks[last].Text)+" "+text
	}
	return withCheck(checks, text)
}

// String writes the playbook as its file.
func (p Playbook) String() string {
	checks := func(items []markers.Acceptance, indent string) (list string) {
		for _, item := range items {
			list += indent + "- " + cmp.Or(written(item.Text), "This passes:") + "\n"
			if item.Check != "" {
				list += indent + "  " + strings.ReplaceAll(string(markdown.Block("sh", item.Check)), "\n", "\n  "+indent) + "\n"
			}
		}
		return list
	}
	text := fmt.Sprintf("# %s\n\nWhen: %s\n\n## Parts\n", written(p.Title), written(p.When))
	for i, part := range p.Parts {
		bullet := fmt.Sprintf("%d. ", i+1)
		indent := strings.Repeat(" ", len(bullet))
		text += "\n" + bullet + written(part.Title) + "\n"
		if part.Body != "" {
			text += "\n" + indent + written(part.Body) + "\n"
		}
		text += checks(part.Acceptance, indent)
	}
	if len(p.Acceptance) > 0 {
		text += "\n## Acceptance\n\n" + checks(p.Acceptance, "")
	}
	return text
}
