package gitea

import (
	"context"

	"threadsmith/tracker"
)

// Edit is not built yet.
func (*Gitea) Edit(context.Context, string, string, string) error { return tracker.ErrUnsupported }

// Rerun is not built yet.
func (*Gitea) Rerun(context.Context, tracker.Check) error { return tracker.ErrUnsupported }

// Resolve is not built yet.
func (*Gitea) Resolve(context.Context, string, tracker.Discussion) error {
	return tracker.ErrUnsupported
}
