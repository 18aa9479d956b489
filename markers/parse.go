package markers

import (
	"regexp"
	"strings"
)

// Reading is what a comment says, whoever wrote it.
type Reading struct {
	// Report is the leading report marker, or has an empty Kind.
	Report Marker
	// Decisions are the leading decisions. A report has none.
	Decisions []Marker
	// Misses are decisions that were attempted and cannot count.
	Misses []Miss
	// SoundsApproving is set for prose that opens with approve or LGTM, or that only agrees.
	SoundsApproving bool
	// Addressee is the account that a bare "approve" follows a mention of, if any. It may only be asking them to approve.
	Addressee string
	// SoundsStopping is set for prose that opens with a word such as stop or wait.
	// OnlyMeansStop is set too where that word stands by itself, and so cannot begin a request or a question.
	SoundsStopping, OnlyMeansStop bool
	// SoundsRestarting is set for prose that opens with a word such as start or continue.
	SoundsRestarting bool
	// OnlyQuotes is set for a comment that is all quote, as when a reply is typed on the line below one.
	OnlyQuotes bool
	// Pleasantry is set for prose that is only thanks, praise or agreement, which is not worth an agent's reading.
	Pleasantry bool
	// Text is what follows the markers, as Markdown, less hidden HTML and the record.
	Text   string
	Record *Record
}

// Miss is a decision in the wrong place or the wrong form.
type Miss struct {
	Kind      Kind
	Malformed bool
}

var (
	lead         = regexp.MustCompile(`^(?:[ \n\x01\x04]|@[\pL\pN_][\w./-]*[\pL\pN]*(?:\[bot\])?[,:]?)*`)
	bareApproval = regexp.MustCompile(
		`(?i)^(?:approved?|/approve)(?:[ .!。\p{So}\x{1F3FB}-\x{1F3FF}\x{203C}\x06]|\d\x{20E3}|:[a-z0-9_+-]+:)*\n\n`)
	disapproving    = regexp.MustCompile(`[👎❌🚫⛔🛑❓🤔]|:(?:-1|thumbsdown|x|no_entry\w*|stop_sign|question|thinking):`)
	soundsApproving = regexp.MustCompile(`(?i)^[\x05/\[ ]*(?:approved?|lgtm)\b`)
	mentioned       = regexp.MustCompile(`@([\pL\pN_][\w./-]*[\pL\pN]*)`)
	wholeLineCode   = regexp.MustCompile(`^\x05 *[^\x06\n]*\x06 *\n`)
	colonAfter      = regexp.MustCompile(`^\x06? *:`)
	closingMarkup   = regexp.MustCompile("^(?:[*_`]|</\\w+>)+(?:\\s|$)")
)

// Parse reads a comment. Bound its size first: see markdown.CheckSize.
func Parse(body string) Reading { return parse(body, true) }

// parseFormat1 reads a comment as the first release did, which knew no plain words but "approve".
func parseFormat1(body string) Reading { return parse(body, false) }

