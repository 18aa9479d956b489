package forge

import (
	"context"
	"errors"
	"fmt"

	"threadsmith/internal/agent"
	"threadsmith/internal/lists"
	"threadsmith/internal/plaintext"
	"threadsmith/internal/workspace"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/evidence"
	"threadsmith/stages/gates"
	"threadsmith/stages/job"
	"threadsmith/stages/prompt"
	"threadsmith/stages/setback"
	"threadsmith/tracker"
)

// newReviewFollows ends the report of a commit on an open pull request.
const newReviewFollows = "nothing yet; a new review follows."

// Repair is one round on a pull request that is held or conflicts. It only ever adds a commit.
func Repair(ctx context.Context, j *job.Job) (report markers.Report, err error) {
	w := newWriter(j)
	if err := w.mayWrite(); err != nil {
		return report, err
	}
	review, _ := j.Ticket.State.Pull.ReviewOf(w.start)
	j.Unlanded = append([]string{"a repair, since " + j.Action.Why}, review.Open...)
	commit, made, err := w.repair(ctx, review)
	if err != nil {
		return orOtherReport(report, err)
	}
	gist, rest := markdown.Lead(made.summary)
	return markers.Report{
		Marker:   markers.Marker{Kind: markers.Note},
		Gist:     markdown.Sprintf("Repaired in commit %s. %s", markdown.Code(markers.ShortCommit(commit)), gist),
		Body:     made.leftOutRemark(),
		Passages: []markers.Passage{{Title: "Details", Text: rest}, markers.LessonsPassage(made.lessons)},
		Next:     newReviewFollows,
		Record:   markers.Record{Commit: markers.ShortCommit(commit), Repaired: true},
	}, j.Push(ctx, commit, j.Ticket.Pull.Branch, w.start)
}

func (w *writer) repair(ctx context.Context, review markers.Reviewed) (commit string, made change, err error) {
	if err := w.job.Project.Agents.Check(ctx, agent.Repair); err != nil {
		return "", made, err
	}
	t, err := w.repairTask(ctx, review)
	if err != nil {
		return "", made, err
	}
	t.keeps = true
	t.earlier, err = w.findEarlier(ctx, t, nil)
	if err != nil {
		return "", made, err
	}
	made, err = w.write(ctx, t)
	if err != nil {
		return "", made, err
	}
	if made.tree == "" {
		return "", made, nothingToRepair(made)
	}
	subject := "Repair what the review found"
	if t.merging {
		subject = "Merge " + w.base.Branch + " into " + w.ticket.Pull.Branch
	}
	commit, err = w.commit(ctx, made, subject, w.parents(t), workspace.Trailer{Key: job.RepairTrailer, Value: w.start})
	return commit, made, err
}

// repairTask gathers all that is wrong, and leaves in the checkout what the agent starts from.
func (w *writer) repairTask(ctx context.Context, review markers.Reviewed) (task, error) {
	t := task{job: agent.Repair, parent: w.start, acceptance: w.job.Acceptance()}
	commits, err := w.mirror.Log(ctx, w.base.Tip, w.start)
	if err != nil {
		return t, err
	}
	t.brief = append(w.job.Approved(), w.handoffSection(), job.RequestedSection(commits))
	t.bounds, err = w.pullBounds(ctx)
	if err != nil {
		return t, err
	}
	if review.Verdict == markers.Hold {
		t.trouble, err = w.reasonsToHold(ctx, review)
		if err != nil {
			return t, err
		}
	}
	tree := w.start
	if w.ticket.Pull.Conflicted {
		tree, err = w.mergeBaseIn(ctx, &t)
		if err != nil {
			return t, err
		}
	}
	if len(t.trouble) == 0 {
		return t, setback.Stale("the conflict is gone")
	}
	setup, err := w.gates.Prepare(ctx, tree)
	if setup.Result == gates.Failed {
		t.trouble = append(t.trouble, evidence.Sections(setup)...)
	}
	return t, err
}

// mergeBaseIn merges the base in, unless the branch has it already, and returns the tree to start from.
func (w *writer) mergeBaseIn(ctx context.Context, t *task) (tree string, err error) {
	fork, err := w.mirror.MergeBase(ctx, w.base.Tip, w.start)
	if err != nil || fork == w.base.Tip {
		return w.start, err
	}
	w.gates.Touch()
	t.merging = true
	t.conflicts, err = w.tools.Checkout.Files.Merge(ctx, w.start, w.base.Tip)
	if err != nil {
		return "", err
	}
	// A protected file that conflicts is for a person, unless the plan names it.
	for _, name := range t.conflicts {
		if !w.widestBounds().Allows(name) {
			const form = "The branch conflicts with %s in %s, which is protected."
			gist := markdown.Sprintf(form, markdown.Code(w.base.Branch), markdown.Code(name))
			return "", setback.Blocked(gist, "merge the base in by hand, then "+markers.ThenResume)
		}
	}
	const title = "files in conflict: the base was merged in, so keep the intent of both sides and remove the markers"
	t.trouble = append(t.trouble, prompt.Section{Title: title, Text: plaintext.Bullets(t.conflicts), Rank: prompt.Essential})
	return w.tools.Checkout.Files.Snapshot(ctx)
}

// reasonsToHold gathers a review's findings, and the logs of the checks and CI jobs that fail.
func (w *writer) reasonsToHold(ctx context.Context, review markers.Reviewed) ([]prompt.Section, error) {
	const mostCIJobs = 5
	event := w.ticket.History.Event(review.Source)
	points := plaintext.Bullets(review.Open)
	if points == "" {
		points = plaintext.Clip(markers.ForAgent(event.Text), 16<<10)
	}
	sections := []prompt.Section{{Title: "what the review holds against it", Text: points, Rank: prompt.Essential}}
	if len(event.FailedChecks()) > 0 && review.Held > 0 {
		results, err := w.tools.ResultsOn(ctx, w.start, w.job.Acceptance())
		if err != nil {
			return nil, err
		}
		sections = append(sections, evidence.Sections(results.Failures()...)...)
	}
	for _, check := range lists.First(w.ticket.Pull.OwnFailures(), mostCIJobs) {
		log, err := w.job.Project.Host.CheckLog(ctx, check)
		if err != nil && !errors.Is(err, tracker.ErrNotFound) {
			return nil, fmt.Errorf("read the log of %s: %w", check.Name, err)
		}
		text := check.Summary + "\n" + plaintext.LogExcerpt(log)
		sections = append(sections, prompt.Section{Title: "a CI job that fails", From: check.Name, Text: text, Rank: prompt.Useful})
	}
	return sections, nil
}
