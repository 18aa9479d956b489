// Package read gathers all that is known of a ticket from the tracker, the host and git. It changes nothing.
// A ticket that cannot be read whole gives an error, so nothing is ever decided on a partial read.
//
// reader.go folds a ticket's own thread, with the roles from roles.go and the routes from route.go. unentitled.go finds
// who has tried to move the ticket and may not. Surround then adds what lies outside the thread:
//
//   - the pull request (pull.go), with its checks (ci.go) and the comments (requests.go) and decisions (decisions.go) on it;
//   - the base, for a ticket that waits for a red one (base.go);
//   - the tickets that it waits for (dependencies.go), which may be in other projects (others.go).
//
// lookups.go sees to it that one pass asks a service for each thing only once.
package read

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unique"

	"threadsmith/config"
	"threadsmith/internal/lists"
	"threadsmith/internal/plaintext"
	"threadsmith/markers"
	"threadsmith/stages/decide"
	"threadsmith/stages/project"
	"threadsmith/stages/ticket"
	"threadsmith/tracker"
)

// ErrGone is wrapped by the error for a ticket that does not exist.
var ErrGone = errors.New("there is no such ticket")

// Reader makes one pass over any number of tickets. It remembers roles and dependencies, so each pass needs a new one.
// It is safe for concurrent use.
type Reader struct {
	Identity project.Identity
	// Started is when the pass began. All that the Reader returns, apart from recent roles, is at least that new.
	Started time.Time

	project          *project.Project
	onTicket, onPull *roles
	// others holds the tickets that dependencies are looked up in.
	others *lookups[*ticket.Facts]
	// elsewhere holds the Readers of other projects.
	elsewhere  lookups[*Reader]
	branchTips lookups[map[string]string]
}

// recent is how old a role may be for a reading that is soon followed by one with fresh roles, or that grants nothing.
const recent = 10 * time.Second

// New starts a pass with fresh roles.
func New(ctx context.Context, p *project.Project) (*Reader, error) { return newReader(ctx, p, 0) }

// WithRecentRoles starts a pass that does not ask again about those who were found to be trusted moments ago.
func WithRecentRoles(ctx context.Context, p *project.Project) (*Reader, error) {
	return newReader(ctx, p, recent)
}

func newReader(ctx context.Context, p *project.Project, roleAge time.Duration) (*Reader, error) {
	started := time.Now()
	oldest := started.Add(-roleAge)
	identity, err := p.Identity(ctx)
	if err != nil {
		return nil, err
	}
	r := &Reader{Identity: identity, Started: started, project: p, others: new(lookups[*ticket.Facts])}
	r.onTicket = &roles{people: p.Tracker, self: identity.Self, trust: p.Config.Trust, trusted: &p.OnTracker, oldest: oldest}
	r.onPull = r.onTicket
	if !p.OneService() {
		foreign := !p.SharesAccounts()
		r.onPull = &roles{
			people: p.Host, self: identity.HostSelf, trust: p.Config.Trust, foreign: foreign, trusted: &p.OnHost, oldest: oldest,
		}
	}
	return r, nil
}

// Ticket reads one ticket afresh, with a recent role for everyone on it and all that surrounds it.
func Ticket(ctx context.Context, p *project.Project, id string) (*ticket.Whole, error) {
	r, err := WithRecentRoles(ctx, p)
	if err != nil {
		return nil, err
	}
	whole, err := r.Thread(ctx, id)
	if err != nil {
		return nil, err
	}
	whole.Said, err = r.surround(ctx, &whole.Facts)
	return whole, err
}

// Role is an account's standing on the tracker.
func (r *Reader) Role(ctx context.Context, who tracker.Account) (markers.Role, error) {
	return r.onTicket.of(ctx, who)
}

// RoleOnPull is an account's standing on the host.
func (r *Reader) RoleOnPull(ctx context.Context, who tracker.Account) (markers.Role, error) {
	return r.onPull.of(ctx, who)
}

// Thread reads and folds a ticket with the role of everyone on it, and leaves out what surrounds it.
func (r *Reader) Thread(ctx context.Context, id string) (*ticket.Whole, error) {
	source, err := r.project.Tracker.Ticket(ctx, id)
	if errors.Is(err, tracker.ErrNotFound) {
		return nil, fmt.Errorf("%w (%w)", ErrGone, err)
	}
	if err != nil {
		return nil, err
	}
	// The bridge's own role matters only where a person writes with its account.
	self := r.Identity.Self
	selfSpeaks := markers.Speakers(source.Comments, self, source.HasLabel(r.project.Config.Label))[self.ID]
	return r.fold(ctx, source, func(who tracker.Account) bool { return who.ID != self.ID || selfSpeaks })
}

// Fold folds a ticket that was read already. To save requests, it looks up only the roles that the state depends on,
// so people who merely talk appear as strangers.
func (r *Reader) Fold(ctx context.Context, source tracker.Ticket) (*ticket.Whole, error) {
	speakers := markers.Speakers(source.Comments, r.Identity.Self, source.HasLabel(r.project.Config.Label))
	return r.fold(ctx, source, func(who tracker.Account) bool { return speakers[who.ID] })
}

