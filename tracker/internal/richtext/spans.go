package richtext

import (
	"regexp"
	"strings"
	"unicode"

	"threadsmith/internal/plaintext"
)

// lines splits spans at their line breaks, and puts each line in the one form that writers expect.
func lines(spans []span) [][]span {
	all := [][]span{nil}
	for _, s := range spans {
		for i, text := range strings.Split(plaintext.Unix(s.text), "\n") {
			if i > 0 {
				all = append(all, nil)
			}
			all[len(all)-1] = append(all[len(all)-1], span{text, s.style, s.href})
		}
	}
	for i, line := range all {
		all[i] = linkAddresses(merge(unlinkArguments(merge(line))))
	}
	return all
}

// merge joins the neighbours that look alike, since editors split text anywhere.
func merge(spans []span) []span {
	var merged []span
	for len(spans) > 0 {
		first := spans[0]
		var text strings.Builder
		for len(spans) > 0 && (spans[0].text == "" || spans[0].style == first.style && spans[0].href == first.href) {
			text.WriteString(spans[0].text)
			spans = spans[1:]
		}
		first.text = text.String()
		if first.text != "" {
			merged = append(merged, first)
		}
	}
	return merged
}

var (
	// argumentStart opens something like [BASE: main], in which every character matters.
	argumentStart = regexp.MustCompile(`^\[[\s\p{Z}]*[A-Za-z]+[\s\p{Z}]*[:：]`)
	ticketAddress = regexp.MustCompile(`^https?://\S+/browse/([A-Z]\w*-\d+)$`)
)

// unlinkArguments undoes the links that editors make of a branch or a ticket's key in [NAME: argument].
func unlinkArguments(spans []span) []span {
	inArgument := false
	for i, s := range spans {
		if inArgument && s.href != "" && strings.HasSuffix(strings.TrimSuffix(s.href, "/"), strings.TrimSuffix(s.text, "/")) {
			spans[i] = span{text: ticketAddress.ReplaceAllString(s.text, "$1"), style: s.style &^ linked}
		}
		if at := strings.LastIndexAny(s.text, "[]"); at >= 0 {
			inArgument = argumentStart.MatchString(s.text[at:])
		}
	}
	return spans
}

const addressPattern = `https?://[\w.~:/?#@!$&+,;=%-]*[A-Za-z0-9/=]`

var bareAddress = regexp.MustCompile(`\b` + addressPattern)

// linkAddresses links bare web addresses, which no escape may then break up.
func linkAddresses(spans []span) []span {
	var out []span
	for _, s := range spans {
		from := 0
		if !s.has(linked|mono) && strings.Contains(s.text, "://") {
			for _, at := range bareAddress.FindAllStringIndex(s.text, -1) {
				address := s.text[at[0]:at[1]]
				out = append(out, span{text: s.text[from:at[0]], style: s.style}, span{address, s.style | linked, address})
				from = at[1]
			}
		}
		out = append(out, span{s.text[from:], s.style, s.href})
	}
	return merge(out)
}

// piece is written text that is still to be wrapped in the marks of one style, or of none.
type piece struct {
	text  string
	style style
	href  string
}

// nest groups a line by its styles, the outermost first. leaf writes a span that
// has none left but mono, and join wraps the pieces of one level.
func nest(spans []span, level style, leaf func(span) piece, join func([]piece) string) string {
	return join(pieces(spans, level, leaf, join))
}

// pieces cuts spans into runs that all have, or all lack, the style level. It writes the inside of each with the styles that follow.
func pieces(spans []span, level style, leaf func(span) piece, join func([]piece) string) []piece {
	var out []piece
	for len(spans) > 0 {
		first := spans[0]
		count := 1
		for count < len(spans) && spans[count].has(level) == first.has(level) && (level != linked || spans[count].href == first.href) {
			count++
		}
		switch {
		case level == mono:
			for _, s := range spans[:count] {
				out = append(out, leaf(s))
			}
		case level == linked && count == 1 && first.text == first.href:
			out = append(out, piece{style: linked, href: first.href})
		case first.has(level):
			// No format lets a mark touch a space from the inside.
			text := nest(spans[:count], level<<1, leaf, join)
			rest := strings.TrimLeftFunc(text, unicode.IsSpace)
			core := strings.TrimRightFunc(rest, unicode.IsSpace)
			for _, p := range []piece{{text: text[:len(text)-len(rest)]}, {core, level, first.href}, {text: rest[len(core):]}} {
				if p.text != "" {
					out = append(out, p)
				}
			}
		default:
			out = append(out, pieces(spans[:count], level<<1, leaf, join)...)
		}
		spans = spans[count:]
	}
	return out
}
