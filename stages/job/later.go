package job

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"threadsmith/internal/lists"
	"threadsmith/internal/plaintext"
	"threadsmith/internal/workspace"
	"threadsmith/markers"
	"threadsmith/stages/gates"
	"threadsmith/stages/prompt"
	"threadsmith/stages/ticket"
)

// What people have done or asked for since the plan outranks it. This file finds that, for the reviewer and for repairs.

// Later is the work on a pull request since its plan was built.
type Later struct {
	job *Job
	// commits are all of the pull request's, newest first. The first count of them came after the plan was built.
	commits []workspace.Commit
	count   int
}

// Later reads a pull request's commits, up to a head.
func (j *Job) Later(ctx context.Context, head string) (Later, error) {
	commits, err := j.Project.Mirror.Log(ctx, j.Tools.Checkout.Base.Tip, head)
	return j.laterIn(commits), err
}

func (j *Job) laterIn(commits []workspace.Commit) Later {
	built := slices.IndexFunc(commits, func(commit workspace.Commit) bool {
		isFollowUp := commit.Trailer(RepairTrailer) != "" || commit.Trailer(CommentTrailer) != "" || len(commit.Parents) > 1
		return commit.Trailer(PlanTrailer) != "" && !isFollowUp
	})
	// On someone else's pull request, no commit is later than the work itself.
	later := Later{job: j, commits: commits, count: max(built, 0)}
	if built >= 0 && commits[built].Reworked {
		later.count++
	}
	return later
}

// isPeoples reports whether a person made a commit, or an approver asked for it. A merge brings only what others did.
func (l Later) isPeoples(commit workspace.Commit) bool {
	serves := commit.Trailer(CommentTrailer)
	isAsked := func(remark ticket.Remark) bool { return remark.Comment.ID == serves }
	wasAsked := strings.HasPrefix(serves, ticket.TicketPrefix) || slices.ContainsFunc(l.job.Ticket.Said.Asked, isAsked)
	return len(commit.Parents) == 1 && (commit.Trailer(PlanTrailer) == "" || commit.Reworked || wasAsked)
}

// PeoplesCommits lists those that hold nothing but what a person did or asked for, newest first.
// One of the bridge's that a person has amended is given the original as its parent.
func (l Later) PeoplesCommits(ctx context.Context) []workspace.Commit {
	peoples := lists.Keep(l.commits[:l.count], func(commit workspace.Commit) bool {
		return l.isPeoples(commit) && (commit.Trailer(PlanTrailer) == "" || commit.Trailer(CommentTrailer) != "")
	})
	// Only the newest amended commit can be compared with what was reviewed, which held the older ones too.
	at := slices.IndexFunc(l.commits[:l.count], isAmended)
	if at < 0 {
		return peoples
	}
	amended := l.commits[at]
	if original := l.replaced(ctx, amended.ID); original != "" {
		amended.Parents = []string{original}
		peoples = append(peoples, amended)
	}
	return peoples
}

func isAmended(commit workspace.Commit) bool {
	return commit.Reworked && commit.Trailer(PlanTrailer) != ""
}

// Sections tells an agent of people's commits, and of what approvers have said on the pull request and the ticket.
func (l Later) Sections() []prompt.Section {
	t := l.job.Ticket
	var byHand, asked []string
	for _, commit := range slices.Backward(l.commits[:l.count]) {
		line := markers.ShortCommit(commit.ID) + ": " + plaintext.Clip(plaintext.OneLine(commit.Message), 400)
		if commit.Trailer(CommentTrailer) != "" {
			asked = append(asked, line)
		} else if l.isPeoples(commit) {
			byHand = append(byHand, line)
		}
	}
	var sections []prompt.Section
	add := func(title, from, text string) {
		sections = append(sections, prompt.Section{Title: title, From: from, Text: plaintext.Clip(text, 8<<10), Rank: prompt.Useful})
	}
	const said = "what an approver has said since the plan"
	for _, event := range l.talkSinceApproval() {
		add(said, event.Comment.Author.Login+", on the ticket", markers.ForAgent(event.Text))
	}
	for _, remark := range t.Said.Asked {
		add(said, remark.Comment.Author.Login+", "+remark.Where(), markers.ForAgent(remark.Comment.Body))
	}
	add("commits that were asked for in review: they belong to the work, although the plan lacks them", "", plaintext.Bullets(asked))
	add("commits that people have pushed: they outrank the plan, and git shows each", "", plaintext.Bullets(byHand))
	return sections
}

