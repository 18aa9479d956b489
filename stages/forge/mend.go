package forge

import (
	"context"
	"slices"
	"strings"

	"threadsmith/internal/agent"
	"threadsmith/internal/lists"
	"threadsmith/internal/workspace"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/commitmsg"
	"threadsmith/stages/evidence"
	"threadsmith/stages/gates"
	"threadsmith/stages/prompt"
	"threadsmith/stages/setback"
)

// mend proves a draft, and sends it back with the log of what is red, up to limits.repairs times.
// The draft may be an earlier one: it needs only its from, its tree and its words.
func (w *writer) mend(ctx context.Context, t task, made change) (_ change, err error) {
	w.gates.SetWork(made.tree)
	wasRed := map[string]bool{w.ticket.State.Setback.Gate: true}
	for repairs := 0; ; repairs++ {
		made.results, err = w.prove(ctx, t, made)
		if err == nil && made.tree == made.sentBack.tree {
			made, err = w.proveUnchanged(ctx, t, made)
		}
		if err != nil {
			made.tree = ""
			return made, err
		}
		if t.waitsFor(made.results) {
			return made, nil
		}
		redGates := gates.With(gates.Failed, made.results.Gates)
		made.learnFromGates(redGates, wasRed)
		agentGaveUp := !made.hasAnswered(redGates)
		// An acceptance item that an agent cannot meet is reported as failed. A red gate is never published.
		isLast := repairs == w.config.Limits.Repairs || agentGaveUp
		if len(redGates) > 0 && isLast {
			made.tree = ""
			made.refused = true
			if agentGaveUp {
				return made, redWithNoCause(redGates, made)
			}
			return made, stillRed(redGates, repairs, made.lessons)
		}
		failures := made.results.Failures()
		if len(failures) == 0 || isLast {
			return made, nil
		}
		made.sentBack = made.version()
		if err := w.revise(ctx, t, agent.Repair, w.redSections(made, failures), &made); err != nil {
			return made, err
		}
		if made.waits {
			return made, nil
		}
		if made.tree == "" {
			made.refused = true
			return made, undone(failures[0])
		}
	}
}

// proveUnchanged is for work that has come back with the same files. A new message is taken only if the old one was the
// trouble, since it may tell of a repair that was never made.
func (w *writer) proveUnchanged(ctx context.Context, t task, made change) (_ change, err error) {
	reworded := made
	reworded.words.reword(made.said)
	isReworded := reworded.version() != made.version()
	isAskedFor := isReworded && slices.ContainsFunc(made.results.Failures(), isOfMessage)
	if !isAskedFor && made.redGate() != "" {
		// The agent has found no fault, so the gate may have failed by chance.
		w.gates.Memory.ForgetFailures()
		made.results, err = w.prove(ctx, t, made)
	}
	// A gate may judge the message without showing it.
	mayHelp := isAskedFor || isReworded && made.redGate() != ""
	if err != nil || !mayHelp {
		return made, err
	}
	reworded.results, err = w.prove(ctx, t, reworded)
	if err != nil || !isAskedFor && reworded.redGate() == made.redGate() {
		return made, err
	}
	return reworded, t.keeper.store(ctx, t, reworded, reworded.tree, true)
}

func isOfMessage(check gates.Check) bool { return check.OfMessage }

// redGate names the gate that has failed, if one has.
func (c *change) redGate() string {
	if red := gates.With(gates.Failed, c.results.Gates); len(red) > 0 {
		return red[0].Name
	}
	return ""
}

// version is all that the gates see of a change.
type version struct {
	tree    string
	message commitmsg.Message
}

func (c *change) version() version { return version{c.tree, c.words.Message} }

// hasAnswered is false if the change was sent back, and has returned with nothing new for the gates that are red.
func (c *change) hasAnswered(red []gates.Check) bool {
	if slices.ContainsFunc(red, isOfMessage) {
		return c.version() != c.sentBack
	}
	return c.tree != c.sentBack.tree
}

