package richtext

import (
	"math"
	"regexp"
	"strconv"
	"strings"
)

var (
	paleName = regexp.MustCompile(`^(?:\w*white\w*|snow|ivory|azure|mintcream)$`)
	darkName = regexp.MustCompile(`^(?:black|navy|maroon|purple|teal|blue|green|red|gr[ae]y|dark\w+)$`)
	hex      = regexp.MustCompile(`^#(?:[0-9a-f]{3,4}|[0-9a-f]{6}|[0-9a-f]{8})$`)
	rgb      = regexp.MustCompile(`^rgba?\((\d+),(\d+),(\d+)(?:,([\d.]+))?\)$`)
)

// colour has channels from 0 to 255.
type colour struct{ red, green, blue, alpha float64 }

func grey(level float64) colour { return colour{level, level, level, 255} }

// parseColour reads CSS. Of a name, it knows only whether it is pale or dark.
func parseColour(text string) (_ colour, ok bool) {
	switch {
	case text == "transparent":
		return colour{}, true
	case paleName.MatchString(text):
		return grey(255), true
	case darkName.MatchString(text):
		return grey(64), true
	case hex.MatchString(text):
		return parseHex(text[1:]), true
	}
	parts := rgb.FindStringSubmatch(text)
	if parts == nil {
		return colour{}, false
	}
	value := func(i int) float64 {
		number, _ := strconv.ParseFloat(parts[i], 64)
		return number
	}
	parsed := colour{value(1), value(2), value(3), 255}
	if parts[4] != "" {
		parsed.alpha *= value(4)
	}
	return parsed, true
}

func parseHex(digits string) colour {
	width := 2
	if len(digits) < 6 {
		width = 1
	}
	digits += "ff" // A colour is opaque unless it says otherwise.
	channel := func(i int) float64 {
		number, _ := strconv.ParseUint(strings.Repeat(digits[i*width:(i+1)*width], 2/width), 16, 8)
		return float64(number)
	}
	return colour{channel(0), channel(1), channel(2), channel(3)}
}

// isInvisible reports whether text of a colour vanishes into its background. With none that is known, that is a white page.
func isInvisible(text, background string) bool {
	normal := strings.NewReplacer(" ", "")
	text = normal.Replace(strings.ToLower(text))
	background = normal.Replace(strings.ToLower(background))
	ink, known := parseColour(text)
	if !known {
		return false
	}
	paper, known := parseColour(background)
	if !known || paper.alpha < 128 {
		paper = grey(255)
	}
	const faint, near = 26, 0x1f
	if darkName.MatchString(text) {
		return text == background
	}
	difference := max(math.Abs(ink.red-paper.red), math.Abs(ink.green-paper.green), math.Abs(ink.blue-paper.blue))
	bothPale := min(ink.red, ink.green, ink.blue) >= 0xe0 && min(paper.red, paper.green, paper.blue) >= 0xc0
	return ink.alpha < faint || difference <= near || bothPale
}
