package tracker

import (
	"context"
	"net/url"
	"time"
)

// Host is one repository and its pull requests. Its methods are safe for
// concurrent use, and none of them repeats a write.
type Host interface {
	People
	// Repo reads the repository afresh.
	Repo(ctx context.Context) (Repo, error)
	// Credential is what git logs in with. It may expire, so ask before each use.
	Credential(ctx context.Context) (Credential, error)
	// NoReplyAddress is the email address by which the host credits a commit to an account. It is empty if there is none.
	NoReplyAddress(ctx context.Context, who Account, in Repo) (string, error)

	// Pull reads a pull request afresh.
	Pull(ctx context.Context, id string) (Pull, error)
	// FindPull returns the open pull request from a branch of this repository, or ErrNotFound.
	FindPull(ctx context.Context, branch string) (Pull, error)
	// PullChanges lists the pull requests that may have been pushed to, commented
	// on, reviewed, closed, reopened or merged since the call that returned cursor.
	PullChanges(ctx context.Context, cursor string) (PullChanges, error)

	// OpenPull opens a pull request, as a draft where the host has drafts.
	OpenPull(ctx context.Context, proposal Proposal) (Pull, error)
	// DescribePull replaces a pull request's description.
	DescribePull(ctx context.Context, id, body string) error
	// RetitlePull replaces a pull request's title. A draft stays one.
	RetitlePull(ctx context.Context, id, title string) error
	// ClosePull closes a pull request without merging it.
	ClosePull(ctx context.Context, id string) error
}

// PullReactor is a Host whose comments take reactions.
type PullReactor interface {
	// ReactOnPull puts the "eyes" reaction on any comment of a pull request's Feedback, as Reactor does on a ticket.
	// It does nothing where that kind of comment takes no reactions.
	ReactOnPull(ctx context.Context, pull, comment string) error
}

// Repo says where a repository is.
type Repo struct {
	// URL is its page. The URLs of its pull requests start with it.
	URL string
	// CloneURL holds no credential.
	CloneURL      string
	DefaultBranch string
	// Visibility says who can read the code, and TicketVisibility who can read the tickets that are kept beside it.
	Visibility, TicketVisibility Visibility
	// ActionsOff says that the host is known to run none of its workflows.
	ActionsOff bool
}

// Visibility says who can read something. It is empty where the service does not tell.
type Visibility string

// The visibilities.
const (
	// Private is for members.
	Private Visibility = "private"
	// Internal is for anyone with an account on the server.
	Internal Visibility = "internal"
	// Public is for anyone who can reach the server.
	Public Visibility = "public"
)

// Hostname is that of the server, as people's browsers know it. It is empty for a repository in a folder.
func (r Repo) Hostname() string {
	page, err := url.Parse(r.URL)
	if err != nil {
		return ""
	}
	return page.Hostname()
}

// Credential is a git login over HTTP. The zero value is no login.
type Credential struct {
	User   string
	Secret string
}

// Proposal is a pull request to be opened.
type Proposal struct {
	Title  string
	Body   string
	Branch string
	Base   string
}

// PullState is as the host reports it, so a squash counts as a merge.
type PullState string

// The states of a pull request.
const (
	PullOpen   PullState = "open"
	PullMerged PullState = "merged"
	PullClosed PullState = "closed"
)

// Pull is a pull request or merge request.
type Pull struct {
	// ID is the number that ends its URL.
	ID  string
	URL string
	// Title is without the prefix that marks a draft.
	Title  string
	Author Account
	State  PullState
	Draft  bool
	Body   string
	Base   string
	// Branch is empty when the commits live in a fork.
	Branch string
	// Head is the newest commit, and HeadRef a ref of this repository that leads to it.
	Head    string
	HeadRef string
	// Conflicted is set when the host knows that the branch conflicts with its base.
	Conflicted bool
	// BaseTip is the base's newest commit. It is set only by a host that cannot tell whether the
	// branch conflicts with it, and the caller then has to find out with git.
	BaseTip string
	// Updated is no earlier than the newest push. It is zero where the host has no CI to wait for.
	Updated time.Time
	// Closed is when it was last closed, which tells one closing from the next. It is zero where the host keeps no such time.
	Closed time.Time
}

// PullChanges is one step of a host's change feed.
type PullChanges struct {
	IDs []string
	// All says that any pull request may have changed, as with an empty cursor.
	All bool
	// BaseMoved says that a base has gained commits, where the host can tell at no cost.
	BaseMoved bool
	// Cursor is for the next call. Only the adapter knows its form.
	Cursor string
}
