package markers

import (
	"cmp"
	"html"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"threadsmith/markers/markdown"

	"github.com/yuin/goldmark/ast"
	east "github.com/yuin/goldmark/extension/ast"
)

// ParsePlan reads a plan back from a plan comment's text, so that what was
// approved is what runs. A free-form plan yields whatever sections it has.
func ParsePlan(text string) Plan {
	r := planReader{doc: commentParser.Parse(text)}
	for block := r.doc.Root.FirstChild(); block != nil; block = block.NextSibling() {
		r.block(block)
	}
	return r.plan
}

type planReader struct {
	doc     markdown.Document
	plan    Plan
	section string
}

var sectionLabel = regexp.MustCompile(
	`(?i)^(goal|steps|files|acceptance|avoid|skeleton|parts|next)(?: to change| changed| criteria)? *(?:[:：] *(.*))?$`)

// filesHeading takes the other ways in which people head the list that bounds the work.
var filesHeading = regexp.MustCompile(
	`(?i)^(?:(?:affected|changed|touched|target) files|files(?: to (?:edit|modify|touch)| affected| touched)?)(?: *\(\d+\))? *:?$`)

func (r *planReader) block(block ast.Node) {
	switch block := block.(type) {
	case *ast.Heading:
		r.section = ""
		r.line(r.plain(block))
		if r.section == "" && filesHeading.MatchString(r.plain(block)) {
			r.section = "files"
		}
	case *ast.Paragraph:
		for line := range strings.SplitSeq(r.plain(block), "\n") {
			r.line(line)
		}
	case *ast.List:
		for item := block.FirstChild(); item != nil; item = item.NextSibling() {
			r.item(item)
		}
	case *east.Table:
		for row := block.FirstChild().NextSibling(); row != nil; row = row.NextSibling() {
			r.add(r.plain(row))
		}
	case *ast.FencedCodeBlock, *ast.CodeBlock:
		r.code(block)
	}
}

func (r *planReader) line(line string) {
	if label := sectionLabel.FindStringSubmatch(line); label != nil {
		r.section, line = strings.ToLower(label[1]), label[2]
	}
	r.add(line)
}

func (r *planReader) item(item ast.Node) {
	if item.FirstChild() == nil {
		return
	}
	r.add(strings.ReplaceAll(r.plain(item.FirstChild()), "\n", " "))
	for more := item.FirstChild().NextSibling(); more != nil; more = more.NextSibling() {
		switch more := more.(type) {
		case *ast.FencedCodeBlock:
			r.code(more)
		case *ast.List:
			for fact := more.FirstChild(); fact != nil; fact = fact.NextSibling() {
				if r.section == "parts" && len(r.plan.Parts) > 0 {
					r.plan.Parts[len(r.plan.Parts)-1].read(r.plain(fact))
				} else {
					r.item(fact)
				}
			}
		}
	}
}

func (r *planReader) add(text string) {
	if text == "" {
		return
	}
	switch p := &r.plan; r.section {
	case "goal":
		p.Goal = strings.TrimSpace(p.Goal + " " + text)
	case "steps":
		p.Steps = append(p.Steps, text)
	case "files":
		p.Files = append(p.Files, filesIn(text)...)
	case "acceptance":
		p.Acceptance = append(p.Acceptance, Acceptance{Text: text})
	case "avoid":
		p.Avoid = append(p.Avoid, text)
	case "parts":
		p.Parts = append(p.Parts, Part{Title: text})
	}
}

func (r *planReader) code(block ast.Node) {
	code := strings.Trim(markdown.Clean(string(block.Lines().Value(r.doc.Source))), "\n")
	switch p := &r.plan; r.section {
	case "skeleton":
		p.Skeleton = strings.TrimPrefix(p.Skeleton+"\n"+code, "\n")
	case "files":
		for line := range strings.SplitSeq(code, "\n") {
			r.add(line)
		}
	case "acceptance":
		if last := len(p.Acceptance) - 1; last >= 0 && p.Acceptance[last].Check == "" {
			p.Acceptance[last].Check = code
		} else {
			p.Acceptance = append(p.Acceptance, Acceptance{Check: code})
		}
	}
}

