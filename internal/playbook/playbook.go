// Package playbook reads and writes playbooks, which say how one kind of ticket is done. It does no I/O.
//
// playbook.go has the file's form, and uses.go finds the skills and roles that its parts name. follow.go holds a plan
// to a playbook, and skill.go exports one for other tools.
package playbook

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"threadsmith/internal/mdfile"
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
	// Missing are the skills and roles that its parts seem to name, and that do not exist.
	Missing []Use
}

// Part is one piece of a playbook.
type Part struct {
	Title, Body string
	Acceptance  []markers.Acceptance
	// Uses are the skills and roles that it names, of those that exist.
	Uses []Use
}

// label makes the pattern of a heading, or of a line such as "**When:** words". Its group is what follows the colon.
func label(names string) *regexp.Regexp {
	return regexp.MustCompile(`(?i)^[*_]*(?:` + names + `)[*_]* *(?:[:：][*_]* *(.*)|$)`)
}

var (
	whenLabel   = label(`when(?: it applies| to use(?: it| this)?)?|applies(?: when| to)?|use when|description`)
	checksLabel = label(`acceptance(?: checks?| criteria)?|checks?|done when`)
	partsLabel  = regexp.MustCompile(`(?i)^[*_]*(?:parts|steps)[*_:： ]*$`)
	// partHeading has the title of a numbered heading as its group.
	partHeading = regexp.MustCompile(`(?i)^(?:(?:part|step) *\d+ *[.:)–—-]?|\d+[.)]) +(.*)`)
	// endsInCode has a check's words, if any, and its inline code as groups.
	endsInCode = regexp.MustCompile(`^(?:(.*?) *[:：] *|(?i:run) +)?(` + mdfile.CodeSpan + `)\.?$`)
	// fileName matches inline code that names a file, and runs nothing.
	fileName = regexp.MustCompile("^`+[\\w-][\\w./-]*\\.\\w+`+$")
	// inlineCheck has a part's title, and the check that follows on the same line, as groups.
	inlineCheck = regexp.MustCompile(`(?i)^(.+?) +[(*_]*(?:acceptance|check)[*_]*[:：][*_]* +(.+?)\)?$`)
)

// playbookReader builds a playbook line by line.
type playbookReader struct {
	book    Playbook
	section section
	// opener is the line that began the newest part, or else the section of parts.
	opener mdfile.Line
	// intro is the first paragraph, which stands in for a missing When.
	intro string
	// inChecks is set once the newest part's checks have begun.
	inChecks bool
	// exists reports whether the repository has a skill or a role.
	exists func(Use) bool
}

// section is where in a playbook the reading is.
type section int

const (
	inIntro section = iota
	inWhen
	inParts
	inAcceptance
	inOther
)

// Parse reads text with LF line ends. Parts are numbered items or headings,
// or whatever is listed under Parts. What it does not understand is left to the planner.
func Parse(text string) Playbook {
	book := ParseUsing(text, func(Use) bool { return false })
	book.Missing = nil
	return book
}

// ParseUsing also reads the skills and roles that its parts name.
func ParseUsing(text string, exists func(Use) bool) Playbook {
	lines, _ := mdfile.ParseLines(strings.ToValidUTF8(text, "\ufffd"))
	r := playbookReader{exists: exists}
	var afterBlank, afterCode bool
	for _, l := range lines {
		switch {
		case l.Code:
			r.readCode(l, afterCode)
		case l.Blank():
		case r.belongsToPart(l):
			r.readPartDetail(l, afterBlank)
		default:
			r.readOutline(l, afterBlank)
		}
		afterBlank = l.Blank()
		afterCode = l.Code
	}
	r.book.When = cmp.Or(r.book.When, r.intro, r.book.Title)
	return r.book
}

// currentPart returns the part that is being read, or nil.
func (r *playbookReader) currentPart() *Part {
	if r.section != inParts || len(r.book.Parts) == 0 {
		return nil
	}
	return &r.book.Parts[len(r.book.Parts)-1]
}

