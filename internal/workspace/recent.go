package workspace

import (
	"context"
	"time"
)

// recentFor is how long FetchRecent believes what the host has shown.
const recentFor = 10 * time.Second

// sighting is where a ref was on the host, and when.
type sighting struct {
	commit string
	at     time.Time
}

// FetchRecent is Fetch for full names, and for a caller that can do with the host as it was moments ago.
// Just after a push, it therefore makes no request.
func (m *Mirror) FetchRecent(ctx context.Context, refs ...string) (map[string]string, error) {
	found := map[string]string{}
	for _, ref := range refs {
		seen, _ := m.sightings.Get(ref)
		if seen.commit == "" || time.Since(seen.at) > recentFor {
			return m.Fetch(ctx, refs...)
		}
		found[ref] = seen.commit
	}
	return found, nil
}

// noteSeen takes an empty commit for a ref that does not exist.
func (m *Mirror) noteSeen(ref, commit string) {
	m.sightings.Add(ref, sighting{commit: commit, at: time.Now()})
}
