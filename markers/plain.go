package markers

import (
	"regexp"
	"slices"
	"strings"
)

// People do not always type a marker. This file has the plain words that code reads, since format 2. They are matched
// in a view, so quotes and code blocks hold none. All other prose is left to an agent, which can approve nothing.

const (
	emoji = `[\p{So}\x{1F3FB}-\x{1F3FF}\x{203C}]|\d\x{20E3}|:[a-z0-9_+-]+:`
	// filler is what may stand between and after words without changing what they say.
	filler   = `(?:[ .,;!。、–—\x06-]|\n\b|` + emoji + `)`
	thanks   = `(?:(?:many )?thanks(?: a lot| so much| again| all)?|thank you(?: very much| so much)?|thx|ty|cheers)\b`
	courtesy = `(?:` + thanks + `|(?:please|pls)\b)`
	assent   = `(?:lgtm|sgtm|looks (?:good|great|fine)(?: to me)?|sounds good(?: to me)?|yes|yep|yeah|ok|okay|sure|go ahead|go for it|go` +
		`|(?:and |let[’']?s )?(?:do|ship|build) it|let[’']?s go|proceed|agreed?|approved|i approve(?: this plan| the plan| this| it)?` +
		`|fine(?: by me)?|\+1)\b`
	praise   = `(?:(?:very )?(?:nice|good|great)(?: one| work| job| catch)?|perfect|neat|love it)\b`
	applause = `[👍👌👏🙏🙌🎉🚀✅💯❤🔥😊🙂\x{1F3FB}-\x{1F3FF}\x{FE0F}]` +
		`|:(?:\+1|thumbsup|tada|rocket|heart|clap|100|smile):|\+1|\b(?:lgtm|looks good(?: to me)?)\b`
	// stopOpening is a word for stopping, with all that may lead up to it.
	stopOpening = `^(?:` + filler + `|[\x03\x05/\[("“]|@[\w./-]+|` + courtesy +
		`|urgent\b:?|(?:oh|ok|okay|hmm+|whoa|oops|ugh|no+|sorry|actually|hey|hi)\b)*` +
		`(?:stop|wait|hold[ -]+(?:on|off|up)|hang on|halt|abort|cancel|pause)`
)

var (
	plainApproval = regexp.MustCompile(`(?i)^(?:(?:` + emoji + `) *)*approved?(?:` + filler + `|\b` + courtesy + `)*\n\n`)
	plainDecision = regexp.MustCompile(`(?i)^(cancel|pause|resume|retry)(?:[ .!。\x06]|` + emoji + `)*\n\n`)
	// hesitant adds to the emoji that take an approval back.
	hesitant = regexp.MustCompile(`[✋⚠⏸⏳⌛🙅❎✖🚧😕🙄😡😠🤨😬😒😞🤷🔴🟥🟡🚩☐⬜🔲⁉❔]` +
		`|:(?:no|raised_hand|hand|warning|no_good|pause_button|hourglass\w*|construction|confused|roll_eyes|rage|red_circle|shrug):`)
	slashCommand = regexp.MustCompile(`^/([A-Za-z-]+)(?:[ ]+[vV](\d{1,9}))?[.!:\x06]*(?: +|\n)`)
	// approveWithDoubt is how other bots take an approval back, or a line that only speaks of approving.
	approveWithDoubt = regexp.MustCompile(`(?i)^/approved? +(?:(?:cancel|no|not|later|if|once|when|after|unless)\b|[^\n]*\?)`)

	opensWithStop = regexp.MustCompile(`(?i)` + stopOpening + `(?:[^\pL\pN_/(.-]|[.-]\B)`)
	// opensWithOrder leaves out "Stop using the old table", and opensWithQuestion finds "Wait, why a map?".
	opensWithOrder = regexp.MustCompile(`(?i)` + stopOpening +
		`(?: +(?:it|this|that|everything|right|for|now|please|a (?:sec|second|minute|moment)))*` +
		` *(?:[\n,;:!\]…–—]|[.-]\B|` + emoji + `)`)
	opensWithQuestion = regexp.MustCompile(`^[^\n!]*\?`)
	opensWithRestart  = regexp.MustCompile(`(?i)^(?:` + filler + `|[\x05/]|please\b)*(?:(?:re)?start|resume|retry|reopen|continue)\b`)
	opensWithApproval = regexp.MustCompile(`(?i)^(?:[\x05/\[ ]|` + emoji + `)*(?:approved?|lgtm)\b`)
	onlyPleasantries  = regexp.MustCompile(`(?i)^(?:` + filler + `|\n|` + courtesy + `|` + assent + `|` + praise + `)*$`)
	onlyPraise        = regexp.MustCompile(`(?i)^(?:[\s.,!]|` + applause + `|\b` + thanks + `|\b` + praise + `)*$`)
	anyAssent         = regexp.MustCompile(`(?i)(?:^|\W)` + assent + `|[👍✅🚀👌]|:(?:\+1|thumbsup|shipit|white_check_mark):`)
)

