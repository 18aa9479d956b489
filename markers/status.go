package markers

import (
	"fmt"
	"strconv"
	"strings"
)

// StatusComment is the bridge's one comment that is edited in place. It grants nothing.
type StatusComment struct {
	// Comment is empty while there is none.
	Comment string
	// Shows names what it says, so that it is edited only when that should change.
	Shows string
	Quiet []QuietRun
}

// QuietRun is an agent's reading of talk that called for no report. Only the status comment has it.
type QuietRun struct {
	// Heard is the newest comment that was read.
	Heard string
	Usage Usage
}

// quietValue is written as a list of COMMENT:RUNS:TOKENS:DOLLARS:UNPRICED.
type quietValue []QuietRun

func (v *quietValue) format() string {
	var items []string
	for _, run := range *v {
		usage := run.Usage
		items = append(items, fmt.Sprintf("%s:%d:%d:%.6g:%d", run.Heard, usage.Runs, usage.Tokens, usage.USD, usage.Unpriced))
	}
	return strings.Join(items, ",")
}

func (v *quietValue) parse(text string) {
	for item := range strings.SplitSeq(text, ",") {
		parts := strings.Split(item, ":")
		if len(parts) != 5 {
			continue
		}
		usage := Usage{Runs: int(wholeNumber(parts[1])), Tokens: wholeNumber(parts[2]), Unpriced: int(wholeNumber(parts[4]))}
		if usd, err := strconv.ParseFloat(parts[3], 64); err == nil && usd > 0 && usd < 1e9 {
			usage.USD = usd
		}
		*v = append(*v, QuietRun{Heard: parts[0], Usage: usage})
	}
}

// findQuietRuns files each under the position of the comment that it heard. The status comment may be much older than that.
func (f *folder) findQuietRuns() {
	f.quiet = map[int][]QuietRun{}
	for i := range f.entries {
		if e := &f.entries[i]; e.Report.Kind == Status && e.Record != nil && e.Trusted() {
			for _, run := range e.Record.Quiet {
				position := max(f.positionOf(run.Heard), 0)
				f.quiet[position] = append(f.quiet[position], run)
			}
		}
	}
}

func (f *folder) takeQuietRuns(e *entry) {
	for _, run := range f.quiet[e.position] {
		f.hear(f.positionOf(run.Heard))
		f.charge(run.Usage, e.Created)
	}
}

// status takes a [STATUS]. It is no turn in the thread, since it may come at any moment.
func (f *folder) status(e *entry) {
	e.countedReport = e.Report
	record := e.record()
	f.checkGrounds(e, record)
	if record.Labelled && f.Label == LabelUnseen {
		f.Label = LabelSeen
	}
	// Only its own can the bridge edit.
	if e.Self && f.Status.Comment == "" {
		f.Status = StatusComment{Comment: e.ID, Shows: record.Shows, Quiet: record.Quiet}
	}
}
