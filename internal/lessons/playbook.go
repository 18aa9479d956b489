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
	endsInCode = regexp.MustCompile(`^(?:(.*?) *[:：] *|(?i:run) +)?(` + codeSpan + `)\.?$`)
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
	opener line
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

// ParsePlaybook reads text with LF line ends. Parts are numbered items or headings,
// or whatever is listed under Parts. What it does not understand is left to the planner.
func ParsePlaybook(text string) Playbook {
	book := ParsePlaybookUsing(text, func(Use) bool { return false })
	book.Missing = nil
	return book
}

// ParsePlaybookUsing also reads the skills and roles that its parts name.
func ParsePlaybookUsing(text string, exists func(Use) bool) Playbook {
	lines, _ := parseLines(strings.ToValidUTF8(text, "\ufffd"))
	r := playbookReader{exists: exists}
	var afterBlank, afterCode bool
	for _, l := range lines {
		switch {
		case l.code:
			r.readCode(l, afterCode)
		case l.blank():
		case r.belongsToPart(l):
			r.readPartDetail(l, afterBlank)
		default:
			r.readOutline(l, afterBlank)
		}
		afterBlank = l.blank()
		afterCode = l.code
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

func (r *playbookReader) belongsToPart(l line) bool {
	switch {
	case r.currentPart() == nil:
		return false
	case r.opener.level > 0:
		return l.level == 0 || l.level > r.opener.level
	case l.level > 0:
		return false
	case l.indentedUnder(r.opener):
		return true
	case l.bullet != "":
		// People often do not indent the bullets below a numbered item.
		return r.opener.numbered() && !l.numbered()
	}
	// "Acceptance:" on a line of its own starts the checks of the whole.
	checks := checksLabel.FindStringSubmatch(l.text)
	return checks == nil || checks[1] != ""
}

// readOutline reads a line that belongs to no earlier part.
func (r *playbookReader) readOutline(l line, afterBlank bool) {
	book := &r.book
	isItem := l.bullet != ""
	when := whenLabel.FindStringSubmatch(l.text)
	checks := checksLabel.FindStringSubmatch(l.text)
	switch {
	case when != nil && book.When == "":
		r.section = inWhen
		book.When = fromMarkdown(when[1])
	case !isItem && partsLabel.MatchString(l.text):
		r.section = inParts
		r.opener = l
	case !isItem && checks != nil:
		r.section = inAcceptance
		book.Acceptance = appendCheck(book.Acceptance, checks[1])
	case l.level > 0:
		r.readHeading(l)
	case r.section == inAcceptance && isItem:
		book.Acceptance = appendCheck(book.Acceptance, l.text)
	case r.section == inAcceptance && !afterBlank:
		book.Acceptance = continueCheck(book.Acceptance, l.text)
	case isItem && r.section == inParts, l.numbered() && len(book.Parts) == 0:
		r.startPart(l, l.text)
	case r.section == inWhen && (!afterBlank || book.When == "" || isItem):
		book.When = fromMarkdown(book.When + " " + l.text)
	case r.section == inIntro && (!afterBlank || r.intro == ""):
		r.intro = fromMarkdown(r.intro + " " + l.text)
	}
}

// readHeading reads a heading that is none of the known labels.
func (r *playbookReader) readHeading(l line) {
	// The first part is a level below the heading Parts, and each later one is level with the part before.
	partLevel := r.opener.level
	if len(r.book.Parts) == 0 {
		partLevel++
	}
	numbered := partHeading.FindStringSubmatch(l.text)
	switch {
	case numbered != nil:
		r.startPart(l, numbered[1])
	case r.section == inParts && r.opener.level > 0 && l.level >= partLevel:
		r.startPart(l, l.text)
	case r.book.Title == "" && (r.section == inIntro || r.section == inWhen):
		r.section = inIntro
		r.book.Title = fromMarkdown(l.text)
	default:
		r.section = inOther
	}
}

func (r *playbookReader) startPart(l line, title string) {
	var part Part
	if match := inlineCheck.FindStringSubmatch(title); match != nil {
		title = match[1]
		part.Acceptance = appendCheck(nil, match[2])
	}
	var body string
	if rest, bold := strings.CutPrefix(title, "**"); bold {
		title, body, _ = strings.Cut(rest, "**")
	}
	part.Title = strings.TrimRight(fromMarkdown(title), ": ")
	part.Body = strings.TrimLeft(fromMarkdown(body), ":–—- ")
	r.book.Parts = append(r.book.Parts, part)
	r.section = inParts
	r.opener = l
	r.inChecks = false
}

// readPartDetail adds a line to the body or the checks of the current part.
func (r *playbookReader) readPartDetail(l line, afterBlank bool) {
	part := r.currentPart()
	checks := checksLabel.FindStringSubmatch(l.text)
	switch {
	case r.readUses(part, l.text):
	case checks != nil:
		part.Acceptance = appendCheck(part.Acceptance, checks[1])
		r.inChecks = true
	case l.bullet != "":
		part.Acceptance = appendCheck(part.Acceptance, l.text)
		r.inChecks = true
	case r.inChecks && !afterBlank:
		part.Acceptance = continueCheck(part.Acceptance, l.text)
	case r.opener.level > 0 || !afterBlank || l.indent > r.opener.indent:
		part.Body = strings.TrimSpace(part.Body + " " + fromMarkdown(l.text))
	}
}

// readCode takes a fenced block as the command of the check above it. Other code is left to the planner.
func (r *playbookReader) readCode(l line, afterCode bool) {
	part := r.currentPart()
	switch {
	case part != nil && r.inChecks:
		part.Acceptance = appendCommandLine(part.Acceptance, l.text, afterCode)
	case r.section == inAcceptance:
		r.book.Acceptance = appendCommandLine(r.book.Acceptance, l.text, afterCode)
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
	item := markers.Acceptance{Text: fromMarkdown(text)}
	match := endsInCode.FindStringSubmatch(strings.TrimSpace(text))
	if match != nil && isCommand(match[2]) {
		item = markers.Acceptance{Text: fromMarkdown(match[1]), Check: withoutBackticks(match[2])}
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
	return appendCheck(checks[:last], toMarkdown(checks[last].Text)+" "+text)
}

// String writes the playbook as its file.
func (p Playbook) String() string {
	text := fmt.Sprintf("# %s\n\nWhen: %s\n\n## Parts\n", toMarkdown(p.Title), toMarkdown(p.When))
	for i, part := range p.Parts {
		bullet := fmt.Sprintf("%d. ", i+1)
		indent := strings.Repeat(" ", len(bullet))
		text += "\n" + bullet + toMarkdown(part.Title) + "\n"
		if part.Body != "" {
			text += "\n" + indent + toMarkdown(part.Body) + "\n"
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
		list += indent + "- " + cmp.Or(toMarkdown(item.Text), "This passes:") + "\n"
		if item.Check == "" {
			continue
		}
		for codeLine := range strings.SplitSeq(string(markdown.Block("sh", item.Check)), "\n") {
			list += indent + "  " + codeLine + "\n"
		}
	}
	return list
}
