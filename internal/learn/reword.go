package learn

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"threadsmith/internal/agent"
	"threadsmith/internal/lessons"
	"threadsmith/internal/lists"
	"threadsmith/internal/plaintext"
	"threadsmith/stages/guidance"
	"threadsmith/stages/prompt"
)

// maxShown bounds the observations that the agent reads.
const maxShown = 300

// wantsAgent reports whether there is something new for an agent to group or word, and an agent to do it.
func (l *learner) wantsAgent(ctx context.Context, groups []lessons.Group) bool {
	shelf := l.proposal.shelf
	_, loose := shelf.Sort(groups)
	someUnread := slices.ContainsFunc(loose, func(g lessons.Group) bool { return !shelf.Read[g.ID] })
	// What one ticket taught can only come to something together with another ticket, or with a lesson that exists.
	severalTickets := slices.ContainsFunc(loose, func(g lessons.Group) bool { return g.Tickets[0] != loose[0].Tickets[0] })
	mayCombine := someUnread && (severalTickets || len(shelf.Own)+len(shelf.Others) > 0)
	if l.proposal.room() <= 0 || !mayCombine && !slices.ContainsFunc(loose, lessons.Group.Worthy) {
		return false
	}
	err := l.project.Agents.Check(ctx, agent.Learn)
	if err != nil {
		l.project.Log.Info("only equal texts are grouped, since no agent can run", "why", err)
	}
	return err == nil
}

// reword has an agent group and word what belongs to no lesson yet. The groups stand as they are if it fails.
func (l *learner) reword(ctx context.Context, groups []lessons.Group) ([]lessons.Group, error) {
	shelf := l.proposal.shelf
	filed, loose := shelf.Sort(groups)
	shown, others := groupsThatFit(loose, l.project.Config.Limits.Context/3)
	if err := l.index.Sync(ctx); err != nil {
		return nil, err
	}
	log := l.openTranscript("there are new observations")
	defer log.Close()
	answer, err := ask[agent.LearnAnswer](ctx, l, l.prompt(shown), l.project.Config.Limits.TicketUSD, log)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if err != nil {
		l.project.Log.Warn("only equal texts are grouped, since the agent failed", "error", err)
		answer.Lessons = nil
	}
	// After an outage, or on another day, the same observations are worth another try.
	if outage, _ := agent.Outage(err); outage == "" && !errors.Is(err, agent.ErrDay) {
		for _, g := range loose {
			if !shelf.Read[g.ID] {
				l.entry.read = append(l.entry.read, g.ID)
			}
		}
	}
	joined, worded := shelf.Sort(lessons.Reword(shown, answer.Lessons))
	for _, g := range joined {
		l.entry.changes = append(l.entry.changes, lessons.Change{Lesson: lessons.Lesson{ID: g.ID}, Keys: g.Keys})
	}
	return slices.Concat(filed, joined, worded, others), nil
}

func describe(g lessons.Group) string {
	source := "an agent or a bot"
	if g.Corrected {
		source = "a person's correction"
	}
	return fmt.Sprintf("%s (%s; %s; %s)", g.Advice(), source, g.Kind, plaintext.Plural(len(g.Tickets), "ticket"))
}

// groupsThatFit chooses the best attested groups, and then the newest, that fit in room. It keeps their order.
func groupsThatFit(groups []lessons.Group, room int) (shown, others []lessons.Group) {
	ranked := slices.Clone(groups)
	slices.Reverse(ranked)
	slices.SortStableFunc(ranked, func(a, b lessons.Group) int { return len(b.Tickets) - len(a.Tickets) })
	fits := map[string]bool{}
	for _, g := range lists.First(ranked, maxShown) {
		room -= len(describe(g)) + len("000. \n")
		fits[g.ID] = room >= 0
	}
	for _, g := range groups {
		if fits[g.ID] {
			shown = append(shown, g)
		} else {
			others = append(others, g)
		}
	}
	return shown, others
}

func (l *learner) prompt(groups []lessons.Group) prompt.Prompt {
	shelf := l.proposal.shelf
	known := lists.Map(slices.Concat(shelf.Own, shelf.Others), func(lesson lessons.Lesson) string { return lesson.Text })
	slices.Sort(known)
	var numbered []string
	for i, g := range groups {
		numbered = append(numbered, fmt.Sprintf("%d. %s", i, describe(g)))
	}
	briefing := l.checkout.Briefing
	return prompt.Prompt{
		Template: string(agent.Learn), Additions: briefing.Additions, Conventions: briefing.Conventions.For(guidance.Need{}),
	}.With(
		prompt.Section{Title: "the lessons that exist", Text: plaintext.Bullets(slices.Compact(known)), Rank: prompt.Useful},
		prompt.Section{Title: "the observations", Text: strings.Join(numbered, "\n"), Rank: prompt.Essential})
}
