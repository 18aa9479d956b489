package gitlab

import (
	"context"

	"threadsmith/tracker"
)

// Edit is not built yet.
func (*GitLab) Edit(context.Context, string, string, string) error { return tracker.ErrUnsupported }

// Rerun is not built yet.
func (*GitLab) Rerun(context.Context, tracker.Check) error { return tracker.ErrUnsupported }

// Resolve is not built yet.
func (*GitLab) Resolve(context.Context, string, tracker.Discussion) error {
	return tracker.ErrUnsupported
}
