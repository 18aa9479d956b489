package stages

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"threadsmith/markers"
	"threadsmith/tracker"
)

// ErrGone is wrapped by the error for a ticket that does not exist.
var ErrGone = errors.New("there is no such ticket")

// Reader gathers facts. It remembers roles and dependencies, so make a new one for each pass.
// It is safe for concurrent use.
type Reader struct {
	*Project
	Identity
	Started          time.Time
	onTicket, onPull *roles

	mu sync.Mutex
	// others holds the tickets that dependencies are looked up in.
	others map[string]func() (*Facts, error)
}

// NewReader starts a pass.
func (p *Project) NewReader(ctx context.Context) (*Reader, error) {
	started := time.Now()
	identity, err := p.Identity(ctx)
	if err != nil {
		return nil, err
	}
	r := &Reader{Project: p, Identity: identity, Started: started, others: map[string]func() (*Facts, error){}}
	r.onTicket = &roles{people: p.Tracker, self: identity.Self, trust: p.Config.Trust}
	r.onPull = r.onTicket
	if t, h := p.Config.Tracker, p.Config.Host; !p.oneService() {
		r.onPull = &roles{people: p.Host, self: identity.HostSelf, trust: p.Config.Trust, foreign: t.Kind != h.Kind || t.URL != h.URL}
	}
	return r, nil
}

// Read reads a ticket afresh, with the role of everyone on it.
func (p *Project) Read(ctx context.Context, id string) (*Case, error) {
	r, err := p.NewReader(ctx)
	if err != nil {
		return nil, err
	}
	c, err := r.thread(ctx, id)
	if err != nil {
		return nil, err
	}
	return c, r.Surround(ctx, &c.Facts)
}

// Role is an account's standing on the tracker.
func (r *Reader) Role(ctx context.Context, who tracker.Account) (markers.Role, error) {
	return r.onTicket.of(ctx, who)
}

// thread reads and folds a ticket, and leaves out what surrounds it.
func (r *Reader) thread(ctx context.Context, id string) (*Case, error) {
	ticket, err := r.Tracker.Ticket(ctx, id)
	if errors.Is(err, tracker.ErrNotFound) {
		return nil, fmt.Errorf("%w: %w", ErrGone, err)
	}
	if err != nil {
		return nil, err
	}
	return r.fold(ctx, ticket, nil)
}

// Fold gives the slim facts of a ticket's own thread. It looks up only the roles that they depend on.
func (r *Reader) Fold(ctx context.Context, ticket tracker.Ticket) (*Facts, error) {
	speakers := map[string]bool{}
	if len(ticket.Comments) <= markers.MaxComments {
		speakers = markers.Speakers(ticket.Comments, r.Self)
	}
	c, err := r.fold(ctx, ticket, speakers)
	if err != nil {
		return nil, err
	}
	return c.Slim(), nil
}

// fold looks up everyone when speakers is nil.
func (r *Reader) fold(ctx context.Context, ticket tracker.Ticket, speakers map[string]bool) (c *Case, err error) {
	c = &Case{Ticket: ticket, Thread: markers.Thread{
		Repo: r.Repo.URL, Labelled: ticket.HasLabel(r.Config.Label), Yolo: r.Config.Autonomy == yolo,
		Comments: make([]markers.Comment, len(ticket.Comments)),
	}}
	for i, comment := range ticket.Comments {
		role := markers.Role{Self: comment.Author.ID == r.Self.ID}
		if speakers == nil || speakers[comment.Author.ID] {
			role, err = r.Role(ctx, comment.Author)
			if err != nil {
				return nil, err
			}
		}
		c.Thread.Comments[i] = markers.Comment{Comment: comment, Role: role}
	}
	c.Facts = Facts{ID: ticket.ID, Title: ticket.Title, URL: ticket.URL, Closed: ticket.Closed, Labels: ticket.Labels, Read: r.Started}
	c.State, err = markers.Fold(c.Thread)
	if err != nil {
		return nil, err
	}
	c.Part, err = r.partOf(ctx, ticket)
	if err != nil {
		return nil, err
	}
	c.Routes = routes(r.Siblings, ticket, c.Part)
	for key := range c.State.Keys {
		if strings.HasPrefix(key, onceKey) {
			c.Told = append(c.Told, key)
		}
	}
	if c.State.Plan.Version > 0 {
		c.Plan = markers.ParsePlan(c.State.Plan.Text)
		c.Files, c.HasParts = paths(c.Plan), len(c.Plan.Parts) > 0
		c.Locks = locksOf(&c.Facts, r.Config.Scope.Locks)
	}
	return c, nil
}

func paths(plan markers.Plan) []string {
	var all []string
	for _, file := range plan.Files {
		all = append(all, file.Path)
	}
	return all
}

// Surround reads what lies outside the thread: the pull request and the dependencies.
func (r *Reader) Surround(ctx context.Context, f *Facts) error {
	f.Read, f.Pull, f.Awaited, f.Cycle = r.Started, nil, nil, nil
	if f.State.Phase == markers.PhaseDone || !slices.Equal(f.Routes, []string{r.Config.Name}) {
		return nil
	}
	if f.State.Pull.ID != "" {
		if err := r.readPull(ctx, f); err != nil {
			return err
		}
	}
	if f.Closed && f.State.Phase != markers.PhaseSplit {
		return nil
	}
	return r.dependencies(ctx, f)
}
