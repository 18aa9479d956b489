package stages

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"threadsmith/internal/agent"
	"threadsmith/internal/plaintext"
	"threadsmith/internal/workspace"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/prompt"
	"threadsmith/tracker"
)

// repair is one round on a pull request that is held or conflicts. It only ever adds a commit.
func repair(ctx context.Context, j *job) (report markers.Report, err error) {
	if err := j.mayBuild(); err != nil {
		return report, err
	}
	head := j.site.start
	held, _ := j.State.Pull.ReviewOf(head)
	j.unlanded = append([]string{"a repair, since " + j.action.Why}, openPoints(held)...)
	kept, err := j.kept(ctx, head)
	if err != nil {
		return report, err
	}
	var (
		commit string
		made   piece
	)
	if len(kept) == 1 && continues(kept, head) && kept[0].Trailer(repairTrailer) == head && kept[0].Trailer(planTrailer) == j.stamp() {
		err = j.remake(ctx, kept)
		commit, made.summary = kept[0].ID, summaryOf(kept[0])
	} else {
		commit, made, err = j.mend(ctx, held)
	}
	if err != nil {
		return report, err
	}
	gist, rest := markdown.Lead(made.summary)
	return markers.Report{
		Marker:   markers.Marker{Kind: markers.Note},
		Gist:     md("Repaired in commit %s. %s", markdown.Code(short(commit)), gist),
		Passages: []markers.Passage{{Title: "Details", Text: rest}, made.taught()},
		Next:     "nothing yet; a new review follows.",
		Record:   markers.Record{Commit: short(commit)},
	}, j.push(ctx, commit, j.Pull.Branch, head)
}

func (j *job) mend(ctx context.Context, held markers.Reviewed) (commit string, made piece, err error) {
	if err := j.Agents.Check(ctx, agent.Repair); err != nil {
		return "", made, err
	}
	head := j.site.start
	commits, err := j.Mirror.Log(ctx, j.site.baseTip, head)
	if err != nil {
		return "", made, err
	}
	t := task{job: agent.Repair, parent: head, orders: append(j.orders(), j.handoffSection(), requested(commits)), items: j.items()}
	t.bounds, err = j.pullBounds(ctx)
	if err != nil {
		return "", made, err
	}
	var trouble []prompt.Section
	if held.Verdict == markers.Hold {
		trouble, err = j.heldAgainst(ctx, held)
		if err != nil {
			return "", made, err
		}
	}
	start, parents, subject := head, []string{head}, "Repair what the review found"
	if j.Pull.Conflicted {
		start, err = j.mergeBase(ctx, &t)
		if err != nil {
			return "", made, err
		}
	}
	if t.merging {
		parents, subject = append(parents, j.site.baseTip), "Merge "+j.site.base+" into "+j.Pull.Branch
		trouble = append(trouble, prompt.Section{Title: "files in conflict: the base was merged in, so keep the intent of both sides and remove the markers", Text: bulleted(t.conflicts), Rank: prompt.Essential})
	} else if len(trouble) == 0 {
		return "", made, &staleError{"the conflict is gone"}
	}
	setup, err := j.bench.lay(ctx, start)
	if err != nil {
		return "", made, err
	}
	t.prompt = j.newPrompt("repair").With(t.orders...).With(trouble...).With(troubles(red([]Proof{setup}))...)
	made, err = j.craft(ctx, t)
	if err != nil {
		return "", made, err
	}
	if made.tree == "" {
		return "", made, noChange(made)
	}
	commit, err = j.commit(ctx, made, subject, parents, workspace.Trailer{Key: planTrailer, Value: j.stamp()}, workspace.Trailer{Key: repairTrailer, Value: head})
	return commit, made, err
}

// mergeBase merges the base in, unless the branch has it, and returns the tree to start from.
func (j *job) mergeBase(ctx context.Context, t *task) (string, error) {
	head := j.site.start
	fork, err := j.Mirror.MergeBase(ctx, j.site.baseTip, head)
	if err != nil || fork == j.site.baseTip {
		return head, err
	}
	j.bench.pristine, t.merging = "", true
	t.conflicts, err = j.site.Merge(ctx, head, j.site.baseTip)
	if err != nil {
		return "", err
	}
	// A protected file that conflicts is for a person, unless the plan names it.
	for _, name := range t.conflicts {
		if !j.anywhere().Allows(name) {
			return "", blocked(md("The branch conflicts with %s in %s, which is protected.", markdown.Code(j.site.base), markdown.Code(name)), "merge the base in by hand, then "+thenResume)
		}
	}
	return j.site.Snapshot(ctx)
}

// heldAgainst gathers the findings, and the logs of the checks and CI jobs that fail.
func (j *job) heldAgainst(ctx context.Context, held markers.Reviewed) ([]prompt.Section, error) {
	points := bulleted(openPoints(held))
	if points == "" {
		points = plaintext.Clip(visible(held.Text), 16<<10)
	}
	sections := []prompt.Section{{Title: "what the review holds against it", Text: points, Rank: prompt.Essential}}
	if strings.Contains(points, redMark) && held.Held > 0 {
		evidence, err := j.evidenceOn(ctx, j.site.start, j.items())
		if err != nil {
			return nil, err
		}
		sections = append(sections, troubles(evidence.red())...)
	}
	failing := j.Pull.checksIn(tracker.CheckFailed)
	for _, check := range failing[:min(len(failing), 5)] {
		log, err := j.Host.CheckLog(ctx, check)
		if err != nil && !errors.Is(err, tracker.ErrNotFound) {
			return nil, fmt.Errorf("read the log of %s: %w", check.Name, err)
		}
		sections = append(sections, prompt.Section{Title: "a CI job that fails", From: check.Name, Text: check.Summary + "\n" + relevant(log), Rank: prompt.Useful})
	}
	return sections, nil
}
