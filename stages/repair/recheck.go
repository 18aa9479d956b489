package repair

import (
	"context"
	"slices"
	"strings"

	"threadsmith/markers"
)

// This file keeps a gate or check that failed by chance in a review from holding the pull request for good.

// isHeldByChecksAlone reports whether all that a repair would be sent after is gates and acceptance checks.
func (r *repairer) isHeldByChecksAlone() bool {
	hasRedCheck := slices.ContainsFunc(r.review.Open, func(point string) bool {
		return strings.HasPrefix(point, markers.FailedMark) && !strings.HasPrefix(point, markers.FailedCI+"`")
	})
	hasFinding := slices.ContainsFunc(r.review.Findings, func(finding markers.Listed) bool { return r.isToMend(finding.ID) })
	pull := r.writer.Ticket.Pull
	return r.review.Held > 0 && hasRedCheck && !hasFinding && len(pull.OwnFailures()) == 0 && !pull.Conflicted
}

// passesUnchanged reports whether nothing is left to repair, since what was red in the review is green on the same commit.
// It runs only what this machine does not remember.
func (r *repairer) passesUnchanged(ctx context.Context) (bool, error) {
	w := r.writer
	if !r.isHeldByChecksAlone() {
		return false, nil
	}
	later, err := w.Job.Later(ctx, w.Start)
	if err != nil {
		return false, err
	}
	results, err := w.Gates.Prove(ctx, w.Start, later.Acceptance())
	return err == nil && len(results.Failures()) == 0, err
}

// passedUnchanged ends a round, so that a check which keeps changing its result is bounded by limits.repairs.
func passedUnchanged() markers.Report {
	return markers.Report{
		Marker: markers.Marker{Kind: markers.Note},
		Gist:   "What was red in the review was run again on the same commit, and no longer fails. It may be flaky.",
		Next:   "nothing yet; a new verdict follows.",
		Record: markers.Record{Rechecked: true, EndsRepairRound: true},
	}
}
