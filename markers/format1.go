package markers

import (
	"regexp"
	"strings"
)

// The first release left some facts out of its records, so they are read from its wording. The sentences below are
// those of threads that people have stored. They must stay as they are, however today's reports are worded.

var format1RedGate = regexp.MustCompile("The gate `+ ?(.+?) ?`+ was still red")

var format1Base = regexp.MustCompile("\n#### Outlook\\s+[-*] +Size: [^`\n]*, on `+ ?(.+?) ?`+\\.")
var (
	format1Unread    = regexp.MustCompile(`\d files? not reviewed\.$`)
	format1ByVerdict = regexp.MustCompile(`^(?:After \d+ rounds? of repairs|A repair is due), `)
)

const format1Repaired = "Repaired in commit"

// withFormat1Facts completes the record of a report that the first release may have written.
func withFormat1Facts(record Record, kind Kind, text string) Record {
	switch {
	case record.Format >= Format:
	case kind.IsPlan() && record.Description != "":
		if matches := format1Base.FindAllStringSubmatch(text, -1); matches != nil {
			record.OnBase = strings.Clone(matches[len(matches)-1][1])
		}
	case kind == Failed && record.Gate == "":
		if match := format1RedGate.FindStringSubmatch(text); match != nil {
			record.Gate = strings.Clone(match[1])
		}
	case kind == Note && strings.HasPrefix(text, format1Repaired):
		record.PushedRepair = true
	case kind == Review:
		headline, _, _ := strings.Cut(text, "\n")
		record.Follows = strings.HasSuffix(headline, "Only CI's result is new.")
		record.Partial = format1Unread.MatchString(headline)
	case kind == Blocked && format1ByVerdict.MatchString(text):
		record.ByVerdict = true
	}
	return record
}
