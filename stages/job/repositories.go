package job

import (
	"context"

	"threadsmith/markers/markdown"
	"threadsmith/stages/project"
	"threadsmith/tracker"
)

// IsTemporary reports whether an error is one to wait out.
func IsTemporary(ctx context.Context, err error) bool {
	return err != nil && (ctx.Err() != nil || tracker.IsTemporary(err))
}

// WhyClosed says why text may not pass to a project.
func WhyClosed(link project.Link) markdown.Text {
	if link.Unsure {
		return "it is not known who can read both projects, and `visibility` in the config does not say."
	}
	return "more people may be able to read that project than this one."
}