func parse(body string, plain bool) Reading {
	v := newView(commentParser.Parse(body))
	start := len(lead.FindString(v.text))
	record, recordAt := v.record()
	reading := Reading{Record: record}

	tokens := v.leadingTokens(start, plain)
	end := start
	for i, t := range tokens {
		if t.Kind == Planned && t.Version == 0 && !t.alias && v.textFrom(tokens[len(tokens)-1].end, len(v.text)) == "" {
			t.Kind = Start
		}
		isReport := t.Kind.spec().Report || t.Kind == Skeleton && (t.Version > 0 || record != nil)
		if isReport && i == 0 {
			reading.Report = t.Marker
			end = t.end
		}
		if isReport {
			break
		}
		end = t.end
		// The first release knew no tickets of other projects, and an approval beside one did not count.
		isTooNew := !plain && t.Kind == After && strings.Contains(t.Argument, "#")
		if t.malformed || isTooNew {
			reading.Misses = append(reading.Misses, Miss{t.Kind, true})
		} else {
			reading.Decisions = append(reading.Decisions, t.Marker)
		}
	}
	if len(tokens) == 0 && plain {
		reading.readTone(v.text[start:])
		reading.OnlyQuotes = start == len(v.text) && strings.Contains(v.text, quoteMark)
	} else if len(tokens) == 0 {
		reading.SoundsApproving = soundsApproving.MatchString(v.text[start:])
	}
	if plain && len(tokens) == 1 && tokens[0].Kind == Urgent {
		reading.readStop(v.text[end:])
	}
	if plain && len(tokens) > 0 && tokens[len(tokens)-1].bare {
		reading.readStop(strings.TrimLeft(v.text[end:], "\n"))
		if mention := mentioned.FindStringSubmatch(v.text[:start]); mention != nil {
			reading.Addressee = mention[1]
		}
	}
	reading.Misses = append(reading.Misses, v.misplaced(end)...)
	reading.Text = v.textFrom(end, max(end, recordAt))
	if record != nil && record.Format >= Format {
		reading.Text = withoutFooter(reading.Text)
	}
	return reading
}

// leadingTokens reads the markers that follow one another from pos.
func (v view) leadingTokens(pos int, plain bool) []token {
	var tokens []token
	inHeading := strings.Contains(v.text[strings.LastIndexByte(v.text[:pos], '\n')+1:pos], headingMark)
	for lineStart := true; ; {
		if lineStart && wholeLineCode.MatchString(v.text[pos:]) {
			pos = v.skip(pos, codeOpen+" ")
		}
		// Markdown shows the asterisks of **[APPROVE]** when a letter follows them.
		emphasis := v.text[pos:v.skip(pos, "*_")]
		t, ok := v.token(pos + len(emphasis))
		if ok && strings.HasPrefix(v.text[t.end:], emphasis) {
			t.end += len(emphasis)
		}
		if !ok && len(tokens) == 0 && !inHeading {
			word := strings.TrimRight(bareApproval.FindString(v.text[pos:]), "\n")
			t = token{Marker: Marker{Kind: Approve}, end: pos + len(word), bare: true}
			ok = word != "" && !disapproving.MatchString(word) && (!plain || !isDoubtful(word))
		}
		if !ok && plain && !inHeading {
			t, ok = v.plainToken(pos, tokens)
		}
		if !ok {
			return tokens
		}
		t.end += len(colonAfter.FindString(v.text[t.end:]))
		tokens = append(tokens, t)
		pos = v.skip(t.end, " \n"+codeClose+headingMark)
		lineStart = strings.Contains(v.text[t.end:pos], "\n")
	}
}

func (v view) skip(pos int, characters string) int {
	return len(v.text) - len(strings.TrimLeft(v.text[pos:], characters))
}

// misplaced finds the decisions that stand after pos.
func (v view) misplaced(pos int) []Miss {
	var misses []Miss
	for {
		next := strings.IndexByte(v.text[pos:], '[')
		if next < 0 {
			return misses
		}
		pos += next
		t, ok := v.token(pos)
		if ok && !t.loose && !t.Kind.spec().Report && (t.Kind != Skeleton || t.Version == 0) {
			misses = append(misses, Miss{Kind: t.Kind})
		}
		pos++
	}
}

// textFrom returns the Markdown behind text[start:stop]. A closing full stop alone is no text.
func (v view) textFrom(start, stop int) string {
	if strings.Trim(v.text[start:stop], " \n.!。"+codeClose+headingMark) == "" {
		return ""
	}
	source := v.source
	if stop < len(v.text) {
		source = strings.TrimSuffix(strings.TrimRight(source[:v.offset(stop+1)], "` "), "<code>")
	}
	source = source[min(v.offset(start), len(source)):]
	return strings.TrimSpace(source[len(closingMarkup.FindString(source)):])
}
