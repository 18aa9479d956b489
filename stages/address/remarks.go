package address

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"threadsmith/internal/agent"
	"threadsmith/internal/plaintext"
	"threadsmith/markers"
	"threadsmith/stages/prompt"
	"threadsmith/stages/ticket"
	"threadsmith/stages/writer"
	"threadsmith/tracker"
)

// This file says what an agent is told of a review comment.

// taskFor lets an approver's request reach beyond the plan, though not into protected paths.
func (a *addresser) taskFor(ctx context.Context, request ticket.Request) writer.Task {
	w := a.writer
	var brief []prompt.Section
	// The reply is public, so the agent of a confidential ticket does not get its plan.
	if !w.Ticket.Confidential() {
		brief = append(append(brief, w.Job.PlanSection()), w.Job.ApprovalNotes()...)
		brief = append(brief, findingsSection(w.Ticket))
	}
	for _, remark := range a.saidWith(request) {
		brief = append(brief, prompt.Section{
			Title: "another remark of the same review, only as context", From: remark.Comment.Author.Login + ", " + remark.Where(),
			Text: plaintext.Clip(markers.ForAgent(remark.Comment.Body), 4<<10), Rank: prompt.Useful,
		})
	}
	brief = append(brief,
		prompt.Section{Title: "where the discussion is", Text: placeOf(request), Rank: prompt.Essential},
		prompt.Section{Title: "the text that it was started on", Text: a.textUnder(ctx, request.Discussion), Rank: prompt.Essential})
	for _, comment := range request.Comments {
		brief = append(brief, prompt.Section{
			Title: "a comment in the discussion", From: comment.Author.Login, Text: markers.ForAgent(comment.Body), Rank: prompt.Useful,
		})
	}
	for i := len(brief) - len(request.Open()); i < len(brief); i++ {
		brief[i].Title = "the comment to deal with"
	}
	brief[len(brief)-1].Rank = prompt.Essential
	bounds := a.botBounds
	if request.ByApprover {
		bounds = w.WidestBounds()
	}
	return writer.Task{
		Job: agent.Address, Parent: a.tip, Brief: brief, Bounds: bounds,
		Keeper: draftKeeper{a, request}, RedBefore: a.redAtStart,
	}
}

// findingsSection lets a comment say no more than "fix the minor finding too".
func findingsSection(t *ticket.Whole) prompt.Section {
	findings := t.History.Event(t.State.Pull.Newest().Source).Findings()
	const title = "the findings of the newest review, only as context"
	return prompt.Section{Title: title, Text: markers.ListFindings(findings, 1000), Rank: prompt.Useful}
}

// saidWith returns the rest of a request's review. Not every host has reviews, so its author's other requests count too.
func (a *addresser) saidWith(request ticket.Request) []ticket.Remark {
	remarks := slices.Clone(request.Review)
	for _, other := range a.requests {
		comment := other.Newest()
		isIt := func(c tracker.Comment) bool { return c.ID == comment.ID }
		isKnown := slices.ContainsFunc(request.Comments, isIt) ||
			slices.ContainsFunc(remarks, func(r ticket.Remark) bool { return isIt(r.Comment) })
		if !isKnown && other.OnTicket == request.OnTicket && comment.Author.ID == request.Newest().Author.ID {
			remarks = append(remarks, ticket.Remark{Comment: comment, In: other.Discussion})
		}
	}
	return remarks
}

// linesOf returns the first and last line that a discussion was started on, as they were numbered then.
func linesOf(d tracker.Discussion) (first, last int) {
	last = cmp.Or(d.OriginalLine, d.Line)
	return min(cmp.Or(d.StartLine, last), last), last
}

func placeOf(request ticket.Request) string {
	d := request.Discussion
	first, last := linesOf(d)
	if last == 0 {
		return request.Where()
	}
	place := fmt.Sprintf("on %s:%d", d.Path, last)
	if first < last {
		place = fmt.Sprintf("on %s:%d-%d", d.Path, first, last)
	}
	if d.OldSide {
		place += ", on the old side of the diff, as it was before the pull request"
	}
	if d.Commit != "" {
		place += ", at commit " + markers.ShortCommit(d.Commit)
	}
	return place + ". The lines may have moved since, so go by their text."
}

// textUnder shows the lines that a discussion was started on, with a few around them, and the hunk that the host showed.
func (a *addresser) textUnder(ctx context.Context, d tracker.Discussion) string {
	const around, longest = 3, 3 << 10
	var shown strings.Builder
	first, last := linesOf(d)
	for i, line := range slices.Collect(strings.Lines(a.fileUnder(ctx, d))) {
		number := i + 1
		if number < first-around || number > last+around {
			continue
		}
		mark := " "
		if number >= first && number <= last {
			mark = ">"
		}
		fmt.Fprintf(&shown, "%s %d: %s\n", mark, number, plaintext.Clip(strings.TrimRight(line, "\r\n"), 300))
	}
	text := plaintext.Clip(shown.String(), longest)
	if d.Hunk != "" {
		// A hunk ends at the line of the remark.
		text += "\nIn the diff:\n" + strings.ToValidUTF8(d.Hunk[max(len(d.Hunk)-longest, 0):], "")
	}
	return text
}

// fileUnder returns the file as the author of a discussion saw it. It is empty if that cannot be had, as after a force-push.
func (a *addresser) fileUnder(ctx context.Context, d tracker.Discussion) string {
	w := a.writer
	commit := cmp.Or(d.Commit, w.Start)
	if _, last := linesOf(d); last == 0 || strings.Trim(commit, "0123456789abcdef") != "" {
		return ""
	}
	var err error
	if d.OldSide {
		commit, err = w.Mirror.MergeBase(ctx, w.Base.Tip, commit)
	}
	if err != nil {
		return ""
	}
	text, _ := w.Mirror.File(ctx, commit, d.Path)
	return text
}
