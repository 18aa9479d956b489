package lessons

import (
	"regexp"
	"strings"

	"threadsmith/internal/mdfile"
)

// What a comment quotes may be a stranger's words, so it never counts as its author's.

var (
	// quoteTag also matches inline code, in which a tag opens nothing.
	quoteTag = regexp.MustCompile(mdfile.CodeSpan + `|(?i)</?blockquote\b[^<>]*>`)
	// earlierMail matches where a mail program repeats, with no quote marks, the message that was answered.
	earlierMail = regexp.MustCompile(`(?im)^ *(?:-{2,} ?(?:original|forwarded) message ?-{2,}|\**From:.*\n\**(?:Sent|Date):)`)
	// attribution is the line with which a mail program introduces a quote.
	attribution = regexp.MustCompile(`^On .*\d.* wrote:$`)
)

// ownLines leaves out a comment's code blocks, and what it quotes in Markdown, in HTML or as a reply by mail.
func ownLines(comment string) (own []mdfile.Line) {
	if found := earlierMail.FindStringIndex(comment); found != nil {
		comment = comment[:found[0]]
	}
	lines, _ := mdfile.ParseLines(comment)
	quoting := false
	depth := 0
	for _, l := range lines {
		if l.Code {
			continue
		}
		if strings.HasPrefix(l.Text, ">") {
			quoting = true
		} else if l.Blank() {
			quoting = false
		}
		l.Text, depth = outsideQuoteTags(l.Text, depth)
		if !quoting && !attribution.MatchString(l.Text) && (depth == 0 || l.Text != "") {
			own = append(own, l)
		}
	}
	return own
}

// outsideQuoteTags takes a line and the number of blockquote elements that are open before it, and returns that number after it.
func outsideQuoteTags(text string, depth int) (outside string, depthAfter int) {
	start := 0
	for _, found := range quoteTag.FindAllStringIndex(text, -1) {
		tag := text[found[0]:found[1]]
		if tag[0] == '`' {
			continue
		}
		if depth == 0 {
			outside += text[start:found[0]] + " "
		}
		start = found[1]
		if tag[1] == '/' {
			depth = max(depth-1, 0)
		} else {
			depth++
		}
	}
	if depth == 0 {
		outside += text[start:]
	}
	return strings.TrimSpace(outside), depth
}