func (p *Part) read(fact string) {
	if name, isProject := strings.CutPrefix(fact, partProjectLabel); isProject {
		p.Project = strings.Trim(name, "` ")
		return
	}
	numbers, isAfter := strings.CutPrefix(fact, partAfterLabel)
	if !isAfter {
		p.Body = strings.TrimPrefix(fact, partBodyLabel)
		return
	}
	for number := range strings.SplitSeq(numbers, ",") {
		if n, err := strconv.Atoi(strings.TrimSpace(number)); err == nil {
			p.After = append(p.After, n-1)
		}
	}
}

var escapeOrEntity = regexp.MustCompile(`\\[[:punct:]]|&#?\w{1,32};`)

// plain returns a node's text as it is shown, with inline code in backticks.
func (r *planReader) plain(node ast.Node) string {
	var out strings.Builder
	var write func(ast.Node)
	write = func(node ast.Node) {
		switch node := node.(type) {
		case *ast.Text:
			out.WriteString(escapeOrEntity.ReplaceAllStringFunc(string(node.Segment.Value(r.doc.Source)), func(found string) string {
				return html.UnescapeString(strings.TrimPrefix(found, `\`))
			}))
			if node.SoftLineBreak() || node.HardLineBreak() {
				out.WriteByte('\n')
			}
		case *ast.CodeSpan:
			var code []byte
			for part := node.FirstChild(); part != nil; part = part.NextSibling() {
				code = append(code, part.(*ast.Text).Segment.Value(r.doc.Source)...)
			}
			out.WriteString(string(markdown.Code(string(code))))
		case *ast.AutoLink:
			out.Write(node.Label(r.doc.Source))
		case *east.Strikethrough:
		default:
			for child := node.FirstChild(); child != nil; child = child.NextSibling() {
				write(child)
			}
			if node.Type() == ast.TypeBlock {
				out.WriteByte(' ')
			}
		}
	}
	write(node)
	return strings.TrimSpace(markdown.Clean(out.String()))
}

var testMark = regexp.MustCompile(`(?i)(?: \(tests?\)|, tests?(\)))$`)

// filesIn reads "edit `a.go`", "`a.go`, `b.go` (add)" or "a.go: delete". What follows the paths is comment.
// With no verb, any change is meant. "(test)" at the end marks tests.
func filesIn(text string) []File {
	var paths []string
	isTest := testMark.MatchString(text)
	text = testMark.ReplaceAllString(text, "$1")
	change, listing := "", true
	for text = strings.TrimSpace(text); text != ""; text = strings.TrimLeft(text, " ,;:") {
		word, isCode := "", false
		if text[0] == '`' {
			word, isCode = markdown.CodeSpanAt(text)
		}
		if !isCode {
			word, _, _ = strings.Cut(text, " ")
		}
		text = text[len(word):]
		bare := strings.TrimRight(strings.TrimLeft(word, "("), ").,;:")
		verb := changeMeant(bare)
		switch {
		case isCode && listing:
			fence := len(word) - len(strings.TrimLeft(word, "`"))
			paths = append(paths, strings.TrimSpace(word[fence:len(word)-fence]))
		case verb != "":
			change = cmp.Or(change, verb)
			listing = len(paths) == 0
		case listing && (strings.ContainsAny(bare, "./*") || len(paths) == 0 && !strings.Contains(text, "`")):
			paths = append(paths, bare)
		case bare != "and":
			listing = len(paths) == 0
		}
	}
	files := make([]File, len(paths))
	for i, path := range paths {
		files[i] = File{Path: path, Change: change, Test: isTest}
	}
	return files
}

func changeMeant(word string) string {
	for i, synonyms := range [][]string{{"add", "new", "create"}, {"edit", "change", "modify", "update"}, {"delete", "remove"}} {
		if slices.Contains(synonyms, strings.ToLower(word)) {
			return changes[i]
		}
	}
	return ""
}
