package stages

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"threadsmith/internal/agent"
	"threadsmith/internal/lessons"
	"threadsmith/internal/workspace"
	"threadsmith/markers"
	"threadsmith/stages/prompt"
)

const (
	// learnLog names the transcript of the agent that words lessons.
	learnLog   = "learn"
	learnLease = lockLease + "learn"
	// maxProposed bounds the new lessons in one pull request, so that a person can read them.
	maxProposed = 50
	// maxShown bounds the observations that the agent reads.
	maxShown = 300
)

// Learned is what came of gathering lessons.
type Learned struct {
	// Did is opened, updated or nothing, and Why says why not.
	Did string `json:"did"`
	Why string `json:"why,omitempty"`
	// Pull and Branch are those of the open pull request, if there is one.
	Pull   string `json:"pr"`
	Branch string `json:"branch"`
	// Added holds the new lessons, and Attested counts the old ones that gained tickets.
	Added    []string      `json:"added"`
	Attested int           `json:"attested"`
	Usage    markers.Usage `json:"usage"`
	// Unread says why some tickets are left out, by id.
	Unread map[string]string `json:"-"`
}

// learner is one gathering of lessons.
type learner struct {
	*Project
	Learned
	*proposal
	lease *workspace.Lease
	site  *site
	// entry is what the journal has yet to hear.
	entry journalEntry
}

// Learn proposes what the finished tickets teach, in the one pull request for lessons.
func (p *Project) Learn(ctx context.Context) (Learned, error) {
	l := &learner{Project: p, Learned: Learned{Did: "nothing", Why: "nothing is new", Added: []string{}}}
	err := l.run(ctx)
	if l.proposal != nil {
		l.Pull, l.Branch = l.pull.URL, l.pull.Branch
	}
	if held, ok := errors.AsType[*workspace.HeldError](err); ok {
		l.Why, err = held.Holder.Name+" is gathering them now", nil
	}
	return l.Learned, err
}

func (l *learner) run(ctx context.Context) error {
	reader, err := l.NewReader(ctx)
	if err != nil {
		return err
	}
	// Even a lease is a push, so the first look is without one.
	l.proposal, err = l.readProposal(ctx)
	if err != nil {
		return err
	}
	found, err := reader.harvest(ctx, l.spent)
	l.Unread = found.unread
	if err != nil {
		return err
	}
	groups := lessons.Gather(found.observations)
	for _, doubt := range l.doubts {
		l.Log.Warn("a lesson may not say what was meant", "why", doubt)
	}
	if l.room() <= 0 {
		l.Why = fmt.Sprintf("the pull request holds %d new lessons, and any more wait until it is merged or closed", maxProposed)
	}
	if len(l.unrecorded.commits) == 0 && len(l.shelf.Changes(groups, l.room())) == 0 && !l.wantsAgent(ctx, groups) {
		return nil
	}
	l.lease, err = l.Mirror.Claim(ctx, learnLease, l.Config.Limits.Lease)
	if err != nil {
		return err
	}
	defer l.release(ctx, l.lease)
	ctx, cancel := l.lease.Context(ctx)
	defer cancel()
	l.proposal, err = l.readProposal(ctx)
	if err != nil {
		return err
	}
	l.site, err = l.prepare(ctx, place{})
	if err != nil {
		return err
	}
	defer l.site.close()
	l.entry = l.unrecorded
	if l.wantsAgent(ctx, groups) {
		groups, err = l.reword(ctx, groups)
		if err != nil {
			return err
		}
	}
	if err := l.publish(ctx, l.shelf.Changes(groups, l.room())); err != nil {
		return err
	}
	return l.record(ctx, found.remarked)
}

func (l *learner) room() int { return maxProposed - len(l.added()) }

