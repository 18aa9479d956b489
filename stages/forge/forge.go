// Package forge has the stages that change code.
//
// Forge (forge.go) builds an approved plan, on the branch that branch.go finds, and opens the pull request that
// report.go describes. Repair (repair.go) mends a pull request that is held or conflicts. Address (address.go and
// replies.go) turns review comments into commits and replies.
//
// All three use a writer (writer.go), which sends an agent's work back until it is within bounds (bounds.go) and passes
// the gates, and then commits it (commits.go). Each adopts what an interrupted run left, so no work is paid for twice.
package forge

import (
	"cmp"
	"context"
	"fmt"

	"threadsmith/internal/agent"
	"threadsmith/internal/plaintext"
	"threadsmith/internal/workspace"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/evidence"
	"threadsmith/stages/gates"
	"threadsmith/stages/job"
	"threadsmith/stages/setback"
)

// forger builds one approved plan.
type forger struct {
	writer *writer
	branch branch
	// head is the finished work, and parent what it was built on.
	head, parent string
	made         change
}

// Forge commits, pushes, opens the pull request and reports, in that order.
func Forge(ctx context.Context, j *job.Job) (report markers.Report, err error) {
	w := newWriter(j)
	if err := w.mayWrite(); err != nil {
		return report, err
	}
	f := &forger{writer: w}
	f.branch, err = w.findBranch(ctx)
	if err != nil {
		return report, err
	}
	f.parent = cmp.Or(f.branch.tip, w.base.Tip)
	adopted, err := f.adopt(ctx)
	if err != nil {
		return report, err
	}
	if !adopted {
		misfits, err := f.misfits(ctx)
		if err != nil || len(misfits) > 0 {
			const question = "Plan v%d does not fit the code as it is now, so nothing was built. Shall I plan again?\n\n%s"
			return markers.NewQuestion(fmt.Sprintf(question, j.Ticket.State.Plan.Version, plaintext.Bullets(misfits))), err
		}
		if err := f.build(ctx); err != nil {
			return report, err
		}
	}
	return f.publish(ctx)
}

func (f *forger) publish(ctx context.Context) (report markers.Report, err error) {
	f.made.results, err = f.writer.tools.ResultsOn(ctx, f.head, f.writer.job.Acceptance())
	if err != nil {
		return report, err
	}
	changes, err := f.writer.mirror.Changes(ctx, f.parent, f.head)
	if err != nil {
		return report, err
	}
	if err := f.writer.job.Push(ctx, f.head, f.branch.name, f.branch.tip); err != nil {
		return report, err
	}
	if err := f.propose(ctx, changes); err != nil {
		return report, err
	}
	return f.report(changes), nil
}

// adopt takes work that was pushed, or kept for pushing.
func (f *forger) adopt(ctx context.Context) (adopted bool, err error) {
	w := f.writer
	commit, err := f.earlierWork(ctx)
	if commit == nil || err != nil {
		return false, err
	}
	f.parent = commit.Parents[0]
	f.made = change{summary: summaryOf(*commit)}
	if w.tools.Memo.Usage.Runs == 0 {
		// The run was on another machine, or is forgotten.
		w.tools.Memo.Charge(markers.Usage{Runs: 1, Unpriced: 1})
	}
	return true, nil
}

// earlierWork sets head to the work of an interrupted run, and returns that run's commit.
func (f *forger) earlierWork(ctx context.Context) (*workspace.Commit, error) {
	w := f.writer
	tip := f.branch.tip
	if tip != "" {
		if pushed, err := w.findStamped(ctx, tip); pushed != nil || err != nil {
			f.head = tip
			return pushed, err
		}
	}
	kept, err := w.kept(ctx, f.parent)
	if len(kept) == 0 || !w.isStamped(kept[0]) {
		return nil, err
	}
	// A new branch may start from an older base, but one that exists can only be added to.
	if tip != "" && !continues(kept[:1], tip) {
		return nil, nil
	}
	err = w.recommit(ctx, kept[:1])
	f.head = kept[0].ID
	return &kept[0], err
}

// misfits lists where the plan no longer fits the commit that it would be built on.
func (f *forger) misfits(ctx context.Context) ([]string, error) {
	t := f.writer.ticket
	if len(t.Files) == 0 || f.branch.tip != "" && !t.Pull.IsOpen() {
		return nil, nil
	}
	files, err := f.writer.mirror.Files(ctx, f.parent)
	if err != nil {
		return nil, err
	}
	return t.Plan.Misfits(files), nil
}

func (f *forger) build(ctx context.Context) error {
	w := f.writer
	if err := w.job.Project.Agents.Check(ctx, agent.Forge); err != nil {
		return err
	}
	err := f.tryBase(ctx)
	if err == nil && f.parent != w.base.Tip {
		_, err = w.gates.Prepare(ctx, f.parent)
	}
	if err != nil {
		return err
	}
	brief := w.job.Approved()
	if w.ticket.State.Trouble.Comment != "" || f.branch.tip != "" {
		brief = append(brief, w.handoffSection())
	}
	f.made, err = w.write(ctx, task{
		job: agent.Forge, parent: f.parent, brief: brief, bounds: w.planBounds(), acceptance: w.job.Acceptance(),
	})
	if err != nil {
		return err
	}
	if f.made.tree == "" {
		return nothingChanged(f.made)
	}
	f.head, err = w.commit(ctx, f.made, job.PullTitle(w.ticket), []string{f.parent})
	return err
}

// tryBase runs setup and the preflight gates on the base, before any model is paid.
func (f *forger) tryBase(ctx context.Context) error {
	w := f.writer
	base := markdown.Code(w.base.Branch)
	setup, err := w.gates.Prepare(ctx, w.base.Tip)
	if err != nil {
		return err
	}
	if setup.Result == gates.Failed {
		return setback.Failed(markdown.Sprintf("Setup fails on %s, so no agent was started.", base), evidence.Logs(setup)...)
	}
	for _, gate := range w.config.Gates {
		if !gate.Preflight {
			continue
		}
		check, err := w.gates.Run(ctx, gates.Check{Name: gate.Name, Command: gate.Run})
		if err != nil {
			return err
		}
		if check.Result == gates.Failed {
			gist := markdown.Sprintf("The gate %s is red on %s already, so no agent was started.", markdown.Code(gate.Name), base)
			return setback.Blocked(gist, "fix the base, then "+markers.ThenResume, evidence.Logs(check)...)
		}
	}
	return w.gates.WarmCache(ctx)
}
