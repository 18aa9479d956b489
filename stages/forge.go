package stages

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gosimple/slug"

	"threadsmith/internal/agent"
	"threadsmith/internal/plaintext"
	"threadsmith/internal/workspace"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/tracker"
)

// forger builds one approved plan.
type forger struct {
	*job
	branch string
	// tip is the branch's commit on the host, or empty if it is new.
	tip string
	// pull is the open pull request from the branch, if any.
	pull tracker.Pull
	// head is the finished work, and parent what it was built on.
	head, parent string
	made         piece
}

// forge goes commit, push, pull request, marker. Each step adopts what an interrupted run left.
func forge(ctx context.Context, j *job) (report markers.Report, err error) {
	f := &forger{job: j}
	if err := j.mayBuild(); err != nil {
		return report, err
	}
	if err := f.findBranch(ctx); err != nil {
		return report, err
	}
	adopted, err := f.adopt(ctx)
	if err == nil && !adopted {
		var faults []string
		faults, err = f.outdated(ctx)
		if len(faults) > 0 {
			return question(fmt.Sprintf("Plan v%d does not fit the code as it is now, so nothing was built. Shall I plan again?\n\n%s", j.State.Plan.Version, bulleted(faults))), nil
		}
		if err == nil {
			err = f.build(ctx)
		}
	}
	if err != nil {
		return report, err
	}
	changes, err := j.Mirror.Changes(ctx, f.parent, f.head)
	if err != nil {
		return report, err
	}
	if err := j.push(ctx, f.head, f.branch, f.tip); err != nil {
		return report, err
	}
	if err := f.propose(ctx, changes); err != nil {
		return report, err
	}
	return f.report(changes), nil
}

func branchPrefix(id string) string { return "threadsmith/" + id + "-" }

// findBranch goes by the ticket's part of the name, so that a new title loses nothing.
func (f *forger) findBranch(ctx context.Context) error {
	if open := f.Pull; open.IsOpen() && open.Branch != "" {
		if open.Base != f.site.base {
			return blocked(md("The open pull request goes into %s, but the approved base is %s.", markdown.Code(open.Base), markdown.Code(f.site.base)), "change its base or close it, then "+thenResume)
		}
		f.branch, f.tip, f.pull = open.Branch, open.Head, open.Pull
		f.unlanded = []string{fmt.Sprintf("the work on plan v%d", f.State.Plan.Version)}
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(f.site.branches)) {
		pull, err := f.Host.FindPull(ctx, name)
		if err != nil && !errors.Is(err, tracker.ErrNotFound) {
			return err
		}
		stamped, logErr := f.stamped(ctx, f.site.branches[name])
		if logErr != nil {
			return logErr
		}
		if stamped != nil || err == nil && pull.Base == f.site.base {
			f.branch, f.tip, f.pull = name, f.site.branches[name], pull
			return nil
		}
	}
	name := strings.Trim(plaintext.Clip(slug.Make(f.Title), 40), "-_…")
	if name == "" || f.discreet() {
		name = "work"
	}
	f.branch = branchPrefix(f.ID) + name
	for n := 2; f.site.branches[f.branch] != ""; n++ {
		f.branch = fmt.Sprintf("%s%s-%d", branchPrefix(f.ID), name, n)
	}
	return nil
}

// stamped returns the commit below tip that serves this very forge, if there is one.
func (f *forger) stamped(ctx context.Context, tip string) (*workspace.Commit, error) {
	commits, err := f.Mirror.Log(ctx, f.site.baseTip, tip)
	for _, commit := range commits {
		if commit.Trailer(planTrailer) == f.stamp() && len(commit.Parents) > 0 {
			return &commit, nil
		}
	}
	return nil, err
}

// adopt takes work that was pushed, or kept for pushing, and checks it again unless that is remembered.
func (f *forger) adopt(ctx context.Context) (bool, error) {
	f.parent = cmp.Or(f.tip, f.site.baseTip)
	commit, err := f.earlierWork(ctx)
	if commit == nil || err != nil {
		return false, err
	}
	f.parent, f.made = commit.Parents[0], piece{summary: summaryOf(*commit)}
	var items []Proof
	if f.memo.Proved != f.proving(f.head) {
		items, err = f.bench.baseline(ctx)
		if err != nil {
			return false, err
		}
		if f.memo.Usage.Runs == 0 {
			f.memo.charge(markers.Usage{Runs: 1, Unpriced: 1}) // The run was elsewhere, or is forgotten.
		}
	}
	f.made.evidence, err = f.evidenceOn(ctx, f.head, items)
	return true, err
}

// earlierWork sets head to the work of an interrupted run, and returns that run's commit.
func (f *forger) earlierWork(ctx context.Context) (*workspace.Commit, error) {
	if f.tip != "" {
		if pushed, err := f.stamped(ctx, f.tip); pushed != nil || err != nil {
			f.head = f.tip
			return pushed, err
		}
	}
	kept, err := f.kept(ctx, f.parent)
	// A new branch may start from an older base.
	if len(kept) == 0 || kept[0].Trailer(planTrailer) != f.stamp() || f.tip != "" && !continues(kept[:1], f.tip) {
		return nil, err
	}
	err = f.remake(ctx, kept[:1])
	f.head = kept[0].ID
	return &kept[0], err
}

// outdated lists where the plan no longer fits the commit that it would be built on.
func (f *forger) outdated(ctx context.Context) ([]string, error) {
	if len(f.Files) == 0 || f.tip != "" && !f.Pull.IsOpen() {
		return nil, nil
	}
	files, err := f.Mirror.Files(ctx, f.parent)
	if err != nil {
		return nil, err
	}
	return ungrounded(f.Plan, files), nil
}

func (f *forger) build(ctx context.Context) error {
	if err := f.Agents.Check(ctx, agent.Forge); err != nil {
		return err
	}
	items, err := f.bench.baseline(ctx)
	if err == nil && f.parent != f.site.baseTip {
		_, err = f.bench.lay(ctx, f.parent)
	}
	if err != nil {
		return err
	}
	orders := f.orders()
	if trouble := f.State.Trouble; trouble.Comment != "" || f.tip != "" {
		orders = append(orders, f.handoffSection())
	}
	f.made, err = f.craft(ctx, task{job: agent.Forge, parent: f.parent, prompt: f.newPrompt("forge").With(orders...), orders: orders, bounds: f.bounds(), items: items})
	if err != nil {
		return err
	}
	if f.made.tree == "" {
		return noChange(f.made)
	}
	f.head, err = f.commit(ctx, f.made, f.pullTitle(), []string{f.parent}, workspace.Trailer{Key: planTrailer, Value: f.stamp()})
	return err
}

func noChange(made piece) error {
	return failed("The agent ended without changing anything, so there was nothing to push.", markers.Passage{Title: "What it said", Text: made.summary})
}
