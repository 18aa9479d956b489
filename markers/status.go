package markers

import (
	"time"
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
