package github

import (
	"context"

	"threadsmith/tracker"
)

// Edit is not built yet.
func (*GitHub) Edit(context.Context, string, string, string) error { return tracker.ErrUnsupported }

// Rerun is not built yet.
func (*GitHub) Rerun(context.Context, tracker.Check) error { return tracker.ErrUnsupported }

// Resolve is not built yet.
func (*GitHub) Resolve(context.Context, string, tracker.Discussion) error {
	return tracker.ErrUnsupported
}
