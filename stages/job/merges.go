package job

import (
	"context"
	"errors"
	"slices"
	"strings"

	"threadsmith/internal/lists"
	"threadsmith/internal/plaintext"
	"threadsmith/internal/workspace"
	"threadsmith/stages/prompt"
	"threadsmith/stages/read"
)

// readMerges gathers the handoffs of the newest tickets that were merged into this one's files since its plan or pull request.
func (j *Job) readMerges(ctx context.Context) (sections []prompt.Section, err error) {
	const (
		most    = 5
		longest = 8 << 10
		title   = "a ticket that was merged into the same files since this one's plan or pull request, as background: do not undo it"
	)
	overlaps := j.Index.Outlook().Merges.Last(&j.Ticket.Facts, most)
	if len(overlaps) == 0 || j.Action.Step.Info().OnlyChecks {
		return nil, nil
	}
	reader, err := read.New(ctx, j.Project)
	if err != nil {
		return nil, err
	}
	for _, overlap := range overlaps {
		text := "It changed: " + strings.Join(overlap.Files, ", ")
		merged, err := reader.Thread(ctx, overlap.Ticket)
		switch {
		case errors.Is(err, read.ErrGone):
		case err != nil:
			return nil, err
		case !merged.Confidential():
			text += "\n\n" + merged.MergedHandoff().String()
		}
		sections = append(sections, prompt.Section{
			Title: title, From: overlap.Ticket, Text: plaintext.Clip(text, longest), Rank: prompt.Useful,
		})
	}
	return sections, nil
}

// ChangedPaths is for the record of a report on a pull request, from which other tickets later learn what was merged.
// It is empty where the plan's files say the same, and where the list would be too long for a record.
func (j *Job) ChangedPaths(changes []workspace.Change) []string {
	const longest = 1500
	changed := workspace.Paths(changes)
	isAsPlanned := len(lists.Without(changed, j.Ticket.Files))+len(lists.Without(j.Ticket.Files, changed)) == 0
	// The paths in a pull request are no secret, although those in its plan may be.
	planMayTell := !j.Ticket.Confidential() && !j.Ticket.PlanIsRestricted()
	if isAsPlanned && planMayTell || len(strings.Join(changed, ",")) > longest {
		return nil
	}
	// A record's lists have no way to hold a comma, and as a glob this still matches.
	return slices.Compact(lists.Map(changed, func(name string) string { return strings.ReplaceAll(name, ",", "?") }))
}

// ChangedUpTo is ChangedPaths for all that a commit adds to the base.
func (j *Job) ChangedUpTo(ctx context.Context, head string) ([]string, error) {
	fork, err := j.Project.Mirror.MergeBase(ctx, j.Tools.Checkout.Base.Tip, head)
	if err != nil {
		return nil, err
	}
	changes, err := j.Project.Mirror.Changes(ctx, fork, head)
	return j.ChangedPaths(changes), err
}
