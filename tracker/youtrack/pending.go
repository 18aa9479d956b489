package youtrack

import (
	"context"

	"threadsmith/tracker"
)

// Edit is not built yet.
func (*YouTrack) Edit(context.Context, string, string, string) error { return tracker.ErrUnsupported }
