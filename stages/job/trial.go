package job

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"threadsmith/internal/agent"
	"threadsmith/internal/lists"
	"threadsmith/internal/plaintext"
	"threadsmith/internal/workspace"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/evidence"
	"threadsmith/stages/gates"
	"threadsmith/stages/prompt"
	"threadsmith/stages/setback"
)

// An experiment is one job with two halves: package forge builds the work, and package plan writes the plan for it.
// This file has what passes between them, and on to the forge that adopts the work.

// Try builds a ticket's work from some material, and keeps it unpublished. The gates have passed what it returns.
type Try func(ctx context.Context, j *Job, material []prompt.Section) (Trial, error)

// Trial is what an experiment has built.
type Trial struct {
	// Commit holds the work on top of the commit that the job began with, under the message that it would be published with.
	Commit  string
	Changes []workspace.Change
	// Summary, Notes and Lessons are the agent's words.
	Summary string
	Notes   agent.TrialNotes
	Lessons []string
	// Cautions tell a person of protected files that it changes, and of files that were left out of it.
	Cautions markdown.Text
}

// ChecksOf lists the acceptance items of a trial as checks. The leave to try covers their commands, as it does the agent's own.
func ChecksOf(items []markers.Acceptance) []gates.Check {
	return lists.Map(items, func(item markers.Acceptance) gates.Check {
		return gates.Check{Name: item.Text, Command: strings.TrimSpace(markdown.Clean(item.Check)), Result: gates.NotChecked}
	})
}

// ShortList makes an agent's list fit for a report.
func ShortList(items []string) []string {
	const most, longest = 12, 500
	lines := lists.Map(items, func(item string) string { return plaintext.Clip(plaintext.OneLine(item), longest) })
	return lists.First(lists.Without(lines, []string{""}), most)
}

// RuleOut drops the work of a trial that has failed, and returns the setback that ends its leave.
// why finishes a sentence, and failures are the commands that stayed red.
func (j *Job) RuleOut(ctx context.Context, trial Trial, why markdown.Text, failures []gates.Check) error {
	if err := j.Project.Mirror.Drop(ctx, j.Ticket.ID); err != nil {
		return err
	}
	ruledOut := ShortList(trial.Notes.RuledOut)
	if summary := strings.TrimSpace(trial.Summary); len(failures) > 0 && summary != "" {
		ruledOut = append(ruledOut, ShortList([]string{"This does not pass " + failures[0].Name + ": " + summary})...)
	}
	if len(ruledOut) == 0 {
		ruledOut = ShortList([]string{trial.Summary})
	}
	passages := slices.Concat(
		[]markers.Passage{markers.RuledOutPassage(ruledOut), markers.LearnedPassage(ShortList(trial.Notes.Learned))},
		evidence.Logs(failures...), []markers.Passage{markers.LessonsPassage(trial.Lessons)})
	failure := setback.Failed("The experiment came to no plan, since "+why, passages...)
	if len(trial.Changes) > 0 {
		failure.Report.Body = "Its work is dropped. It had changed " + markdown.Codes(workspace.Paths(trial.Changes)) + "."
	}
	failure.Report.Next = "nothing; the planner reads this, and a plan follows. `[EXPERIMENT]` and another approach tries again."
	failure.Report.Record = markers.Record{Trial: j.Ticket.State.Trial.Leave.Comment, Discarded: true}
	if len(failures) > 0 && slices.ContainsFunc(j.Tools.Gates.Unchecked(nil).Gates, failures[0].IsSameAs) {
		failure.Report.Record.Gate = failures[0].Name
	}
	return failure
}

// proofTrailer holds, as JSON, what the gates and checks came to on the kept commit of a trial.
const proofTrailer = "Threadsmith-Proof"

// KeepProof adds a proof to the kept commit, and returns the commit that results. A plan names that commit in full,
// so nobody can put other work or another proof in its place.
func (j *Job) KeepProof(ctx context.Context, proof gates.Memory) (string, error) {
	mirror := j.Project.Mirror
	kept, err := j.KeptCommit(ctx)
	if err != nil {
		return "", err
	}
	if kept == nil {
		return "", errors.New("the work of the trial is no longer kept")
	}
	for key, outcome := range proof {
		// The escapes of JSON could hide a secret from the mask that each commit's message gets.
		outcome.Log = j.Project.Secrets.Redact(outcome.Log)
		proof[key] = outcome
	}
	// The spaces let the value be folded.
	data, err := json.MarshalIndent(proof, "", "")
	if err != nil {
		return "", err
	}
	kept.Trailers = lists.Keep(kept.Trailers, func(trailer workspace.Trailer) bool { return trailer.Key != proofTrailer })
	kept.Trailers = append(kept.Trailers, workspace.Trailer{Key: proofTrailer, Value: string(data)})
	kept.Unsigned = true
	id, err := mirror.Commit(ctx, *kept)
	if err != nil {
		return "", err
	}
	return id, mirror.Keep(ctx, j.Ticket.ID, id)
}

// RecallProof spares the commands that a trial has run, if a commit is the very one that the approved plan was written from.
func (j *Job) RecallProof(commit workspace.Commit) {
	state := &j.Ticket.State
	// Anyone with write access can edit a comment, and so name a commit with a proof of their own.
	plan := j.Ticket.PlanEvent().Comment
	if commit.ID != state.Trial.Work || !plan.Self || !plan.Edited.IsZero() {
		return
	}
	var proof gates.Memory
	if json.Unmarshal([]byte(commit.Trailer(proofTrailer)), &proof) != nil {
		return
	}
	if state.Setback.At.After(state.Plan.At) {
		proof.ForgetFailures()
	}
	j.Tools.Gates.Recall(proof)
}

// KeptCommit returns the ticket's kept work, or nil.
func (j *Job) KeptCommit(ctx context.Context) (*workspace.Commit, error) {
	tip, err := j.Project.Mirror.Kept(ctx, j.Ticket.ID)
	if err != nil || tip == "" {
		return nil, err
	}
	commits, err := j.Project.Mirror.Log(ctx, tip+"^", tip)
	if err != nil || len(commits) == 0 {
		return nil, err
	}
	return &commits[0], nil
}
