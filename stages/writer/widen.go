package writer

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"threadsmith/internal/agent"
	"threadsmith/internal/lists"
	"threadsmith/internal/plaintext"
	"threadsmith/internal/scope"
	"threadsmith/internal/workspace"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/pulltext"
	"threadsmith/stages/setback"
)

// maxDiff bounds what a wider plan shows of the files that it adds.
const maxDiff = 12 << 10

// mayWiden is set for a task whose work can wait for a wider plan. A merge cannot, since the base moves on,
// and a review comment brings bounds of its own.
func (t Task) mayWiden() bool { return t.Job != agent.Address && !t.Merging }

// lacks reports whether a wider plan could give the task a file that it does not have.
func (t Task) lacks(need agent.Need) bool {
	return t.mayWiden() && !t.Bounds.Allows(path.Clean(need.Path))
}

// ask notes the files beyond the bounds that an agent says it needs, with its newest reasons first.
func (c *Change) ask(t Task, needs []agent.Need) {
	for _, need := range needs {
		need = agent.Need{Path: path.Clean(need.Path), Why: plaintext.Clip(plaintext.OneLine(need.Why), 300)}
		if t.lacks(need) {
			c.needs = slices.Insert(slices.DeleteFunc(c.needs, func(old agent.Need) bool { return old.Path == need.Path }), 0, need)
		}
	}
}

// reasonFor reports whether a file was asked for, and why.
func (c *Change) reasonFor(name string) (why string, asked bool) {
	for _, need := range c.needs {
		if scope.Match(need.Path, name) {
			return need.Why, true
		}
	}
	return "", false
}

// unwritten lists the files that the last agent asked for, and left as they were.
func (c *Change) unwritten(t Task, changed []string) []string {
	var paths []string
	for _, need := range c.Said.Needs {
		name := path.Clean(need.Path)
		if t.lacks(need) && !(markers.File{Path: name}).ExistsIn(changed) && !slices.Contains(paths, name) {
			paths = append(paths, name)
		}
	}
	return paths
}

// FirstPlan is the comment of the plan that a planner or a person wrote, from which the newest one comes.
func (w *Writer) FirstPlan() string {
	return cmp.Or(w.PlanRecord().Widens, w.Ticket.State.Plan.Comment)
}

// Widen keeps the work, and ends the job with the next version of the plan: this one, with the files that the work needs.
func (w *Writer) Widen(ctx context.Context, t Task, made Change) error {
	if len(made.Beyond) > w.Config.Limits.PlanSize {
		const gist = "The work needs %s beyond the plan, which is more than `limits.plan_size` allows: %s. It was not published."
		const next = "comment `[REJECT]` to have it planned again or split, or raise that limit and " + markers.ThenResume
		return setback.Blocked(markdown.Sprintf(gist, markdown.Count(len(made.Beyond), "file"), markdown.Codes(made.Beyond)), next)
	}
	if err := w.keep(ctx, t, made, !made.Waits); err != nil {
		return err
	}
	patches, err := w.Mirror.Patches(ctx, made.From, w.Gates.Work())
	if err != nil {
		return err
	}
	moves, err := w.Mirror.Moves(ctx, made.From, w.Gates.Work())
	if err != nil {
		return err
	}
	plan, err := w.widerPlan(ctx, t, made)
	if err != nil {
		return err
	}
	last := w.Ticket.State.Plan.Version
	report := plan.Report(last + 1)
	if plan.Goal == "" {
		report.Gist = ""
	}
	report.Body = markdown.Paragraphs(
		report.Gist, report.Body, w.firstPlanText(),
		markdown.Section("Why these files", w.reasons(made)), markdown.Section("Their diff", diffOf(patches, moves, made.Beyond)))
	// What is approved is the plan as it is read back, so a name that would read as another cannot be offered.
	if !slices.Equal(markers.ParsePlan(string(report.Body)).Paths(), lists.Map(plan.Paths(), path.Clean)) {
		return outOfBounds(made.Beyond)
	}
	report.Gist = markdown.Sprintf("**Changed since v%s:** the work also needs %s.", markdown.Number(last),
		markdown.Codes(made.Beyond))
	report.Next = "comment `approve` to publish the work as it is, with no further agent run, or `[REJECT]` and what to change."
	if made.Waits {
		report.Next = "comment `approve` to have the work finished, or `[REJECT]` and what to change."
	}
	title, err := pulltext.ApprovedTitleDigest(ctx, w.Job.Project, w.Ticket)
	if err != nil {
		return err
	}
	was := w.PlanRecord()
	report.Record = markers.Record{
		Widens: w.FirstPlan(), OnBase: w.Base.Branch, Description: was.Description, Title: title, Attached: was.Attached,
		Project: was.Project,
	}
	return &OtherReport{Report: report}
}

