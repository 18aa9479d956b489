package repair

import (
	"context"
	"slices"

	"threadsmith/internal/agent"
	"threadsmith/internal/plaintext"
	"threadsmith/internal/workspace"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/prompt"
	"threadsmith/stages/setback"
	"threadsmith/stages/writer"
)

// keepPeoplesWork sends a repair back once if it takes back what people did or asked for, and then leaves it to a person.
func (r *repairer) keepPeoplesWork(
	ctx context.Context, t writer.Task, made writer.Change, peoples []workspace.Commit,
) (writer.Change, error) {
	undone, err := r.undoneBy(ctx, made, peoples)
	if err != nil || len(undone) == 0 {
		return made, err
	}
	const title = "changes by people that you have taken back: restore them, and mend the trouble in another way or leave it"
	trouble := prompt.Section{Title: title, Text: plaintext.Bullets(undone), Rank: prompt.Essential}
	if err := r.writer.Revise(ctx, t, agent.Repair, []prompt.Section{trouble}, &made); err != nil || made.Tree == "" {
		return made, err
	}
	made, err = r.writer.Mend(ctx, t, made)
	if err != nil {
		return made, err
	}
	undone, err = r.undoneBy(ctx, made, peoples)
	if err != nil || len(undone) == 0 {
		return made, err
	}
	gist := markdown.Sprintf("The repair would undo what a person did or asked for (%s), so it was not published.", markdown.Codes(undone))
	return made, setback.Blocked(gist, "fix the branch, or ask for the change in a comment and "+markers.ThenResume)
}

// undoneBy names each file and commit of people's that a change takes back in part or in whole.
func (r *repairer) undoneBy(ctx context.Context, made writer.Change, peoples []workspace.Commit) (undone []string, err error) {
	w := r.writer
	if made.Tree == "" || len(peoples) == 0 {
		return nil, nil
	}
	ours, err := w.Mirror.Patches(ctx, made.From, made.Tree)
	if err != nil {
		return nil, err
	}
	for _, commit := range peoples {
		theirs, err := w.Mirror.Patches(ctx, commit.Parents[0], commit.ID)
		if err != nil {
			return nil, err
		}
		// Not every change has lines, as that of an image or of a mode shows. So a file that is as it was before is undone too.
		since, err := w.Mirror.Changes(ctx, commit.Parents[0], made.Tree)
		if err != nil {
			return nil, err
		}
		for _, patch := range theirs {
			at := slices.IndexFunc(ours, func(our workspace.Patch) bool { return our.Path == patch.Path })
			if at >= 0 && (patch.IsUndoneBy(ours[at]) || !slices.Contains(workspace.Paths(since), patch.Path)) {
				undone = append(undone, patch.Path+" in "+markers.ShortCommit(commit.ID))
			}
		}
	}
	return undone, nil
}
