// Package ticket holds what is known of one ticket and its pull request. It does no I/O: package read fills it in.
//
// There are two sizes. Facts is all that the next action is decided from. It holds no texts, so a server can keep
// thousands. Whole adds the description, the comments and the parsed plan, and is read afresh for each job.
package ticket

import (
	"cmp"
	"slices"
	"time"

	"threadsmith/markers"
)

// Facts is all that is decided from, for one ticket.
type Facts struct {
	ID, Title, URL string
	Closed         bool
	Labels         []string
	State          markers.State
	// ReadAt is when the reading began, by this machine's clock.
	ReadAt time.Time

	// Reason is the opening line of the block or the question that the ticket waits on. It is the only text, and is short.
	Reason string

	// Routes names the projects that the ticket's labels and components lead to.
	Routes []string
	// Part is set on a ticket that a split made.
	Part Part
	// Files are the paths in the newest plan, and Locks the globs of scope.locks that they touch.
	Files, Locks []string
	// FilesAreRestricted is set if Files must not be named in a status comment, of this ticket or once it is done of another.
	FilesAreRestricted bool
	// HasParts is set when the newest plan splits the work, and HasChecks when it has a command to check.
	HasParts, HasChecks bool
	// Parts says how far each part has come, while the ticket is not done.
	Parts []PartProgress
	// DefaultBranch is that of the project's repository.
	DefaultBranch string
	// LabelTakenOff says that the ticket has had the enrol label, and has it no longer.
	LabelTakenOff bool
	// Unentitled names someone whose word would have moved the ticket, if they were an approver.
	Unentitled string
	// Pull is nil unless the thread names a pull request and the ticket is not done.
	Pull *Pull
	// BaseTip is set while the ticket waits for a red base, and BaseUntried if its work has not been tried on that commit.
	BaseTip     string
	BaseUntried bool
	// Awaited are the tickets that it comes after, or its parts, that are not done.
	Awaited []Dependency
	// Cycle lists tickets that wait for each other, from this one round to itself.
	Cycle []string
	// LacksPart is set on a stopped ticket if one of its parts, in another project, could not be read.
	LacksPart bool
	// Told holds the keys of the notes that are posted only once. Each starts with OnceKey.
	Told []string
}

// RedBaseTrailer names, on the commit of kept work, the tip of the base on which a gate was last found red.
const RedBaseTrailer = "Threadsmith-Red-Base"

// OnceKey starts the key of a note that is never repeated.
const OnceKey = "once-"

// Dependency is a ticket that another waits for.
type Dependency struct {
	ID string
	// Stuck says why it will not finish by itself, if so.
	Stuck StuckReason
}

// StuckReason says why a ticket will not finish. It ends a sentence in a note whose key is a digest of its sentences,
// so these words are part of the thread format. Other words would post that note again on every ticket that has it.
type StuckReason string

// The reasons. The last two are for a project that is not related, and do not tell which tickets exist there.
const (
	StuckMissing     StuckReason = "does not exist"
	StuckCancelled   StuckReason = "was cancelled"
	StuckClosed      StuckReason = "was closed with nothing merged"
	StuckInNoProject StuckReason = "is in no project that threadsmith is set up for"
	StuckUndisclosed StuckReason = "does not exist, or will not finish by itself"
)

// OfThread returns the facts that the ticket's own thread gives, without what surrounds it or when it was read.
func (f *Facts) OfThread() Facts {
	own := *f
	own.ReadAt = time.Time{}
	own.BaseTip, own.BaseUntried = "", false
	own.Pull, own.Parts, own.Awaited, own.Cycle = nil, nil, nil, nil
	own.LacksPart = false
	return own
}

// Active reports whether the bridge has, or may soon have, anything to do with the ticket.
func (f *Facts) Active() bool {
	return f.State.Enrolled() || len(f.State.Asks) > 0 || len(f.State.Charges) > 0 || f.Part.Parent != ""
}

// Finished reports whether other tickets need no longer wait for this one.
// A closed ticket that was never enrolled counts, since people did its work.
func (f *Facts) Finished() bool {
	return f.State.Phase == markers.PhaseDone || f.Closed && !f.State.Enrolled()
}

// InReview reports whether what happens on the ticket's pull request can lead to work.
func (f *Facts) InReview() bool {
	mayGoOn := !f.State.Halted() || f.State.BlockedByVerdict()
	return f.Pull.IsOpen() && !f.Closed && mayGoOn && f.State.Phase == markers.PhaseForged
}

// Needs lists the tickets whose progress can change these facts.
func (f *Facts) Needs() []string { return slices.Concat(f.State.WaitsFor(), f.State.Parts, f.Cycle) }

// ApprovedBase is the branch that approved work may go into.
func (f *Facts) ApprovedBase() string { return cmp.Or(f.State.HeldBase, f.DefaultBranch) }

// RoutedTo reports whether the ticket belongs to that project and to no other.
func (f *Facts) RoutedTo(project string) bool { return slices.Equal(f.Routes, []string{project}) }
