// Package quota lets the projects that share a login share its rate limits too.
// A program makes one Set, and gives it to every adapter that it opens.
package quota

import "threadsmith/tracker/internal/httpapi"

// Set holds what is known of each login's rate limits. Its zero value is ready for use.
// The adapters' transport fills it, and NextPoll says when a service may be polled again.
type Set = httpapi.Quotas
