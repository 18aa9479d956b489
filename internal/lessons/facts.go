package lessons

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"threadsmith/markers/markdown"

	"golang.org/x/text/unicode/norm"
)

// A lesson's facts follow its text: (tactical; reliable; paths: `api/**`; tickets: #1, #2; id: 0123456789)

const everywhere = "**"

// item writes the lesson as a line of its file. Words in it that would read as facts are escaped.
func (l Lesson) item() string {
	text := written(l.Text)
	if read, _ := readItem(text); read.Text != l.Text {
		text = openers.ReplaceAllStringFunc(text, func(found string) string {
			if escaped.MatchString(found) {
				return found
			}
			return `\` + norm.NFKC.String(found)
		})
	}
	return "- " + text + " " + l.facts()
}

func (l Lesson) facts() string {
	paths := []string{string(markdown.Code(everywhere))}
	if len(l.Paths) > 0 {
		paths = nil
	}
	for _, path := range l.Paths {
		paths = append(paths, string(markdown.Code(path)))
	}
	return fmt.Sprintf("(%s; %s; paths: %s; tickets: %s; id: %s)", l.Kind, l.Confidence(), strings.Join(paths, ", "), ticketList(l.Tickets), l.ID)
}

func ticketList(ids []string) string {
	refs := slices.Clone(ids)
	for i, id := range ids {
		if strings.Trim(id, "0123456789") == "" {
			refs[i] = "#" + id
		}
	}
	return strings.Join(refs, ", ")
}

var (
	bracketed    = regexp.MustCompile(codeSpan + `|\\.|[(（\[]((?:` + codeSpan + "|[^`()（）\\[\\]])*)[)）\\]]")
	factPart     = regexp.MustCompile(`(?:` + codeSpan + `|[^;；])+`)
	factField    = regexp.MustCompile(`(?i)^[*_]*(kind|confidence|status|paths?|tickets?|evidence|id)[*_]* *[:：](?:\*\* )? *(.*)$`)
	listed       = regexp.MustCompile(codeSpan + `|[^\s,，]+`)
	ticketName   = regexp.MustCompile(`[\w-]*\d\b`)
	struck       = regexp.MustCompile(`(?i)^[*_]*(?:~~?|<(?:del|s|strike)>)([^~].*?)(?:~~?|</(?:del|s|strike)>)[*_]*((?:[\s(.].*)?)$`)
	retiredWord  = regexp.MustCompile(`(?i)^[\s.,:;*_–—-]*retired[*_]*(?:\s*(?:$|[,:.;(–—-])|\s+(?:\d|(?:since|because|on|in|by|as)\b))`)
	retiredLabel = regexp.MustCompile(`(?i)^[*_]*retired[*_]* *[:：][*_]*`)
	openers      = regexp.MustCompile(escaped.String() + `|[(（:：]`)
)

// word sets a kind or a confidence, and reports whether the word is one.
func (l *Lesson) word(word string) bool {
	word = normal(word)
	if kind := Kind(word); kind == Strategic || kind == Tactical {
		l.Kind = kind
		return true
	}
	mark := Confidence(slices.Index(confidences, word))
	if retiredWord.MatchString(word) {
		mark = Retired // A reason may follow.
	}
	if mark > 0 && l.Mark != Retired {
		l.Mark = mark
	}
	return mark > 0
}

// read takes in facts, and returns those that it does not know.
func (l *Lesson) read(facts string) (unknown []string, known int) {
	for _, part := range factPart.FindAllString(facts, -1) {
		part = strings.TrimSpace(part)
		name, value := "", part
		if field := factField.FindStringSubmatch(part); field != nil {
			name, value = strings.TrimSuffix(strings.ToLower(field[1]), "s"), field[2]
		}
		switch name {
		case "path":
			for _, path := range listed.FindAllString(value, -1) {
				l.Paths = append(l.Paths, cleanPath(path))
			}
		case "ticket", "evidence":
			l.Tickets = union(l.Tickets, ticketName.FindAllString(value, -1))
		case "id":
			l.ID = normal(value)
		default:
			words := strings.Split(value, ",")
			if !l.word(words[0]) && part != "" {
				unknown = append(unknown, part)
				continue
			}
			for _, word := range words[1:] {
				if !l.word(word) && l.Mark != Retired {
					unknown = append(unknown, strings.TrimSpace(word))
				}
			}
		}
		if part != "" {
			known++
		}
	}
	return unknown, known
}

func cleanPath(path string) string {
	path = strings.ReplaceAll(plain(path), `\`, "/")
	return strings.TrimPrefix(strings.TrimPrefix(strings.Trim(path, "` \"“”'‘’"), "./"), "/")
}

// isFacts tells a lesson's facts from an aside in its text.
func isFacts(text string) bool {
	unknown, known := new(Lesson).read(text)
	return known > 0 && (len(unknown) == 0 || strings.ContainsAny(text, ";；"))
}

// hasFacts reports whether a line holds the facts that the bridge writes.
func hasFacts(text string) bool {
	return ticketsField.MatchString(text) && slices.ContainsFunc(bracketed.FindAllStringSubmatch(text, -1), func(found []string) bool {
		return ticketsField.MatchString(found[1]) && isFacts(found[1])
	})
}

func readItem(item string) (lesson Lesson, doubts []string) {
	var text strings.Builder
	copied := 0
	for _, at := range bracketed.FindAllStringSubmatchIndex(item, -1) {
		if at[2] < 0 || !isFacts(item[at[2]:at[3]]) {
			continue
		}
		unknown, _ := lesson.read(item[at[2]:at[3]])
		for _, part := range unknown {
			doubts = append(doubts, fmt.Sprintf("%q is not a kind, a confidence, paths, tickets or an id", part))
		}
		text.WriteString(item[copied:at[0]])
		copied = at[1]
	}
	if rest := item[copied:]; copied > 0 && retiredWord.MatchString(rest) {
		lesson.Mark = Retired
	} else {
		text.WriteString(rest)
	}
	words := strings.TrimSpace(text.String())
	if parts := struck.FindStringSubmatch(words); parts != nil {
		lesson.Mark, words = Retired, parts[1]
	}
	if label := retiredLabel.FindString(words); label != "" {
		lesson.Mark, words = Retired, words[len(label):]
	}
	lesson.Text, lesson.Paths = plain(words), tidyPaths(lesson.Paths)
	return lesson, doubts
}

func tidyPaths(paths []string) []string {
	paths = union(paths)
	if len(paths) == 0 || slices.Contains(paths, everywhere) || slices.Contains(paths, ".") {
		return nil
	}
	return paths
}
