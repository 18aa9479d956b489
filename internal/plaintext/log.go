package plaintext

import (
	"regexp"
	"strings"
)

var alarming = regexp.MustCompile(`(?i)\b(fail(ed|ure)?|error|panic|assert\w*)\b`)

// LogExcerpt keeps the end of a long log, and the earlier lines that look like the cause of a failure.
func LogExcerpt(log string) string {
	const (
		endBytes    = 6 << 10
		causeBytes  = 2 << 10
		searchBytes = 1 << 20
	)
	if len(log) <= endBytes+causeBytes {
		return strings.ToValidUTF8(log, "")
	}
	cut := len(log) - endBytes
	var causes strings.Builder
	for line := range strings.Lines(log[max(cut-searchBytes, 0):cut]) {
		if causes.Len() < causeBytes && alarming.MatchString(line) {
			causes.WriteString(Clip(strings.TrimSpace(line), 300) + "\n")
		}
	}
	return strings.ToValidUTF8(causes.String()+"…\n"+log[cut:], "")
}