// Facts is Fold for a caller that keeps only the facts.
func (r *Reader) Facts(ctx context.Context, source tracker.Ticket) (*ticket.Facts, error) {
	whole, err := r.Fold(ctx, source)
	if err != nil {
		return nil, err
	}
	return new(whole.Facts), nil
}

func (r *Reader) fold(ctx context.Context, source tracker.Ticket, matters func(tracker.Account) bool) (*ticket.Whole, error) {
	thread, err := r.withRoles(ctx, source, matters)
	if err != nil {
		return nil, err
	}
	history, err := markers.Fold(thread)
	if err != nil {
		return nil, err
	}
	part, err := r.partOf(ctx, source)
	if err != nil {
		return nil, err
	}
	whole := &ticket.Whole{Source: source, Thread: thread, History: history, Facts: ticket.Facts{
		ID: source.ID, Title: source.Title, URL: source.URL, Closed: source.Closed, Labels: lists.Map(source.Labels, shared),
		State: history.State, ReadAt: r.Started, Part: part, Routes: routes(r.project.Siblings, source, part),
	}}
	whole.DefaultBranch = r.Identity.Repo.DefaultBranch
	whole.LabelTakenOff = !thread.Labelled && hadLabel(&whole.Facts)
	whole.Unentitled = r.unentitled(ctx, whole)
	// Secrets are masked first, since clipping could leave half of one.
	const longestReason = 300
	whole.Reason = plaintext.Clip(r.project.Secrets.Redact(plaintext.Printable(whole.WaitReason())), longestReason)
	for key := range history.Keys {
		if strings.HasPrefix(key, ticket.OnceKey) {
			whole.Told = append(whole.Told, key)
		}
	}
	if whole.State.Plan.Version > 0 {
		whole.Plan = markers.ParsePlan(whole.PlanText())
		whole.Files = lists.Map(whole.Plan.Paths(), shared)
		whole.FilesAreRestricted = whole.PlanIsRestricted() || whole.Confidential() && whole.State.Phase == markers.PhaseDone
		whole.HasChecks = whole.Plan.HasChecks()
		whole.HasParts = len(whole.Plan.Parts) > 0
		whole.Locks = whole.LocksAmong(r.project.Config.Scope.Locks)
	}
	return whole, nil
}

// hadLabel goes by the reports, and before there are any by a state label, which the bridge adds together with the enrol label.
func hadLabel(f *ticket.Facts) bool {
	if f.State.Label == markers.LabelUnseen {
		return slices.ContainsFunc(f.Labels, decide.IsStateLabel)
	}
	return f.State.Label != markers.LabelWanted
}

// shared returns one copy for equal words. Facts are kept by the thousand, and most have the same labels and authors.
func shared(word string) string { return unique.Make(word).Value() }

func (r *Reader) withRoles(ctx context.Context, source tracker.Ticket, matters func(tracker.Account) bool) (markers.Thread, error) {
	thread := markers.Thread{
		Repo:      r.Identity.Repo.URL,
		Self:      r.Identity.Self.Login,
		Labelled:  source.HasLabel(r.project.Config.Label),
		Closed:    source.Closed,
		Audience:  source.Audience,
		Deletions: source.Deletions,
		Yolo:      r.project.Config.Autonomy == config.AutonomyYolo,
		Comments:  make([]markers.Comment, len(source.Comments)),
	}
	for i, comment := range source.Comments {
		comment.Author.Login = shared(comment.Author.Login)
		thread.Comments[i] = markers.Comment{Comment: comment, Role: markers.Role{Self: comment.Author.ID == r.Identity.Self.ID}}
		if !matters(comment.Author) {
			continue
		}
		role, err := r.Role(ctx, comment.Author)
		if err != nil {
			return markers.Thread{}, err
		}
		thread.Comments[i].Role = role
	}
	return thread, nil
}

// partOf believes a part's mark only on a ticket that someone trusted opened.
func (r *Reader) partOf(ctx context.Context, source tracker.Ticket) (ticket.Part, error) {
	part, marked := ticket.PartIn(source.Description)
	if !marked || source.Author.ID == r.Identity.Self.ID {
		return part, nil
	}
	role, err := r.Role(ctx, source.Author)
	if !role.Trusted() {
		return ticket.Part{}, err
	}
	return part, nil
}

// Surround reads what lies outside the thread into the facts: the pull request and the dependencies.
func (r *Reader) Surround(ctx context.Context, f *ticket.Facts) error {
	_, err := r.surround(ctx, f)
	return err
}

func (r *Reader) surround(ctx context.Context, f *ticket.Facts) (said ticket.Said, err error) {
	*f = f.OfThread()
	f.ReadAt = r.Started
	if f.State.Phase == markers.PhaseDone || !f.RoutedTo(r.project.Config.Name) {
		return said, nil
	}
	if f.State.WaitsForBase() && !f.Closed {
		if err := r.addBase(ctx, f); err != nil {
			return said, err
		}
	}
	if f.State.Pull.ID != "" {
		said, err = r.addPull(ctx, f)
		if err != nil {
			return said, err
		}
	}
	// A split ticket that was closed still gets its [METTA] when its parts are done.
	if f.Closed && f.State.Phase != markers.PhaseSplit {
		return said, nil
	}
	if err := r.addParts(ctx, f); err != nil {
		return said, err
	}
	return said, r.addDependencies(ctx, f)
}