// talkSinceApproval is what approvers have written on the ticket since then, and an agent has been given before.
func (l Later) talkSinceApproval() []markers.Event {
	t := l.job.Ticket
	if t.State.Approval == nil {
		return nil
	}
	approval := slices.IndexFunc(t.History.Events, func(event markers.Event) bool { return event.Comment.ID == t.State.Approval.Comment })
	return lists.Keep(t.History.Events[approval+1:], func(event markers.Event) bool {
		isUnheard := slices.ContainsFunc(t.State.Talk, func(said markers.Origin) bool { return said.Comment == event.Comment.ID })
		isTalk := event.Comment.Approver && !event.IsReport && !event.Written.Pleasantry && !event.Decides(markers.Approve, markers.Ask)
		return isTalk && !isUnheard && !t.IsRestricted(event.Comment.ID)
	})
}

// Supersede marks the failed acceptance checks that people have overtaken: those that passed before their newest run
// of commits and failed after it, and those that the last review had marked.
func (l Later) Supersede(ctx context.Context, results gates.Results) (gates.Results, error) {
	results.Acceptance = slices.Clone(results.Acceptance)
	mark := func(isSuperseded func(i int) bool) {
		for i, check := range results.Acceptance {
			if check.Result == gates.Failed && isSuperseded(i) {
				results.Acceptance[i].Result = gates.Superseded
			}
		}
	}
	mark(l.wasSuperseded)
	if len(gates.With(gates.Failed, results.Acceptance)) == 0 {
		return results, nil
	}
	before, after := l.aroundNewestRun(ctx)
	if before == "" {
		return results, nil
	}
	then, err := l.job.Tools.Gates.Prove(ctx, before, l.job.Acceptance())
	if err != nil {
		return results, fmt.Errorf("check the work as it was before people changed it: %w", err)
	}
	since, err := l.job.Tools.Gates.Prove(ctx, after, l.job.Acceptance())
	if err != nil {
		return results, err
	}
	mark(func(i int) bool {
		return then.Acceptance[i].Result == gates.Passed && since.Acceptance[i].Result == gates.Failed
	})
	return results, nil
}

func (l Later) wasSuperseded(item int) bool {
	last := l.job.Ticket.State.Pull.Newest()
	return !last.Outdated && slices.Contains(last.Superseded, strconv.Itoa(item+1))
}

// aroundNewestRun returns the commit before people's newest unbroken run of commits, and the last of that run.
// The first is empty if there is none, or what it replaced cannot be had.
func (l Later) aroundNewestRun(ctx context.Context) (before, after string) {
	later := l.commits[:l.count]
	last := slices.IndexFunc(later, l.isPeoples)
	if last < 0 {
		return "", ""
	}
	first := last
	for first+1 < len(later) && l.isPeoples(later[first+1]) {
		first++
	}
	if !isAmended(later[first]) {
		return later[first].Parents[0], later[last].ID
	}
	return l.replaced(ctx, later[last].ID), later[last].ID
}

// replaced returns the reviewed commit that a person has rewritten into another. It is empty unless this machine has it,
// and the base is the same, since a rebase changes nothing on purpose.
func (l Later) replaced(ctx context.Context, rewritten string) string {
	mirror, base := l.job.Project.Mirror, l.job.Tools.Checkout.Base.Tip
	for _, review := range slices.Backward(l.job.Ticket.State.Pull.Reviews) {
		isReviewed := func(commit workspace.Commit) bool { return strings.HasPrefix(commit.ID, review.Commit) }
		if slices.ContainsFunc(l.commits, isReviewed) {
			continue
		}
		reviewed, found := mirror.Expand(ctx, review.Commit)
		if !found {
			return ""
		}
		forkThen, errThen := mirror.MergeBase(ctx, base, reviewed)
		forkNow, errNow := mirror.MergeBase(ctx, base, rewritten)
		if errThen != nil || errNow != nil || forkThen != forkNow {
			return ""
		}
		return reviewed
	}
	return ""
}

// Acceptance is the job's, with the checks that the last review found superseded left unrun.
func (l Later) Acceptance() []gates.Check {
	checks := l.job.Acceptance()
	for i := range checks {
		if l.wasSuperseded(i) {
			checks[i].Skip = true
			checks[i].Result = gates.Superseded
		}
	}
	return checks
}