// wantsAgent reports whether there is something new for an agent to group or word, and an agent to do it.
func (l *learner) wantsAgent(ctx context.Context, groups []lessons.Group) bool {
	_, loose := l.shelf.Sort(groups)
	unread := slices.ContainsFunc(loose, func(g lessons.Group) bool { return !l.shelf.Read[g.ID] })
	// What one ticket taught can only come to something with another, or with a lesson that exists.
	company := len(l.shelf.Own)+len(l.shelf.Others) > 0 || slices.ContainsFunc(loose, func(g lessons.Group) bool { return g.Tickets[0] != loose[0].Tickets[0] })
	if l.room() <= 0 || !slices.ContainsFunc(loose, lessons.Group.Worthy) && (!unread || !company) {
		return false
	}
	err := l.Agents.Check(ctx, agent.Learn)
	if err != nil {
		l.Log.Info("only equal texts are grouped, since no agent can run", "why", err)
	}
	return err == nil
}

// reword has an agent group and word what belongs to no lesson yet. The groups stand as they are if it fails.
func (l *learner) reword(ctx context.Context, groups []lessons.Group) ([]lessons.Group, error) {
	filed, loose := l.shelf.Sort(groups)
	shown, others, list := numbered(loose, l.Config.Limits.Context/3)
	answer, err := l.ask(ctx, list)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if err != nil {
		l.Log.Warn("only equal texts are grouped, since the agent failed", "error", err)
		answer.Lessons = nil
	}
	if outage, _ := Outage(err); outage == "" {
		for _, g := range loose {
			if !l.shelf.Read[g.ID] {
				l.entry.read = append(l.entry.read, g.ID)
			}
		}
	}
	joined, worded := l.shelf.Sort(lessons.Reword(shown, answer.Lessons))
	for _, g := range joined {
		l.entry.changes = append(l.entry.changes, lessons.Change{Lesson: lessons.Lesson{ID: g.ID}, Keys: g.Keys})
	}
	return slices.Concat(filed, joined, worded, others), nil
}

// numbered lists the groups that fit in room: the best attested, then the newest. It keeps their order.
func numbered(groups []lessons.Group, room int) (shown, others []lessons.Group, list string) {
	describe := func(g lessons.Group) string {
		source := "an agent or a bot"
		if g.Corrected {
			source = "a person's correction"
		}
		return fmt.Sprintf("%s (%s; %s; %s)", g.Advice(), source, g.Kind, plural(len(g.Tickets), "ticket"))
	}
	ranked := slices.Clone(groups)
	slices.Reverse(ranked)
	slices.SortStableFunc(ranked, func(a, b lessons.Group) int { return len(b.Tickets) - len(a.Tickets) })
	fits := map[string]bool{}
	for _, g := range ranked[:min(len(ranked), maxShown)] {
		room -= len(describe(g)) + len("000. \n")
		fits[g.ID] = room >= 0
	}
	var lines []string
	for _, g := range groups {
		if fits[g.ID] {
			lines, shown = append(lines, fmt.Sprintf("%d. %s", len(shown), describe(g))), append(shown, g)
		} else {
			others = append(others, g)
		}
	}
	return shown, others, strings.Join(lines, "\n")
}

func (l *learner) ask(ctx context.Context, observations string) (answer agent.LearnAnswer, err error) {
	var known []string
	for _, lesson := range slices.Concat(l.shelf.Own, l.shelf.Others) {
		known = append(known, lesson.Text)
	}
	known = slices.Compact(slices.Sorted(slices.Values(known)))
	text, _, err := prompt.Prompt{Template: string(agent.Learn), Additions: l.site.additions, Sections: l.site.instructions}.With(
		prompt.Section{Title: "the lessons that exist", Text: bulleted(known), Rank: prompt.Useful},
		prompt.Section{Title: "the observations", Text: observations, Rank: prompt.Essential},
	).Render(l.Config.Limits.Context)
	if err != nil {
		return answer, err
	}
	transcript := l.openTranscript(learnLog, Action{Step: learnLog, Why: "there are new observations"})
	defer transcript.close()
	limits := l.Config.Limits
	ctx, cancel := context.WithTimeoutCause(ctx, limits.JobTimeout, errTimeout)
	defer cancel()
	l.announce(agent.Learn)
	answer, l.Usage, err = agent.Ask[agent.LearnAnswer](ctx, l.Agents, agent.Request{
		Job: agent.Learn, Workspace: l.site.Sandbox(false), Prompt: text, Transcript: transcript, Budget: agent.Budget{USD: limits.TicketUSD, Tokens: limits.TicketTokens},
	})
	return answer, err
}
