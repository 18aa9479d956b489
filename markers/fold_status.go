package markers

import (
	"cmp"
)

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
