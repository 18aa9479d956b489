package writer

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

// Mend proves a draft, and sends it back with the log of what is red, up to limits.repairs times.
// The draft may be an earlier one: it needs only its From, its Tree and its Words.
func (w *Writer) Mend(ctx context.Context, t Task, made Change) (_ Change, err error) {
	w.Gates.SetWork(made.Tree)
	wasRed := map[string]bool{w.Ticket.State.Setback.Gate: true}
	for repairs := 0; ; repairs++ {
		made.Results, err = w.prove(ctx, t, made)
		if err == nil && made.CameBackUnchanged() {
			made, err = w.proveUnchanged(ctx, t, made)
		}
		if err != nil {
			made.Tree = ""
			return made, err
		}
		if t.waitsFor(made.Results) {
			return made, nil
		}
		redGates := gates.With(gates.Failed, made.Results.Gates)
		made.learnFromGates(redGates, wasRed)
		agentGaveUp := !made.hasAnswered(redGates)
		// An acceptance item that an agent cannot meet is reported as failed. A red gate is never published.
		isLast := repairs == w.Config.Limits.Repairs || agentGaveUp
		if len(redGates) > 0 && isLast {
			made.Tree = ""
			made.Refused = true
			if agentGaveUp {
				return made, redWithNoCause(redGates, made)
			}
			return made, stillRed(redGates, repairs, made.Lessons)
		}
		failures := made.Results.Failures()
		if len(failures) == 0 || isLast {
			return made, nil
		}
		made.sentBack = made.version()
		if err := w.Revise(ctx, t, agent.Repair, w.redSections(made, failures), &made); err != nil {
			return made, err
		}
		if made.Waits {
			return made, nil
		}
		if made.Tree == "" {
			made.Refused = true
			return made, undone(failures[0])
		}
	}
}

// proveUnchanged is for work that has come back with the same files. A new message is taken only if the old one was the
// trouble, since it may tell of a repair that was never made.
func (w *Writer) proveUnchanged(ctx context.Context, t Task, made Change) (_ Change, err error) {
	reworded := made
	reworded.Words.reword(made.Said)
	isReworded := reworded.version() != made.version()
	isAskedFor := isReworded && slices.ContainsFunc(made.Results.Failures(), isOfMessage)
	if !isAskedFor && made.RedGate() != "" {
		// The agent has found no fault, so the gate may have failed by chance.
		w.Gates.Memory.ForgetFailures()
		made.Results, err = w.prove(ctx, t, made)
	}
	// A gate may judge the message without showing it.
	mayHelp := isAskedFor || isReworded && made.RedGate() != ""
	if err != nil || !mayHelp {
		return made, err
	}
	reworded.Results, err = w.prove(ctx, t, reworded)
	if err != nil || !isAskedFor && reworded.RedGate() == made.RedGate() {
		return made, err
	}
	return reworded, t.Keeper.Store(ctx, t, reworded, reworded.Tree, true)
}

func isOfMessage(check gates.Check) bool { return check.OfMessage }

// RedGate names the gate that has failed, if one has.
func (c *Change) RedGate() string {
	if red := gates.With(gates.Failed, c.Results.Gates); len(red) > 0 {
		return red[0].Name
	}
	return ""
}

// version is all that the gates see of a change.
type version struct {
	tree    string
	message commitmsg.Message
}

func (c *Change) version() version { return version{c.Tree, c.Words.Message} }

// CameBackUnchanged reports whether the files are still those that an agent was last asked to mend.
func (c *Change) CameBackUnchanged() bool { return c.Tree == c.sentBack.tree }

// hasAnswered is false if the change was sent back, and has returned with nothing new for the gates that are red.
func (c *Change) hasAnswered(red []gates.Check) bool {
	if slices.ContainsFunc(red, isOfMessage) {
		return c.version() != c.sentBack
	}
	return !c.CameBackUnchanged()
}

// redSections give an agent the logs of what fails, and the message, which may be what a gate objects to.
func (w *Writer) redSections(made Change, failures []gates.Check) []prompt.Section {
	text, trailers := w.Public(made.Words).Message.Format()
	text = strings.TrimSpace(text + "\n\n" + strings.Join(lists.Map(trailers, workspace.Trailer.String), "\n"))
	message := prompt.Section{Title: "the commit's message so far", Text: text, Rank: prompt.Useful}
	return append([]prompt.Section{message}, evidence.Sections(failures...)...)
}

// waitsFor reports whether the task is to end for now, because a gate is red on the base.
func (t Task) waitsFor(results gates.Results) bool {
	return t.WaitsForBase && len(gates.With(gates.RedOnBase, results.Gates)) > 0
}

// prove takes a conflict marker that is left for a red gate, and otherwise runs the gates.
func (w *Writer) prove(ctx context.Context, t Task, made Change) (gates.Results, error) {
	for _, name := range t.Conflicts {
		// A file that is gone, or too large to read, has no markers to find.
		if text, _ := w.Mirror.File(ctx, w.Gates.Work(), name); strings.Contains("\n"+text, "\n<<<<<<< ") {
			merge := gates.Check{Name: "merge", Command: "git merge", Result: gates.Failed, Log: name + " still has conflict markers"}
			return gates.Results{Gates: []gates.Check{merge}}, nil
		}
	}
	// Commands may take long, and the machine may die in them.
	if w.Gates.HasWork(t.Checks()) {
		if err := w.Job.ShareKept(ctx); err != nil {
			return gates.Results{}, err
		}
	}
	results, err := w.Gates.ProveDraft(ctx, w.DraftCommit(t, made, w.Gates.Work()), t.Checks())
	results.Gates = slices.DeleteFunc(results.Gates, func(gate gates.Check) bool { return gate.Name == t.RedBefore })
	return results, err
}

// learnFromGates draws a lesson from each gate that is red for the second time, and notes them all as red.
func (c *Change) learnFromGates(red []gates.Check, wasRed map[string]bool) {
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

// redWithNoCause goes to a person at once, since another agent would be paid to find the same.
func redWithNoCause(red []gates.Check, made Change) error {
	said, rest := markdown.Lead(made.Said.Summary)
	gist := markdown.Sprintf("The gate %s is red, and the agent found nothing to change. It said: %s", markdown.Code(red[0].Name), said)
	block := setback.Blocked(gist, resumeOrReject, append(evidence.Logs(red...), markers.LessonsPassage(made.Lessons))...)
	block.Report.Body = AsBody(rest)
	block.Report.Record.Gate = red[0].Name
	return block
}

// undone quotes no agent, since what one said of the change is no longer true.
func undone(red gates.Check) error {
	gist := markdown.Sprintf("The change failed %s, and the repair undid all of it.", markdown.Code(red.Command))
	return setback.Failed(gist, evidence.Logs(red)...)
}