// plainToken reads the decision that plain words stand for, if they do. before holds the markers before them.
func (v view) plainToken(pos int, before []token) (token, bool) {
	text := v.text[pos:]
	if match := slashCommand.FindStringSubmatch(text); match != nil && !approveWithDoubt.MatchString(text) {
		return v.slashToken(pos, match)
	}
	for _, earlier := range before {
		if earlier.Kind != Base {
			return token{}, false
		}
	}
	if words := plainApproval.FindString(text); words != "" && !isDoubtful(words) {
		return token{Marker: Marker{Kind: Approve}, end: pos + len(strings.TrimRight(words, "\n")), bare: true}, true
	}
	if match := plainDecision.FindStringSubmatch(text); match != nil {
		spec, _ := Lookup(match[1])
		return token{Marker: Marker{Kind: spec.Kind}, end: pos + len(strings.TrimRight(match[0], "\n"))}, true
	}
	return token{}, false
}

func isDoubtful(text string) bool {
	return disapproving.MatchString(text) || hesitant.MatchString(text)
}

// slashToken reads "/word text" as the marker of that name. One that takes an argument takes the rest of the line.
func (v view) slashToken(pos int, match []string) (token, bool) {
	name, version := match[1], match[2]
	spec, known := Lookup(name)
	if !known {
		return token{}, false
	}
	end := pos + len("/") + len(name)
	written := name
	switch {
	case spec.Argument != "":
		lineEnd := end + strings.IndexByte(v.text[end:], '\n')
		argument, _, _ := strings.Cut(v.source[v.offset(end):], "\n")
		written += ": " + strings.Trim(argument, ": \t`")
		end = lineEnd
	case spec.Versioned && version != "":
		written += " v" + version
		end = pos + len(strings.TrimRight(match[0], " \n"))
	}
	t, ok := newView(commentParser.Parse("[" + strings.TrimSuffix(written, ": ") + "]")).token(0)
	t.malformed = t.malformed || !ok || spec.Kind == Approve && isDoubtful(v.text[pos:pos+strings.IndexByte(v.text[pos:], '\n')])
	t.Kind = spec.Kind
	t.end = end
	return t, true
}

// readTone notes what a comment sounds like, where it opens with no marker. text is its view from the first word on.
func (r *Reading) readTone(text string) {
	r.readStop(text)
	r.SoundsRestarting = opensWithRestart.MatchString(text)
	r.Pleasantry = onlyPleasantries.MatchString(text) && !isDoubtful(text)
	r.SoundsApproving = opensWithApproval.MatchString(text) || r.Pleasantry && anyAssent.MatchString(text)
}

func (r *Reading) readStop(text string) {
	r.SoundsStopping = opensWithStop.MatchString(text)
	r.OnlyMeansStop = r.SoundsStopping && opensWithOrder.MatchString(text) && !opensWithQuestion.MatchString(text)
}

// IsOnlyPraise reports whether a comment's visible text is nothing but thanks and applause.
// Unlike a Reading's Pleasantry, it leaves out words such as "yes" and "please", which may answer the bridge.
func IsOnlyPraise(text string) bool { return onlyPraise.MatchString(text) }

// AsksToStop reports whether a comment opens with a word for stopping, or holds a stop that cannot count as it stands.
func (r Reading) AsksToStop() bool {
	return r.SoundsStopping || slices.ContainsFunc(r.Misses, Miss.isStop)
}

// OrdersStop is AsksToStop for work that is published, where "Wait, why a map?" is a review comment like any other.
func (r Reading) OrdersStop() bool {
	return r.OnlyMeansStop || slices.ContainsFunc(r.Misses, Miss.isStop)
}

func (m Miss) isStop() bool { return m.Kind == Cancel || m.Kind == Pause }