// redSections give an agent the logs of what fails, and the message, which may be what a gate objects to.
func (w *writer) redSections(made change, failures []gates.Check) []prompt.Section {
	text, trailers := w.public(made.words).Message.Format()
	text = strings.TrimSpace(text + "\n\n" + strings.Join(lists.Map(trailers, workspace.Trailer.String), "\n"))
	message := prompt.Section{Title: "the commit's message so far", Text: text, Rank: prompt.Useful}
	return append([]prompt.Section{message}, evidence.Sections(failures...)...)
}

// waitsFor reports whether the task is to end for now, because a gate is red on the base.
func (t task) waitsFor(results gates.Results) bool {
	return t.waitsForBase && len(gates.With(gates.RedOnBase, results.Gates)) > 0
}

// prove takes a conflict marker that is left for a red gate, and otherwise runs the gates.
func (w *writer) prove(ctx context.Context, t task, made change) (gates.Results, error) {
	for _, name := range t.conflicts {
		// A file that is gone, or too large to read, has no markers to find.
		if text, _ := w.mirror.File(ctx, w.gates.Work(), name); strings.Contains("\n"+text, "\n<<<<<<< ") {
			merge := gates.Check{Name: "merge", Command: "git merge", Result: gates.Failed, Log: name + " still has conflict markers"}
			return gates.Results{Gates: []gates.Check{merge}}, nil
		}
	}
	// Commands may take long, and the machine may die in them.
	if w.gates.HasWork(t.checks()) {
		if err := w.job.ShareKept(ctx); err != nil {
			return gates.Results{}, err
		}
	}
	results, err := w.gates.ProveDraft(ctx, w.draftCommit(t, made, w.gates.Work()), t.checks())
	results.Gates = slices.DeleteFunc(results.Gates, func(gate gates.Check) bool { return gate.Name == t.redBefore })
	return results, err
}

// learnFromGates draws a lesson from each gate that is red for the second time, and notes them all as red.
func (c *change) learnFromGates(red []gates.Check, wasRed map[string]bool) {
	for _, gate := range red {
		if wasRed[gate.Name] {
			// The words are the same on every ticket, so that learn can group them.
			name := string(markdown.Code(gate.Name))
			c.learn("The gate " + name + " has failed repeatedly on work like this: run it early, and again before finishing.")
		}
		wasRed[gate.Name] = true
	}
}

func stillRed(red []gates.Check, repairs int, lessons []string) error {
	const form = "The gate %s was still red after %s, so the work was not published."
	gist := markdown.Sprintf(form, markdown.Code(red[0].Name), markdown.Count(repairs, "repair"))
	failure := setback.Failed(gist, append(evidence.Logs(red...), markers.LessonsPassage(lessons))...)
	failure.Report.Record.Gate = red[0].Name
	return failure
}

// redWithNoCause goes to a person at once, like nothingToRepair.
func redWithNoCause(red []gates.Check, made change) error {
	said, rest := markdown.Lead(made.said.Summary)
	gist := markdown.Sprintf("The gate %s is red, and the agent found nothing to change. It said: %s", markdown.Code(red[0].Name), said)
	block := setback.Blocked(gist, resumeOrReject, append(evidence.Logs(red...), markers.LessonsPassage(made.lessons))...)
	block.Report.Body = replyOf(rest)
	block.Report.Record.Gate = red[0].Name
	return block
}

// undone quotes no agent, since what one said of the change is no longer true.
func undone(red gates.Check) error {
	gist := markdown.Sprintf("The change failed %s, and the repair undid all of it.", markdown.Code(red.Command))
	return setback.Failed(gist, evidence.Logs(red)...)
}

func nothingChanged(made change) error {
	said := markers.Passage{Title: "What it said", Text: made.words.Summary}
	const gist = "The agent ended without changing anything, so there was nothing to push."
	return setback.Failed(markdown.Join([]markdown.Text{gist, evidence.Ignored(made.ignored)}, " "), said)
}

// nothingToRepair goes to a person at once, since another agent would be paid to find the same.
func nothingToRepair(made change) error {
	gist, rest := markdown.Lead(made.words.Summary)
	const next = "fix the branch, or merge it as it is; for another try, " + markers.ThenResume
	block := setback.Blocked("The repair found nothing to change. It said: "+gist, next, markers.Passage{Text: rest})
	block.Report.Record.EndsRepairRound = true
	block.Report.Record.ByVerdict = true
	return block
}