func (r *playbookReader) belongsToPart(l mdfile.Line) bool {
	switch {
	case r.currentPart() == nil:
		return false
	case r.opener.Level > 0:
		return l.Level == 0 || l.Level > r.opener.Level
	case l.Level > 0:
		return false
	case l.IndentedUnder(r.opener):
		return true
	case l.Bullet != "":
		// People often do not indent the bullets below a numbered item.
		return r.opener.Numbered() && !l.Numbered()
	}
	// "Acceptance:" on a line of its own starts the checks of the whole.
	checks := checksLabel.FindStringSubmatch(l.Text)
	return checks == nil || checks[1] != ""
}

// readOutline reads a line that belongs to no earlier part.
func (r *playbookReader) readOutline(l mdfile.Line, afterBlank bool) {
	book := &r.book
	isItem := l.Bullet != ""
	when := whenLabel.FindStringSubmatch(l.Text)
	checks := checksLabel.FindStringSubmatch(l.Text)
	switch {
	case when != nil && book.When == "":
		r.section = inWhen
		book.When = mdfile.FromMarkdown(when[1])
	case !isItem && partsLabel.MatchString(l.Text):
		r.section = inParts
		r.opener = l
	case !isItem && checks != nil:
		r.section = inAcceptance
		book.Acceptance = appendCheck(book.Acceptance, checks[1])
	case l.Level > 0:
		r.readHeading(l)
	case r.section == inAcceptance && isItem:
		book.Acceptance = appendCheck(book.Acceptance, l.Text)
	case r.section == inAcceptance && !afterBlank:
		book.Acceptance = continueCheck(book.Acceptance, l.Text)
	case isItem && r.section == inParts, l.Numbered() && len(book.Parts) == 0:
		r.startPart(l, l.Text)
	case r.section == inWhen && (!afterBlank || book.When == "" || isItem):
		book.When = mdfile.FromMarkdown(book.When + " " + l.Text)
	case r.section == inIntro && (!afterBlank || r.intro == ""):
		r.intro = mdfile.FromMarkdown(r.intro + " " + l.Text)
	}
}

// readHeading reads a heading that is none of the known labels.
func (r *playbookReader) readHeading(l mdfile.Line) {
	// The first part is a level below the heading Parts, and each later one is level with the part before.
	partLevel := r.opener.Level
	if len(r.book.Parts) == 0 {
		partLevel++
	}
	numbered := partHeading.FindStringSubmatch(l.Text)
	switch {
	case numbered != nil:
		r.startPart(l, numbered[1])
	case r.section == inParts && r.opener.Level > 0 && l.Level >= partLevel:
		r.startPart(l, l.Text)
	case r.book.Title == "" && (r.section == inIntro || r.section == inWhen):
		r.section = inIntro
		r.book.Title = mdfile.FromMarkdown(l.Text)
	default:
		r.section = inOther
	}
}

func (r *playbookReader) startPart(l mdfile.Line, title string) {
	var part Part
	if match := inlineCheck.FindStringSubmatch(title); match != nil {
		title = match[1]
		part.Acceptance = appendCheck(nil, match[2])
	}
	var body string
	if rest, bold := strings.CutPrefix(title, "**"); bold {
		title, body, _ = strings.Cut(rest, "**")
	}
	part.Title = strings.TrimRight(mdfile.FromMarkdown(title), ": ")
	part.Body = strings.TrimLeft(mdfile.FromMarkdown(body), ":–—- ")
	r.book.Parts = append(r.book.Parts, part)
	r.section = inParts
	r.opener = l
	r.inChecks = false
}

// readPartDetail adds a line to the body or the checks of the current part.
func (r *playbookReader) readPartDetail(l mdfile.Line, afterBlank bool) {
	part := r.currentPart()
	checks := checksLabel.FindStringSubmatch(l.Text)
	switch {
	case r.readUses(part, l.Text):
	case checks != nil:
		part.Acceptance = appendCheck(part.Acceptance, checks[1])
		r.inChecks = true
	case l.Bullet != "":
		part.Acceptance = appendCheck(part.Acceptance, l.Text)
		r.inChecks = true
	case r.inChecks && !afterBlank:
		part.Acceptance = continueCheck(part.Acceptance, l.Text)
	case r.opener.Level > 0 || !afterBlank || l.Indent > r.opener.Indent:
		part.Body = strings.TrimSpace(part.Body + " " + mdfile.FromMarkdown(l.Text))
	}
}

