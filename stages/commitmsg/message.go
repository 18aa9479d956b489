// Package commitmsg turns an agent's words into a commit message: a subject that is cut in no word, a wrapped body
// (wrap.go), and only such trailers as an agent may write. It does no I/O.
package commitmsg

import (
	"regexp"
	"strings"

	"threadsmith/internal/lists"
	"threadsmith/internal/plaintext"
	"threadsmith/internal/workspace"
	"threadsmith/markers/markdown"
)

const (
	// width is what git's own tools expect of a line.
	width = 72
	// longestSubject is the bound that most linters set. A repository may set a lower one, which its gate then enforces.
	longestSubject = 100
	longestTitle   = 200
	longestBody    = 8 << 10
)

// Message is a commit's message as an agent wrote it.
type Message struct{ Subject, Body string }

// New tidies what an agent gave. Some put the whole message in the subject, and some start the body with the subject again.
func New(subject, body string) Message {
	subject, rest, _ := strings.Cut(strings.TrimSpace(markdown.Clean(subject)), "\n")
	subject = strings.TrimSpace(subject)
	body = strings.TrimSpace(body)
	if first, others, _ := strings.Cut(body, "\n"); strings.TrimSpace(first) == subject {
		body = strings.TrimSpace(others)
	}
	rest = strings.TrimSpace(rest)
	if !strings.Contains(body, rest) {
		body = strings.TrimSpace(rest + "\n\n" + body)
	}
	return Message{Subject: subject, Body: body}
}

// SubjectFor names the files of a change of which its agent has said nothing at all.
func SubjectFor(paths []string) string {
	switch len(paths) {
	case 0:
		return ""
	case 1:
		return "Update " + paths[0]
	}
	return "Update " + paths[0] + " and " + string(markdown.Count(len(paths)-1, "other file"))
}

// FromSummary makes a message for an agent that wrote none. The summary's first sentence is the subject.
func FromSummary(summary string) Message {
	summary = strings.TrimSpace(markdown.Clean(summary))
	first, _, _ := strings.Cut(summary, "\n")
	if end := sentenceEnd.FindStringIndex(first); end != nil {
		first = first[:end[0]+1]
	}
	subject := strings.TrimSuffix(strings.TrimLeft(first, "#-* "), ".")
	if short := plaintext.ClipWords(subject, width); short != subject {
		return Message{Subject: short, Body: summary}
	}
	return Message{Subject: subject, Body: strings.TrimSpace(summary[len(first):])}
}

var (
	sentenceEnd = regexp.MustCompile(`[.!?] +\p{Lu}`)
	capitalised = regexp.MustCompile(`^\p{Lu}\p{Ll}*( |$)`)
	// knownType matches the types that tell nothing of a ticket but its kind.
	knownType = regexp.MustCompile(`^(build|chore|ci|docs|feat|fix|perf|refactor|revert|style|test)(?:\([^)]*\))?(!?): `)
)

// Confidential keeps only the message's conventional type, and names the ticket in place of the rest.
func (m Message) Confidential(ticket string) Message {
	if match := knownType.FindStringSubmatch(m.Subject); match != nil {
		return Message{Subject: match[1] + match[2] + ": work on ticket " + ticket}
	}
	return Message{Subject: "Work on ticket " + ticket}
}

// Retold puts other words in the subject's place. It keeps a conventional type and scope, which a linter may insist on.
func (m Message) Retold(subject string) string {
	opening := knownType.FindString(m.Subject)
	if opening == "" || knownType.MatchString(subject) {
		return subject
	}
	return strings.Replace(opening, "!: ", ": ", 1) + capitalised.ReplaceAllStringFunc(subject, strings.ToLower)
}

// Title is the subject as a pull request's title, which has more room.
func (m Message) Title() string { return m.subjectWithin(longestTitle) }

func (m Message) subjectWithin(limit int) string {
	return markdown.Subject(plaintext.ClipWords(m.wholeSubject(), limit))
}

func (m Message) wholeSubject() string { return plaintext.OneLine(markdown.Clean(m.Subject)) }

var (
	trailerLine = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9-]*): +(\S.*)$`)
	// reserved matches the keys that speak for the bridge or for a person.
	reserved     = `(?i:Threadsmith-[\w-]+|[\w-]+-by|Cc)`
	reservedKey  = regexp.MustCompile(`^` + reserved + `$`)
	reservedLine = regexp.MustCompile(`(?m)^[ \t]*` + reserved + `[ \t]*:.*\n?`)
)

// Format returns the message as it is committed. A last paragraph of "Key: value" lines becomes its trailers.
func (m Message) Format() (text string, trailers []workspace.Trailer) {
	body := m.Body
	if whole := m.wholeSubject(); plaintext.ClipWords(whole, longestSubject) != whole {
		body = whole + "\n\n" + body
	}
	body = reservedLine.ReplaceAllString(markdown.Plain(plaintext.Clip(body, longestBody)), "")
	body, trailers = splitTrailers(strings.TrimSpace(body))
	return strings.TrimSpace(m.subjectWithin(longestSubject) + "\n\n" + wrap(body)), trailers
}

func splitTrailers(body string) (rest string, trailers []workspace.Trailer) {
	start := max(strings.LastIndex(body, "\n\n"), 0)
	for line := range strings.Lines(strings.TrimSpace(body[start:])) {
		match := trailerLine.FindStringSubmatch(strings.TrimRight(line, " \t\n"))
		if match == nil {
			return body, nil
		}
		trailers = append(trailers, workspace.Trailer{Key: match[1], Value: match[2]})
	}
	return body[:start], trailers
}

// Of returns the message that a commit was made from, as far as the commit shows it.
func Of(commit workspace.Commit) Message {
	subject, body, _ := strings.Cut(commit.Message, "\n")
	own := lists.Keep(commit.Trailers, func(trailer workspace.Trailer) bool { return !reservedKey.MatchString(trailer.Key) })
	body += "\n\n" + strings.Join(lists.Map(own, workspace.Trailer.String), "\n")
	return Message{Subject: subject, Body: strings.TrimSpace(body)}
}
