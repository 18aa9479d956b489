package markers

import (
	"cmp"
	"strings"
	"time"

	"threadsmith/internal/lists"
)

// StatusComment is the bridge's one comment that is edited in place. It grants nothing.
type StatusComment struct {
	// Comment is empty while there is none.
	Comment string
	// Shows names what it says, so that it is edited only when that should change.
	Shows string
	Quiet []QuietRun
}

// QuietRun is a job that called for no report. Only the status comment has it.
type QuietRun struct {
	// Heard is the newest talk that it settled, if any, and Read the newest comment of the thread, where that is another.
	Heard, Read string
	// At is when it ended, if that was long after the comment. Edit, Seen and PushedRepair are as in a Record.
	At, Edit     time.Time
	Seen         []string
	PushedRepair bool
	Usage        Usage
}

func (run QuietRun) record() Record {
	return Record{
		Heard: run.Heard, Read: run.Read, ReadAt: run.At, Edit: run.Edit, Seen: run.Seen, PushedRepair: run.PushedRepair, Usage: run.Usage,
	}
}

// quietValue is a list of small records, whose pairs are joined by ampersands. Their own lists are joined by semicolons.
type quietValue []QuietRun

func (v *quietValue) format() string {
	items := lists.Map(*v, func(run QuietRun) string {
		return strings.ReplaceAll(strings.Join(run.record().pairs(), "&"), ",", ";")
	})
	return strings.Join(items, ",")
}

func (v *quietValue) parse(text string) {
	for item := range strings.SplitSeq(text, ",") {
		record := recordFrom(strings.Split(strings.ReplaceAll(item, ";", ","), "&"))
		*v = append(*v, QuietRun{
			Heard: record.Heard, Read: record.Read, At: record.ReadAt, Seen: record.Seen, PushedRepair: record.PushedRepair,
			Edit: record.Edit, Usage: record.Usage,
		})
	}
}

// findQuietRuns files each under the position of the comment that it read. The status comment may be much older than that.
func (f *foldState) findQuietRuns() {
	f.quiet = map[int][]QuietRun{}
	for i := range f.entries {
		if e := &f.entries[i]; e.Report.Kind == Status && e.Record != nil && e.Trusted() {
			for _, run := range e.Record.Quiet {
				position := max(f.positionOf(cmp.Or(run.Read, run.Heard)), 0)
				f.quiet[position] = append(f.quiet[position], run)
			}
		}
	}
}

func (f *foldState) takeQuietRuns(e *entry) {
	for _, run := range f.quiet[e.position] {
		if run.Heard != "" {
			f.hear(f.positionOf(run.Heard), run.record())
		}
		f.Pull.Seen = append(f.Pull.Seen, run.Seen...)
		f.charge(run.Usage, latest(e.Created, run.At))
	}
}

// status takes a [STATUS]. It is no turn in the thread, since it may come at any moment.
func (f *foldState) status(e *entry) {
	e.countedReport = e.Report
	record := e.record()
	if record.Labelled && f.Label == LabelUnseen {
		f.Label = LabelSeen
	}
	// Only its own can the bridge edit.
	if e.Self && e.Record != nil && f.Status.Comment == "" {
		f.Status = StatusComment{Comment: e.ID, Shows: record.Shows, Quiet: record.Quiet}
	}
}
