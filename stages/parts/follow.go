package parts

import (
	"context"
	"errors"
	"fmt"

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
// A part that cannot be told does not keep the others from hearing.
func Relay(ctx context.Context, j *job.Job) (markers.Report, error) {
	var failures error
	for _, note := range decide.PartNotes(&j.Ticket.Facts) {
		ref := markers.ParseRef(note.Part)
		in, err := homeNamed(j, ref.Project)
		if err == nil {
			err = postOnPart(ctx, j, in, ref.ID, note.Report)
		}
		if err != nil && ref.Project != "" {
			// The error is not wrapped, so that what another project's service has said is never posted here.
			err = fmt.Errorf("tell %s: %s", ref, err.Error())
		}
		failures = errors.Join(failures, err)
	}
	return markers.Report{}, failures
}

func postOnPart(ctx context.Context, j *job.Job, in home, id string, report markers.Report) error {
	if err := job.Post(ctx, in.project, j.Lease, id, report); err != nil {
		return err
	}
	part, err := read.Ticket(ctx, in.project, id)
	if err != nil {
		return err
	}
	in.tickets.Record(part.Facts)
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
