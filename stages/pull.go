package stages

import (
	"context"
	"slices"

	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/decide"
	"threadsmith/stages/ticket"
	"threadsmith/tracker"
)

// tellPull does on the pull request what goes with a note, though a closed one gets only the reaction.
// The note's key keeps it from being said twice.
func (t *turn) tellPull(ctx context.Context, pull *ticket.Pull, onPull decide.OnPull, key string) error {
	host := t.project.Host
	if reactor, canReact := host.(tracker.PullReactor); canReact && onPull.Heard != "" {
		if err := reactor.ReactOnPull(ctx, pull.ID, onPull.Heard); err != nil {
			t.project.Log.Warn("a comment got no reaction", "pull", pull.ID, "error", err)
		}
	}
	if onPull.Say == "" || !pull.IsOpen() {
		return nil
	}
	feedback, err := host.Feedback(ctx, pull.ID)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(feedback.Conversation, func(comment tracker.Comment) bool {
		record := markers.RecordOf(comment)
		return record != nil && record.Key == key
	}) {
		return nil
	}
	if err := t.lease.Confirm(ctx); err != nil {
		return err
	}
	return host.Reply(ctx, pull.ID, tracker.Discussion{}, string(markdown.Paragraphs(onPull.Say, markers.Record{Key: key}.Folded())))
}
