package richtext

import (
	"html"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// escapable are the characters that a backslash makes literal.
const escapable = `-#*_+?^~|%{}[]()!@`

// wikiToken is text, or a mark that is text unless it finds its partner.
type wikiToken struct {
	span
	mark   byte
	paired bool
}

// wikiScanner reads one line. No search passes the same text twice.
type wikiScanner struct {
	line   string
	at     int
	tokens []wikiToken
	// opened holds, by mark, the token that awaits its partner.
	opened map[byte]int
	// inArgument is set within [NAME: argument].
	inArgument bool
	// noMonoEnd is set once no }} is left in the line.
	noMonoEnd bool
}

var (
	styleOfMark    = map[byte]style{'*': bold, '_': italic, '-': struck}
	emojiOfGesture = map[byte]string{'y': "👍", '/': "✅"}
)

// wikiSpans reads the text and styles of one line.
func wikiSpans(line string) []span {
	s := wikiScanner{line: line, opened: map[byte]int{}}
	for s.at < len(line) {
		length := s.next(line[s.at:])
		s.at += length
	}
	var (
		spans []span
		now   style
	)
	for _, token := range s.tokens {
		if token.paired {
			now ^= styleOfMark[token.mark]
		} else {
			spans = append(spans, span{strings.ReplaceAll(token.text, zeroWidthSpace, ""), token.style | now, token.href})
		}
	}
	return spans
}

var (
	bracedMark     = regexp.MustCompile(`^\{[-*_+^~]\}`)
	wikiImage      = regexp.MustCompile(`^![^\s!|][^!|]*\.\w{2,5}(?:\|[^!]*)?!|^!https?://[^\s!]+!`)
	wikiEntity     = regexp.MustCompile(`^&#?\w{1,32};`)
	leadingAddress = regexp.MustCompile(`^` + addressPattern)
	gesture        = regexp.MustCompile(`^\([y/]\)`)
)

// next reads what rest starts with, and returns its length. It returns 0 after mono and link, which move on by themselves.
func (s *wikiScanner) next(rest string) int {
	before, _ := utf8.DecodeLastRuneInString(s.line[:s.at])
	switch c := rest[0]; {
	case strings.HasPrefix(rest, `\\`):
		return s.text("\n", 2)
	case c == '\\' && len(rest) > 1 && strings.IndexByte(escapable, rest[1]) >= 0:
		return 1 + s.literal(rest[1:])
	case c == '{' && bracedMark.MatchString(rest):
		return s.mark(rest[:3], rest[1], true, true)
	case strings.HasPrefix(rest, "{{") && s.mono(rest):
		return 0
	case c == '[' && s.link(rest):
		return 0
	case c == '!' && !isLetterOrNumber(before) && wikiImage.MatchString(rest):
		source := wikiImage.FindString(rest)
		s.tokens = append(s.tokens, wikiToken{span: image(strings.Trim(source, "!"))})
		return len(source)
	case c == '&' && wikiEntity.MatchString(rest):
		name := wikiEntity.FindString(rest)
		return s.text(html.UnescapeString(name), len(name))
	case c == 'h' && !isLetterOrNumber(before) && leadingAddress.MatchString(rest):
		address := leadingAddress.FindString(rest)
		return s.text(address, len(address))
	case c == '(' && unicode.IsSpace(before) && gesture.MatchString(rest):
		return s.text(emojiOfGesture[rest[1]], 3)
	case c == '*', strings.IndexByte("-_+^~", c) >= 0 && !s.inArgument:
		after, size := utf8.DecodeRuneInString(rest[1:])
		opens := !isLetterOrNumber(before) && size > 0 && !unicode.IsSpace(after) && after != rune(c) && before != rune(c)
		return s.mark(rest[:1], c, opens, !unicode.IsSpace(before) && !isLetterOrNumber(after))
	case c == '[', c == ']':
		return s.literal(rest)
	}
	end := strings.IndexAny(rest[1:], `\{[]!&h(*-_+^~`) + 1
	if end == 0 {
		end = len(rest)
	}
	return s.text(rest[:end], end)
}

var imageAlt = regexp.MustCompile(`(?:^|,)\s*alt=(?:"([^"]*)"|([^,]*))`)

// image reads what stands between the marks of !name|options!.
func image(source string) span {
	name, options, _ := strings.Cut(source, "|")
	var alt string
	if match := imageAlt.FindStringSubmatch(options); match != nil && match[1]+match[2] != name {
		alt = match[1] + match[2]
	}
	if webAddress.MatchString(name) {
		return attachment(alt).linkedTo(name)
	}
	return attachment(name, alt)
}

func (s *wikiScanner) text(shown string, length int) int {
	s.tokens = append(s.tokens, wikiToken{span: span{text: shown}})
	return length
}

func (s *wikiScanner) literal(rest string) int {
	if rest[0] == '[' || rest[0] == ']' {
		s.inArgument = argumentStart.MatchString(rest)
	}
	return s.text(rest[:1], 1)
}

func (s *wikiScanner) mark(source string, mark byte, opens, closes bool) int {
	token := wikiToken{span: span{text: source}, mark: mark}
	if partner, waiting := s.opened[mark]; waiting && closes {
		s.tokens[partner].paired = true
		token.paired = true
		delete(s.opened, mark)
	} else if opens && !waiting {
		s.opened[mark] = len(s.tokens)
	}
	s.tokens = append(s.tokens, token)
	return len(source)
}

var (
	wikiEscape = regexp.MustCompile(`\\([` + strings.ReplaceAll(regexp.QuoteMeta(escapable), "-", `\-`) + `])`)
	wikiMono   = regexp.MustCompile(`^\{\{(?:\{\})?((?:\\.|[^\\])*?)(?:\{\})?\}\}`)
)

func unescapeWiki(text string) string { return wikiEscape.ReplaceAllString(text, "$1") }

func (s *wikiScanner) mono(rest string) bool {
	if s.noMonoEnd {
		return false
	}
	match := wikiMono.FindStringSubmatch(rest)
	s.noMonoEnd = match == nil
	if match == nil {
		return false
	}
	s.tokens = append(s.tokens, wikiToken{span: span{text: unescapeWiki(match[1]), style: mono}})
	s.at += len(match[0])
	return true
}

var (
	wikiLink   = regexp.MustCompile(`^\[((?:\\.|[^\\\[\]|])*)(?:\|([^\[\]|]*)(?:\|[^\[\]]*)?)?\]`)
	linkTarget = regexp.MustCompile(`^(?:[a-zA-Z]+://|mailto:|file:|[#^~/])\S|^[A-Z]\w*-\d+$`)
)

// link reads a link or mention. Jira shows brackets that lead nowhere as they are.
func (s *wikiScanner) link(rest string) bool {
	match := wikiLink.FindStringSubmatch(rest)
	if match == nil {
		return false
	}
	label := match[1]
	target := strings.TrimSpace(match[2])
	if target == "" {
		target = label
		label = ""
	}
	var shown []span
	switch {
	case !linkTarget.MatchString(target):
		return false
	case target[0] == '~':
		shown = []span{{text: mention(strings.TrimPrefix(target, "~accountid:"))}}
	case label == "" && !webAddress.MatchString(target) && unicode.IsUpper(rune(target[0])):
		shown = []span{{text: target}}
	case label == "" || label == target:
		shown = []span{span{text: target}.linkedTo(target)}
	default:
		for _, part := range wikiSpans(label) {
			shown = append(shown, part.linkedTo(target))
		}
	}
	for _, part := range shown {
		s.tokens = append(s.tokens, wikiToken{span: part})
	}
	s.at += len(match[0])
	return true
}
