package lessons

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"threadsmith/internal/lists"
	"threadsmith/internal/mdfile"
	"threadsmith/markers/markdown"

	"golang.org/x/text/unicode/norm"
)

// A lesson's facts follow its text: (tactical; reliable; paths: `api/**`; tickets: #1, #2; id: 0123456789)

// everywhere is the glob of a lesson about the whole repository.
const everywhere = "**"

// item writes the lesson as a line of its file. Words in it that would read as facts are escaped.
func (l Lesson) item() string {
	text := mdfile.ToMarkdown(l.Text)
	readBack, _ := readItem(text)
	if readBack.Text != l.Text {
		text = openers.ReplaceAllStringFunc(text, func(found string) string {
			if mdfile.Literal.MatchString(found) {
				return found
			}
			return `\` + norm.NFKC.String(found)
		})
	}
	return "- " + text + " " + l.facts()
}

func pathList(globs []string) string {
	if len(globs) == 0 {
		globs = []string{everywhere}
	}
	var quoted []string
	for _, glob := range globs {
		quoted = append(quoted, string(markdown.Code(glob)))
	}
	return strings.Join(quoted, ", ")
}

func (l Lesson) facts() string {
	facts := fmt.Sprintf("%s; paths: %s; tickets: %s; id: %s", l.Confidence(), pathList(l.Paths), ticketList(l.Tickets), l.ID)
	if l.Kind != "" {
		facts = string(l.Kind) + "; " + facts
	}
	return "(" + facts + ")"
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

// These patterns take full-width punctuation too, as Chinese and Japanese keyboards type it.
var (
	// bracketed has the inside of a pair of brackets as its group. It also matches inline
	// code and escapes, with no group, so that the brackets in those are passed over.
	bracketed  = regexp.MustCompile(mdfile.CodeSpan + `|\\.|[(（\[]((?:` + mdfile.CodeSpan + "|[^`()（）\\[\\]])*)[)）\\]]")
	oneFact    = regexp.MustCompile(`(?:` + mdfile.CodeSpan + `|[^;；])+`)
	namedFact  = regexp.MustCompile(`(?i)^[*_]*(kind|confidence|status|paths?|tickets?|evidence|id)[*_]* *[:：](?:\*\* )? *(.*)$`)
	onePath    = regexp.MustCompile(mdfile.CodeSpan + `|[^\s,，]+`)
	ticketName = regexp.MustCompile(`[\w-]*\d\b`)
	// openers matches the marks that could make words read as facts, and the literal text in which they cannot.
	openers = regexp.MustCompile(mdfile.Literal.String() + `|[(（:：]`)
)

// These are the ways in which people retire a lesson.
var (
	struckThrough = regexp.MustCompile(`(?i)^[*_]*(?:~~?|<(?:del|s|strike)>)([^~].*?)(?:~~?|</(?:del|s|strike)>)[*_]*((?:[\s(.].*)?)$`)
	// retiredWord allows a date or a reason after it, but not a noun, as in "retired ones too".
	retiredWord  = regexp.MustCompile(`(?i)^[\s.,:;*_–—-]*retired[*_]*(?:\s*(?:$|[,:.;(–—-])|\s+(?:\d|(?:since|because|on|in|by|as)\b))`)
	retiredLabel = regexp.MustCompile(`(?i)^[*_]*retired[*_]* *[:：][*_]*`)
)

// readWord sets a kind or a confidence, and reports whether the word is one.
func (l *Lesson) readWord(word string) bool {
	word = mdfile.Normalise(word)
	kind := Kind(word)
	if kind == Strategic || kind == Tactical {
		l.Kind = kind
		return true
	}
	mark := Confidence(slices.Index(confidences, word))
	if retiredWord.MatchString(word) {
		mark = Retired // A reason may follow.
	}
	if mark < Retired {
		return false
	}
	if l.Mark != Retired {
		l.Mark = mark
	}
	return true
}

// readFacts takes in facts that are separated by semicolons. It returns what it
// does not understand, and counts the facts that it does.
func (l *Lesson) readFacts(facts string) (unknown []string, known int) {
	for _, fact := range oneFact.FindAllString(facts, -1) {
		fact = strings.TrimSpace(fact)
		if fact == "" {
			continue
		}
		name, value := splitFact(fact)
		switch name {
		case "path", "paths":
			l.Paths = append(l.Paths, pathsIn(value)...)
		case "ticket", "tickets", "evidence":
			l.Tickets = union(l.Tickets, ticketName.FindAllString(value, -1))
		case "id":
			l.ID = mdfile.Normalise(value)
		default:
			words := strings.Split(value, ",")
			if !l.readWord(words[0]) {
				unknown = append(unknown, fact)
				continue
			}
			for _, word := range words[1:] {
				// What follows "retired" is taken for the reason.
				if !l.readWord(word) && l.Mark != Retired {
					unknown = append(unknown, strings.TrimSpace(word))
				}
			}
		}
		known++
	}
	return unknown, known
}

// splitFact gives an empty name for a fact that is a bare word, such as "tactical".
func splitFact(fact string) (name, value string) {
	match := namedFact.FindStringSubmatch(fact)
	if match == nil {
		return "", fact
	}
	return strings.ToLower(match[1]), match[2]
}

func pathsIn(value string) []string {
	return lists.Map(onePath.FindAllString(value, -1), mdfile.CleanPath)
}

// isFacts tells a lesson's facts from an aside in its text.
func isFacts(text string) bool {
	unknown, known := new(Lesson).readFacts(text)
	return known > 0 && (len(unknown) == 0 || strings.ContainsAny(text, ";；"))
}

// hasFacts reports whether a line holds the facts that the bridge writes.
func hasFacts(text string) bool {
	return ticketsField.MatchString(text) && slices.ContainsFunc(bracketed.FindAllStringSubmatch(text, -1), func(found []string) bool {
		return ticketsField.MatchString(found[1]) && isFacts(found[1])
	})
}

// readItem reads a list item, joined into one line. The doubts name the facts that were not understood.
func readItem(item string) (lesson Lesson, doubts []string) {
	var text strings.Builder
	copied := 0
	for _, match := range bracketed.FindAllStringSubmatchIndex(item, -1) {
		start, end := match[0], match[1]
		insideStart, insideEnd := match[2], match[3]
		if insideStart < 0 || !isFacts(item[insideStart:insideEnd]) {
			continue
		}
		unknown, _ := lesson.readFacts(item[insideStart:insideEnd])
		for _, fact := range unknown {
			doubts = append(doubts, fmt.Sprintf("%q is not a kind, a confidence, paths, tickets or an id", fact))
		}
		text.WriteString(item[copied:start])
		copied = end
	}
	rest := item[copied:]
	followsFacts := copied > 0
	if followsFacts && retiredWord.MatchString(rest) {
		lesson.Mark = Retired
	} else {
		text.WriteString(rest)
	}
	words, retired := cutRetirement(strings.TrimSpace(text.String()))
	if retired {
		lesson.Mark = Retired
	}
	lesson.Text = mdfile.FromMarkdown(words)
	lesson.Paths = tidyPaths(lesson.Paths)
	return lesson, doubts
}

// cutRetirement returns an entry's words without the stroke through them, or the label before them, that retires it.
func cutRetirement(words string) (rest string, retired bool) {
	if match := struckThrough.FindStringSubmatch(words); match != nil {
		words, retired = match[1], true
	}
	if label := retiredLabel.FindString(words); label != "" {
		words, retired = strings.TrimPrefix(words, label), true
	}
	return words, retired
}

// tidyPaths drops repeats, and gives nil for paths that cover the whole repository.
func tidyPaths(paths []string) []string {
	paths = union(paths)
	if len(paths) == 0 || slices.Contains(paths, everywhere) || slices.Contains(paths, ".") {
		return nil
	}
	return paths
}
