package job

import (
	"context"
	"slices"

	"threadsmith/internal/lists"
	"threadsmith/internal/playbook"
)

// readUses fetches the skills and roles that the plan is to be built with. They come from the base, like all guidance.
func (j *Job) readUses(ctx context.Context) (err error) {
	for _, event := range slices.Backward(j.Ticket.History.Events) {
		isPlan := event.Report.Kind.IsPlan()
		// A plan that widens another is built as that one was.
		if isPlan && event.Record.Widens == "" {
			j.uses, err = j.Tools.Checkout.Base.Uses(ctx, lists.Map(event.Record.Uses, playbook.ParseUse))
			break
		}
	}
	return err
}
