package stages

import (
	"context"
	"errors"
	"time"

	"threadsmith/internal/agent"
	"threadsmith/internal/sandbox"
	"threadsmith/internal/workspace"
	"threadsmith/markers"
)

// Ledger is what is known of a project's other tickets.
type Ledger interface {
	Outlook() Outlook
	// Tickets are as last seen, and Sync brings them up to date.
	Tickets() []*Facts
	Sync(ctx context.Context) error
	// Record takes facts that were read afresh.
	Record(f *Facts)
}

// Order asks for one ticket to be advanced.
type Order struct {
	// Seen is the ticket as last seen. It is read again before anything is done.
	Seen   *Facts
	Ledger Ledger
	// Only runs that one job, and the notices that are due before it.
	Only Step
	// Begin is called before each step, and ends the turn by returning false.
	Begin func(Step) bool
	// Nudges says that the ticket has changed, so that a running job looks at once.
	Nudges <-chan struct{}
}

// Outcome is what a turn came to.
type Outcome struct {
	Did []Deed
	// Next is where the ticket was left. It is still due if the turn was ended, or went round in a circle.
	Next Action
	// Circled is set when a step was due again although nothing had changed.
	Circled bool
	// Gone is set when the ticket no longer exists.
	Gone bool
	// Refused is set when a gate, rather than a lack of work, stands in the way of the job that was asked for.
	Refused bool
}

// Deed is one report that was posted.
type Deed struct {
	Step   Step   `json:"action"`
	Marker string `json:"marker"`
	Gist   string `json:"gist"`
	// Failed is set for a job that did not come off.
	Failed bool          `json:"failed"`
	Usage  markers.Usage `json:"usage"`
	Took   time.Duration `json:"-"`
}

// maxDeaths is how many runs may die holding a ticket before it is blocked.
const maxDeaths = 3

// turn is one stretch of work on one ticket, under one lease.
type turn struct {
	*Project
	Order
	Outcome
	policy Policy
	lease  *workspace.Lease
	memo   *memo
	ahead  *preparation
	// shown is the state that the ticket's labels and status were last made to show.
	shown markers.Phase
}

// Advance acts on a ticket until it waits on someone, or a job fails. An error
// means that nothing was posted about it, and that a later scan should try again.
func (p *Project) Advance(ctx context.Context, order Order) (Outcome, error) {
	t := &turn{Project: p, Order: order, policy: p.Policy()}
	t.policy.Only = order.Only
	err := t.run(ctx)
	t.ahead.discard()
	t.release(ctx, t.lease)
	return t.Outcome, err
}

// release lets a lease go, also when the bridge is stopping.
func (p *Project) release(ctx context.Context, lease *workspace.Lease) {
	if lease == nil {
		return
	}
	if err := lease.Release(ctx); err != nil {
		p.Log.Warn("a lease was not released, and will expire", "error", err)
	}
}

func (t *turn) run(ctx context.Context) error {
	id := t.Seen.ID
	if !t.decide(t.Seen) {
		return nil
	}
	if t.Next.Step != Relabel {
		t.ahead = t.prepareAhead(ctx, t.Seen, t.Next.Step)
		var err error
		t.lease, err = t.Mirror.Claim(ctx, id, t.Config.Limits.Lease)
		if err != nil {
			return err
		}
		var cancel context.CancelFunc
		ctx, cancel = t.lease.Context(ctx)
		defer cancel()
		t.memo = t.openMemo(id)
	}
	tried := map[string]bool{}
	for {
		c, err := t.reread(ctx, id)
		t.Gone = errors.Is(err, ErrGone)
		if err != nil {
			return err
		}
		if !t.decide(&c.Facts) || t.Next.Step == Relabel || t.lease == nil || t.over() {
			return t.leave(ctx, c)
		}
		attempt := string(t.Next.Step) + " " + c.State.Turn + " " + c.Pull.head()
		t.Circled = tried[attempt]
		if t.Circled {
			return t.leave(ctx, c)
		}
		tried[attempt] = true
		if t.Next.Step.RunsAgent() && t.lease.Abandoned() >= maxDeaths {
			t.Next = keepsDying(t.lease.Abandoned())
		}
		if err := t.perform(ctx, c, t.Next); err != nil {
			return err
		}
	}
}

func (t *turn) reread(ctx context.Context, id string) (*Case, error) {
	c, err := t.Read(ctx, id)
	if err == nil {
		t.Ledger.Record(&c.Facts)
		t.memo.settle(c.State)
	}
	return c, err
}

// decide sets the next action, and reports whether this turn takes it.
func (t *turn) decide(f *Facts) bool {
	t.Next = Decide(f, t.policy, t.Ledger.Outlook())
	t.Refused = t.Only != "" && refuses(f, t.Only, t.Next)
	if !t.Next.Due() || t.Next.Step.RunsAgent() && !t.policy.wants(t.Next.Step) {
		return false
	}
	return t.Begin == nil || t.Begin(t.Next.Step)
}

// over reports whether the last job failed, or was the one asked for.
func (t *turn) over() bool {
	if len(t.Did) == 0 {
		return false
	}
	last := t.Did[len(t.Did)-1]
	return last.Failed || last.Step == t.Only
}

// leave brings the labels up to date.
func (t *turn) leave(ctx context.Context, c *Case) error {
	if len(t.Did) == 0 && t.Next.Step != Relabel {
		return nil
	}
	err := t.show(ctx, c)
	t.Ledger.Record(&c.Facts)
	t.Next = Decide(&c.Facts, t.policy, t.Ledger.Outlook())
	return err
}

func (t *turn) show(ctx context.Context, c *Case) (err error) {
	state := c.State.Name()
	moved := state != t.shown && (state == markers.PhaseApproved || state != t.Seen.State.Name())
	t.shown = state
	c.Labels, err = t.mirror(ctx, &c.Facts, moved)
	return err
}

func (p *Pull) head() string {
	if p == nil {
		return ""
	}
	return p.Head
}

// Outage returns why an error keeps every agent of a project from running, and for how long. It is empty for any other.
func Outage(err error) (reason string, pause time.Duration) {
	if unavailable, ok := errors.AsType[*agent.UnavailableError](err); ok {
		return unavailable.Reason, unavailable.RetryAfter
	}
	if errors.Is(err, sandbox.ErrUnavailable) {
		return err.Error(), time.Minute
	}
	return "", 0
}