// widerPlan also takes in the approval's notes, which would lapse with that approval.
func (w *Writer) widerPlan(ctx context.Context, t Task, made Change) (markers.Plan, error) {
	plan := w.Ticket.Plan
	plan.Steps = slices.Clone(plan.Steps)
	for _, note := range w.Ticket.ApprovalNotes() {
		plan.Steps = append(plan.Steps, note.Comment.Author.Login+" asked with an approval: "+markers.ForAgent(note.Text))
	}
	changes, err := w.Mirror.Changes(ctx, made.From, w.Gates.Work())
	if err != nil {
		return plan, err
	}
	existing, err := w.Mirror.Files(ctx, t.Parent)
	if err != nil {
		return plan, err
	}
	names := slices.Concat(plan.Paths(), made.Beyond)
	if len(plan.Files) == 0 {
		// A plan with no files allowed them all, and one with some allows no other.
		names = slices.Concat(lists.Without(workspace.Paths(changes), made.Beyond), made.Beyond)
	}
	plan.Files = nil
	for _, name := range names {
		file := markers.File{Path: name, Change: "add", Test: slices.Contains(w.Ticket.Plan.Tests(), name)}
		isDeleted := slices.ContainsFunc(changes, func(c workspace.Change) bool {
			return c.Path == name && c.Kind == workspace.Deleted
		})
		isToGo := slices.Contains(w.Ticket.Plan.Files, markers.File{Path: name, Change: "delete", Test: file.Test})
		switch exists := file.ExistsIn(existing); {
		case isToGo && !exists, slices.Contains(plan.Paths(), name):
			continue
		case isToGo || isDeleted:
			file.Change = "delete"
		case exists:
			file.Change = "edit"
		}
		plan.Files = append(plan.Files, file)
	}
	return plan, nil
}

// firstPlanText quotes a plan that a person wrote, since it may say more than its sections do.
func (w *Writer) firstPlanText() markdown.Text {
	first := w.Ticket.History.Event(w.FirstPlan())
	if first.Text == "" || first.Record.Key != "" && first.Comment.Edited.IsZero() {
		return ""
	}
	return markdown.Section("As it was first written", markdown.Block("", plaintext.Clip(markers.ForAgent(first.Text), 16<<10)))
}

func (w *Writer) reasons(made Change) markdown.Text {
	return markdown.Bullets(lists.Map(made.Beyond, func(name string) markdown.Text {
		line := markdown.Code(name)
		if !w.Job.UnprotectedBounds().Allows(name) {
			line += " (**protected**)"
		}
		why, asked := made.reasonFor(name)
		if !asked {
			return line + ": the agent changed it, and kept the change when it was asked to undo it."
		}
		return line + ": " + cmp.Or(markdown.Line(why), "the agent gave no reason.")
	}))
}

func diffOf(patches []workspace.Patch, moves []workspace.Move, paths []string) markdown.Text {
	var diff strings.Builder
	var unshown []string
	for _, move := range moves {
		others := lists.Without(paths, []string{move.From, move.To})
		if line := move.Patch().Text; len(others) < len(paths) && diff.Len()+len(line) <= maxDiff {
			diff.WriteString(line)
			paths = others
		}
	}
	for _, patch := range lists.Keep(patches, func(patch workspace.Patch) bool { return slices.Contains(paths, patch.Path) }) {
		if patch.Omitted || diff.Len()+len(patch.Text) > maxDiff {
			unshown = append(unshown, patch.Path)
		} else {
			diff.WriteString(patch.Text)
		}
	}
	var shown, rest markdown.Text
	if diff.Len() > 0 {
		shown = markdown.Block("diff", diff.String())
	}
	if len(unshown) > 0 {
		rest = "Too large to show here: " + markdown.Codes(unshown) + "."
	}
	return markdown.Paragraphs(shown, rest)
}

// Cautions shows the protected files of a trial as a wider plan would, since to approve its plan is to open them.
func (w *Writer) Cautions(ctx context.Context, made Change) (markdown.Text, error) {
	if len(made.Beyond) == 0 {
		return made.LeftOutRemark(), nil
	}
	patches, err := w.Mirror.Patches(ctx, made.From, made.Tree)
	if err != nil {
		return "", err
	}
	moves, err := w.Mirror.Moves(ctx, made.From, made.Tree)
	protected := markdown.Section("Protected files", markdown.Paragraphs(w.reasons(made), diffOf(patches, moves, made.Beyond)))
	return markdown.Paragraphs(made.LeftOutRemark(), protected), err
}
