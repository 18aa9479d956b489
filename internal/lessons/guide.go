package lessons

import (
	"regexp"
	"slices"
	"strings"

	"threadsmith/internal/mdfile"
	"threadsmith/internal/plaintext"
	"threadsmith/markers/markdown"
)

// Topic is the heading of a section in a guide.
type Topic string

// The topics.
const (
	Stack       Topic = "Stack"
	Layout      Topic = "Layout"
	Conventions Topic = "Conventions"
	Commands    Topic = "Build and test"
)

// Fact is one item of a guide. Its text is plain, and under Commands it is a shell command.
type Fact struct {
	Topic Topic
	Text  string
}

// maxFact bounds an agent's fact, since every job reads all of them.
const maxFact = 250

// NewFact takes an agent's words.
func NewFact(topic Topic, words string) Fact {
	_, words = mdfile.CutBullet(strings.TrimSpace(words))
	return Fact{Topic: topic, Text: plaintext.ClipWords(mdfile.FromMarkdown(words), maxFact)}
}

// Key is the same for facts that say the same in the same words.
func (f Fact) Key() string { return Key(f.Text) }

// importOrCode matches a word that agents would take for a file to import, and the inline code in which they do not.
var importOrCode = regexp.MustCompile(mdfile.CodeSpan + "|(?:^|\\B)@[^\\s`]*[^\\s`.,;:!?)]")

func (f Fact) item() string {
	if f.Topic == Commands && strings.Contains(f.Text, "\n") {
		return string(markdown.Bullets([]markdown.Text{markdown.Block("sh", f.Text)})) + "\n"
	}
	if f.Topic == Commands {
		return "- " + string(markdown.Code(f.Text)) + "\n"
	}
	text := importOrCode.ReplaceAllStringFunc(f.Text, func(found string) string {
		if found[0] == '@' {
			return "`" + found + "`"
		}
		return found
	})
	return "- " + mdfile.ToMarkdown(text) + "\n"
}

// Guide is a file of instructions for agents, such as AGENTS.md. It is people's own, so it is only ever added to.
type Guide struct {
	text mdfile.Saved
	// said is all of it, as asPhrase leaves it.
	said string
}

// ParseGuide reads a file as it was saved. Errors call it name.
func ParseGuide(name, saved string) (*Guide, error) {
	text, err := mdfile.Read(name, saved)
	return &Guide{text: text, said: " " + asPhrase(mdfile.FromMarkdown(strings.Join(text.Raw, ""))) + " "}, err
}

var punctuation = regexp.MustCompile(`[,;:.!?]+(?: |$)`)

// asPhrase is mdfile.Normalise without the marks that end clauses, so that a phrase is found in the middle of a text.
func asPhrase(text string) string {
	return plaintext.OneLine(punctuation.ReplaceAllString(mdfile.Normalise(text), " "))
}

// Has reports whether the guide says a fact already, anywhere.
func (g *Guide) Has(fact Fact) bool {
	if fact.Topic != Commands {
		return strings.Contains(g.said, " "+asPhrase(fact.Text)+" ")
	}
	// A command must stand whole, since `make` is not `make lint`.
	whole := `(?m)(?:^[\s$]*|` + "`" + ` ?)` + strings.Join(strings.Fields(regexp.QuoteMeta(fact.Text)), `\s+`) + `\s*(?:$|#|` + "`)"
	found, _ := regexp.MatchString(whole, strings.Join(g.text.Raw, "")) // A command that makes no pattern is not there.
	return found
}

// With returns the guide with more facts. Each goes at the end of its topic's section, which is added if there is none.
func (g *Guide) With(facts []Fact) string {
	lines := slices.Clone(g.text.Raw)
	// atEnd continues the file's last section, and sections holds the new ones.
	var atEnd, sections string
	for _, topic := range []Topic{Stack, Layout, Conventions, Commands} {
		items := ""
		for _, fact := range facts {
			if fact.Topic == topic {
				items += fact.item()
			}
		}
		last, exists := g.endOfSection(topic)
		if exists && g.text.Lines[last].Bullet == "" && items != "" {
			items = "\n" + items
		}
		switch {
		case items == "":
		case !exists:
			sections += "\n## " + string(topic) + "\n\n" + items
		case last == g.text.LastLine():
			atEnd = items
		default:
			lines[last] += strings.ReplaceAll(items, "\n", g.text.Newline)
		}
	}
	if g.text.LastLine() < 0 && sections != "" {
		sections = "# Working in this repository\n" + sections
	}
	return g.text.Write(lines, atEnd+sections)
}

// endOfSection finds the last line that says anything between a topic's heading and the next heading.
func (g *Guide) endOfSection(topic Topic) (last int, exists bool) {
	lines := g.text.Lines
	last = slices.IndexFunc(lines, func(l mdfile.Line) bool {
		return l.Level > 0 && mdfile.Normalise(l.Text) == mdfile.Normalise(string(topic))
	})
	if last < 0 {
		return 0, false
	}
	for _, l := range lines[last+1:] {
		if l.Level > 0 {
			break
		}
		// A comment or a heading's underline has no text, and must not be cut through either.
		if l.Number < len(g.text.Raw) && strings.TrimSpace(g.text.Raw[l.Number]) != "" {
			last = l.Number
		}
	}
	return last, true
}
