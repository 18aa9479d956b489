package plan

import (
	"context"

	"threadsmith/internal/lists"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/decide"
	"threadsmith/stages/evidence"
	"threadsmith/stages/gates"
	"threadsmith/stages/job"
	"threadsmith/stages/read"
	"threadsmith/stages/setback"
)

// Relay carries a split ticket's pause, resumption or end to its parts. The ticket itself gets no report.
func Relay(ctx context.Context, j *job.Job) (markers.Report, error) {
	for _, note := range decide.PartNotes(&j.Ticket.Facts) {
		if err := postOnPart(ctx, j, note.Part, note.Report); err != nil {
			return markers.Report{}, err
		}
	}
	return markers.Report{}, nil
}

func postOnPart(ctx context.Context, j *job.Job, id string, report markers.Report) error {
	if err := job.Post(ctx, j.Project, j.Lease, id, report); err != nil {
		return err
	}
	part, err := read.Ticket(ctx, j.Project, id)
	if err != nil {
		return err
	}
	j.Index.Record(part.Facts)
	return nil
}

// Check runs a split ticket's own acceptance checks on the base, where all its parts have now been merged.
func Check(ctx context.Context, j *job.Job) (markers.Report, error) {
	base := j.Tools.Checkout.Base
	branch := markdown.Code(base.Branch)
	setup, err := j.Tools.Gates.Prepare(ctx, base.Tip)
	if err != nil {
		return markers.Report{}, err
	}
	if setup.Result != gates.Passed {
		gist := markdown.Sprintf("Setup fails on %s, so the checks of the whole were not run.", branch)
		return markers.Report{}, setback.Failed(gist, evidence.Logs(setup)...)
	}
	results := gates.Results{Acceptance: j.Acceptance()}
	for i, check := range results.Acceptance {
		if check.Command == "" {
			continue
		}
		results.Acceptance[i], err = j.Tools.Gates.Run(ctx, check)
		if err != nil {
			return markers.Report{}, err
		}
	}
	unmet := lists.Keep(results.Acceptance, func(check gates.Check) bool { return check.Command != "" && check.Result != gates.Passed })
	if len(unmet) > 0 {
		gist := markdown.Sprintf("The parts are done, but the whole fails %s on %s.", markdown.Count(len(unmet), "check"), branch)
		const next = "mend the base and comment `[RESUME]`, or comment `[REJECT]` and what is missing, for a plan of the rest."
		blocked := setback.Blocked(gist, next, evidence.Logs(unmet...)...)
		blocked.Report.Body = evidence.List(results, false)
		return markers.Report{}, blocked
	}
	commit := markdown.Code(markers.ShortCommit(base.Tip))
	report := decide.PartsDone(&j.Ticket.Facts, markdown.Sprintf("The checks of the whole pass on %s, at commit %s.", branch, commit))
	report.Body = evidence.List(results, false)
	return report, nil
}
