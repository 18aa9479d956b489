package markers

import (
	"time"

	"threadsmith/markers/markdown"
	"threadsmith/tracker"
)

// Thread is all that a ticket's state depends on.
type Thread struct {
	// Repo is the page of the repository whose pull requests count.
	Repo string
	// Self is the login of the bridge's account.
	Self     string
	Labelled bool
	Closed   bool
	// Audience is who may read the bridge's own comments. Deletions holds when comments were deleted, where the tracker tells.
	Audience  string
	Deletions []time.Time
	// Yolo is set while the project lets the bridge approve its own plans.
	Yolo     bool
	Comments []Comment
}

// Comment is a comment with its author's standing, as of now.
type Comment struct {
	tracker.Comment
	Role
}

// Role is the zero value for a stranger. Self may also be a bot or an approver; a bot is never an approver.
type Role struct {
	Self     bool
	Bot      bool
	Approver bool
}

// Trusted reports whether the author's reports count.
func (r Role) Trusted() bool { return r.Self || r.Bot || r.Approver }

// Speakers lists the accounts whose roles the state depends on, which spares looking up people who only talk on a ticket
// that is not enrolled, or in format 1. Self's recorded reports count in any role.
func Speakers(comments []tracker.Comment, self tracker.Account, labelled bool) map[string]bool {
	speakers := map[string]bool{}
	mayBeEnrolled := labelled
	questioned := false
	mayBePlain := true
	for _, c := range comments {
		// An edited comment may have been a stop.
		if markdown.CheckSize(c.Body) != nil || !c.Edited.IsZero() && c.Author.ID != self.ID {
			speakers[c.Author.ID] = true
			mayBeEnrolled = true
			continue
		}
		r := Parse(c.Body)
		questioned = questioned || r.Report.Kind == Question
		hasMarker := r.Report.Kind != "" || len(r.Decisions)+len(r.Misses) > 0
		mayBeEnrolled = mayBeEnrolled || hasMarker
		isRecorded := r.Report.Kind != "" && r.Record != nil
		if isRecorded && c.Author.ID == self.ID {
			mayBePlain = r.Record.Format >= Format
			continue
		}
		mayBePlain = mayBePlain || isRecorded
		if questioned || hasMarker || mayBeEnrolled && (mayBePlain || r.SoundsApproving) || !c.Edited.IsZero() {
			speakers[c.Author.ID] = true
		}
	}
	return speakers
}
