package web

import (
	"cmp"
	"net/url"
	"slices"
	"time"

	"threadsmith/markers"
	"threadsmith/scanner"
	"threadsmith/stages/decide"
	"threadsmith/stages/ticket"
)

// closed is shown for a ticket that was closed before it was done, and unread for one with no state to show.
const (
	closed markers.Phase = "closed"
	unread markers.Phase = "unread"
)

// states orders the list as a ticket meets them.
func states() []markers.Phase {
	return slices.Concat([]markers.Phase{unread}, markers.Phases(), []markers.Phase{closed})
}

// card is what a list needs of a ticket. It embeds the facts so that templates can name their fields directly.
type card struct {
	*ticket.Facts
	Project string
	Name    markers.Phase
	// Step is what is running, or else what comes next. Since is zero unless it is running.
	Step       decide.Step
	Since      time.Time
	On         decide.Party
	Why, Error string
	Elsewhere  bool
	Unread     bool
	// Moved is the time of the newest report that the state remembers.
	Moved time.Time

	// named is set if a word of the filter is the ticket's name.
	named bool
}

func newCard(project string, row scanner.Row) card {
	c := card{
		Facts:     row.Facts,
		Project:   project,
		Name:      row.Facts.State.Name(),
		Step:      cmp.Or(row.Running, row.Next.Step),
		Since:     row.Since,
		On:        row.Next.On,
		Why:       row.Next.Why,
		Elsewhere: row.Elsewhere,
		Unread:    row.Unread,
		Moved:     lastMoved(&row.Facts.State),
	}
	if c.Name == "" {
		c.Name = unread
	} else if c.Closed && c.Name != markers.PhaseDone {
		c.Name = closed
	}
	if row.Next.Due() {
		c.Error = row.Error
	}
	return c
}

func lastMoved(state *markers.State) time.Time {
	moved := slices.MaxFunc([]time.Time{state.Plan.At, state.Setback.At, state.Pull.Forged.At, state.Finished}, time.Time.Compare)
	for _, charge := range state.Charges {
		if charge.At.After(moved) {
			moved = charge.At
		}
	}
	return moved
}

// Waiting reports whether it waits on whoever reads the board.
func (c card) Waiting() bool { return c.On == decide.OnPerson || c.On == decide.OnOperator }

func (c card) Running() bool { return !c.Since.IsZero() && c.Step.RunsAgent() }

func (c card) Page() string {
	return "/tickets/" + url.PathEscape(c.Project) + "/" + url.PathEscape(c.ID)
}

func (c card) Heading() string { return cmp.Or(c.Title, "Ticket "+c.ID) }

// Status is the few words that are shown before the reason. It is empty for a ticket at rest.
func (c card) Status() string {
	switch {
	case c.Running():
		return "Running " + string(c.Step)
	case c.On == decide.OnPerson:
		return "Waiting on you"
	case c.On == decide.OnOperator:
		return "Waiting on the operator"
	case c.Step == decide.Wait:
		return "Held"
	case c.Step == decide.Rest:
		return ""
	case c.Elsewhere:
		return "With another process"
	case !c.Step.RunsAgent():
		return "Being updated"
	}
	return "Queued to " + string(c.Step)
}

// Verdict is that on the pull request's newest commit, if it has one.
func (c card) Verdict() markers.Verdict {
	reviews := c.State.Pull.Reviews
	if c.Pull != nil {
		review, _ := c.State.Pull.ReviewOf(c.Pull.Head)
		return review.Verdict
	}
	if len(reviews) > 0 {
		return reviews[len(reviews)-1].Verdict
	}
	return ""
}

// button says what a person should do next. It leads to the place for that on the tracker or the host,
// and where there is none to a Section of the ticket's page.
type button struct{ Label, URL, Section string }

func (c card) Button() button {
	const commands = "#commands"
	switch {
	case c.On == decide.OnOperator:
		return button{"See command", "", commands}
	case c.On != decide.OnPerson:
	case c.Name == markers.PhasePlanned:
		return button{"Review plan", cmp.Or(c.State.Plan.URL, c.URL), commands}
	case c.Name == markers.PhaseAsking:
		return button{"See question", c.URL, commands}
	case c.Name == markers.PhaseBlocked:
		return button{"See why", c.URL, commands}
	case c.Name == markers.PhaseForged && c.Pull.IsOpen():
		return button{"Review PR", c.Pull.URL, "#pull"}
	}
	return button{"Open ticket", c.URL, commands}
}

// namedFirst puts the tickets that the filter names exactly before all others.
func namedFirst(a, b *card) int {
	switch {
	case a.named == b.named:
		return 0
	case a.named:
		return -1
	}
	return 1
}

func byName(a, b *card) int {
	return cmp.Or(cmp.Compare(a.Project, b.Project), markers.CompareIDs(a.ID, b.ID))
}

// byNeed puts first what is urgent, then what only the operator can mend, then what has waited
// longest. What somebody chose to pause comes last.
func byNeed(a, b *card) int {
	rank := func(c *card) int {
		switch {
		case c.State.Urgent && !c.State.Paused:
			return 0
		case c.On == decide.OnOperator:
			return 1
		case !c.State.Paused:
			return 2
		}
		return 3
	}
	if order := cmp.Or(namedFirst(a, b), rank(a)-rank(b), a.Moved.Compare(b.Moved)); order != 0 {
		return order
	}
	return byName(a, b)
}

func byRecency(a, b *card) int {
	if order := b.Moved.Compare(a.Moved); order != 0 {
		return order
	}
	return byName(b, a)
}
