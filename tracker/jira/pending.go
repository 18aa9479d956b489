package jira

import (
	"context"

	"threadsmith/tracker"
)

// Edit is not built yet.
func (*Jira) Edit(context.Context, string, string, string) error { return tracker.ErrUnsupported }
