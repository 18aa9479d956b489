package tracker

import "context"

// Reviews is the part of a Host that holds CI results and what people say about a pull request.
type Reviews interface {
	// Checks lists the newest result of each CI job on a commit. Jobs that may fail count as passed.
	// A run that was cancelled in favour of another run of the same job is left out.
	Checks(ctx context.Context, commit string) ([]Check, error)
	// CheckLog returns a job's log as plain text, or ErrNotFound where the host keeps none.
	CheckLog(ctx context.Context, check Check) (string, error)
	// Rerun starts a job that has ended once more. It returns ErrUnsupported where the host cannot do that for this check.
	Rerun(ctx context.Context, check Check) error

	// Feedback reads all that was said on a pull request, whole or not at all.
	Feedback(ctx context.Context, id string) (Feedback, error)
	// PostReview posts one review that neither approves nor requests changes.
	// Its body becomes visible last, or together with its remarks.
	PostReview(ctx context.Context, id string, review Review) error
	// Reply answers in a discussion. The zero Discussion is the pull request's own conversation.
	Reply(ctx context.Context, id string, in Discussion, body string) error
	// Resolve marks a discussion as resolved. It returns ErrUnsupported where the host has no API for that.
	Resolve(ctx context.Context, id string, in Discussion) error
	// RequestReview asks an account of this host to review, besides those who were asked before.
	// It returns ErrUnsupported where the host has no such requests.
	RequestReview(ctx context.Context, id string, who Account) error
	// MarkReady takes a pull request out of draft.
	MarkReady(ctx context.Context, id string) error
}

// CheckState is how far a CI job has come.
type CheckState string

// The states of a CI job.
const (
	CheckPending CheckState = "pending"
	CheckPassed  CheckState = "passed"
	CheckFailed  CheckState = "failed"
	// CheckSkipped is a job that did not run, such as one whose condition leaves drafts out.
	CheckSkipped CheckState = "skipped"
	// CheckCancelled is a job that was stopped before it had a result.
	CheckCancelled CheckState = "cancelled"
)

// Check is one CI job, or one commit status.
type Check struct {
	Name    string
	State   CheckState
	URL     string
	Summary string
	// Workflow names the workflow of the host's own Actions that the job belongs to, if any.
	Workflow string
	// Attempt is 1 for a job's first run on the commit and 2 for its first rerun. It is 0 where that is not known.
	Attempt int
	// Job is what CheckLog and Rerun need. Only the adapter knows its form.
	Job string
}

// Review is the bridge's review of one commit.
type Review struct {
	Commit  string
	Body    string
	Remarks []Remark
}

// Remark is a comment on a line that the pull request adds or changes, counted in the commit's own file.
type Remark struct {
	Path string
	Line int
	Body string
}

// Feedback is what was said on a pull request, oldest first. Comment ids are
// unique across it and hold no space. Unsubmitted reviews are left out.
type Feedback struct {
	Discussions []Discussion
	// Requests are the bodies of the reviews that request changes, unless dismissed or followed by their author's approval.
	Requests []Comment
	// Conversation holds the other review bodies and the plain comments.
	Conversation []Comment
	// Reviews finds a review's body by the id in Discussion.Review. Each is also in Requests or Conversation.
	// A review with an empty body is in none of the three.
	Reviews map[string]Comment
}

// AddReview makes a review's body known under the review's id.
func (f *Feedback) AddReview(id string, body Comment) {
	if f.Reviews == nil {
		f.Reviews = map[string]Comment{}
	}
	f.Reviews[id] = body
}

// Discussion is a thread that can be resolved.
type Discussion struct {
	// ID is stable, and is what Reply needs.
	ID string
	// Path is empty for a discussion of the whole change. Line is 0 where it is not known.
	Path     string
	Line     int
	Resolved bool
	// ResolvedBy is zero where the host does not say who resolved it.
	ResolvedBy Account
	Comments   []Comment

	// The rest says where the first remark was made. Each field is zero where the host does not say.

	// Commit is the head that the remark was made on.
	Commit string
	// OldSide is set for a remark on the old side of the diff. Its lines are then counted in the file before the change.
	OldSide bool
	// OriginalLine is the line as it was numbered then. For a range it is the last line, and StartLine is the first.
	OriginalLine int
	StartLine    int
	// Hunk is the part of the diff that the host shows above the remark.
	Hunk string
	// Review is the id of the review that the remark was submitted with.
	Review string
}