// readCode takes a fenced block as the command of the check above it. Other code is left to the planner.
func (r *playbookReader) readCode(l mdfile.Line, afterCode bool) {
	part := r.currentPart()
	switch {
	case part != nil && r.inChecks:
		part.Acceptance = appendCommandLine(part.Acceptance, l.Text, afterCode)
	case r.section == inAcceptance:
		r.book.Acceptance = appendCommandLine(r.book.Acceptance, l.Text, afterCode)
	}
}

// appendCommandLine adds a line to the command of the last check. If that check has
// its command already, a new block of code is a check of its own.
func appendCommandLine(checks []markers.Acceptance, text string, sameBlock bool) []markers.Acceptance {
	if !sameBlock && !lastLacksCommand(checks) {
		checks = append(checks, markers.Acceptance{})
	}
	if text != "" {
		last := &checks[len(checks)-1]
		last.Check = strings.TrimPrefix(last.Check+"\n"+text, "\n")
	}
	return checks
}

func lastLacksCommand(checks []markers.Acceptance) bool {
	return len(checks) > 0 && checks[len(checks)-1].Check == ""
}

// appendCheck reads "It builds: `make`", "`make`" or words alone.
func appendCheck(checks []markers.Acceptance, text string) []markers.Acceptance {
	item := markers.Acceptance{Text: mdfile.FromMarkdown(text)}
	match := endsInCode.FindStringSubmatch(strings.TrimSpace(text))
	if match != nil && isCommand(match[2]) {
		item = markers.Acceptance{Text: mdfile.FromMarkdown(match[1]), Check: withoutBackticks(match[2])}
	}
	if item == (markers.Acceptance{}) {
		return checks
	}
	return append(slices.Clip(checks), item)
}

// isCommand tells inline code that can be run from the name of a file. A shell script's name can be run.
func isCommand(code string) bool {
	return !fileName.MatchString(code) || strings.Contains(code, ".sh`")
}

func withoutBackticks(code string) string {
	inside := strings.TrimLeft(code, "`")
	opening := len(code) - len(inside)
	return strings.TrimSpace(inside[:max(len(inside)-opening, 0)])
}

// continueCheck takes a line as the rest of the last check, unless that has its command.
func continueCheck(checks []markers.Acceptance, text string) []markers.Acceptance {
	if !lastLacksCommand(checks) {
		return appendCheck(checks, text)
	}
	last := len(checks) - 1
	return appendCheck(checks[:last], mdfile.ToMarkdown(checks[last].Text)+" "+text)
}

// String writes the playbook as its file.
func (p Playbook) String() string {
	text := fmt.Sprintf("# %s\n\nWhen: %s\n\n## Parts\n", mdfile.ToMarkdown(p.Title), mdfile.ToMarkdown(p.When))
	for i, part := range p.Parts {
		bullet := fmt.Sprintf("%d. ", i+1)
		indent := strings.Repeat(" ", len(bullet))
		text += "\n" + bullet + mdfile.ToMarkdown(part.Title) + "\n"
		if part.Body != "" {
			text += "\n" + indent + mdfile.ToMarkdown(part.Body) + "\n"
		}
		text += checkList(part.Acceptance, indent)
	}
	if len(p.Acceptance) > 0 {
		text += "\n## Acceptance\n\n" + checkList(p.Acceptance, "")
	}
	return text
}

// checkList writes checks as a list, with each command in a block below its words.
func checkList(checks []markers.Acceptance, indent string) (list string) {
	for _, item := range checks {
		list += indent + "- " + cmp.Or(mdfile.ToMarkdown(item.Text), "This passes:") + "\n"
		if item.Check == "" {
			continue
		}
		for codeLine := range strings.SplitSeq(string(markdown.Block("sh", item.Check)), "\n") {
			list += indent + "  " + codeLine + "\n"
		}
	}
	return list
}
