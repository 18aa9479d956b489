package index

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"threadsmith/config"
	"threadsmith/internal/expect"
	"threadsmith/internal/secrets"
	"threadsmith/stages/project"
	"threadsmith/tracker"
	"threadsmith/tracker/local"
)

// countingHost notes the cursors that its feed is asked from, each of which is longer than the last.
type countingHost struct {
	*local.Repository
	cursors []string
}

func (h *countingHost) PullChanges(_ context.Context, cursor string) (tracker.PullChanges, error) {
	h.cursors = append(h.cursors, cursor)
	return tracker.PullChanges{Cursor: cursor + "+"}, nil
}

type deafObserver struct{}

func (deafObserver) Touched(string)           {}
func (deafObserver) Changed(string)           {}
func (deafObserver) Unreadable(string, error) {}
func (deafObserver) Readable(string)          {}
func (deafObserver) Forgotten(string)         {}

func TestSyncThreadsLeavesTheHostsChangesForTheNextSync(t *testing.T) {
	dir := t.TempDir()
	file := filepath.Join(dir, config.DefaultFile)
	expect.OK(t, os.WriteFile(file, []byte("projects: [{name: shop, tracker: {kind: local}, host: {kind: local}}]"), 0o600))
	loaded := expect.Value(config.Load(file, nil))(t)
	tickets := local.NewTickets(filepath.Join(dir, "tickets"), local.Bridge)
	host := &countingHost{Repository: local.NewRepository(dir)}
	p := expect.Value(project.Open(project.Options{
		Config: loaded.Projects[0], Siblings: loaded.Projects, Tracker: tickets, Host: host,
		Dir: filepath.Join(dir, "state"), Secrets: new(secrets.Set), Log: slog.New(slog.DiscardHandler),
	}))(t)
	p.Assume(project.Identity{Self: local.Account(local.Bridge)})
	x := New(p, deafObserver{})

	expect.OK(t, x.Sync(t.Context()))
	expect.Value(tickets.Create(t.Context(), tracker.Draft{Title: "Greet", Labels: []string{"threadsmith"}}))(t)
	expect.OK(t, x.SyncThreads(t.Context()))
	expect.Equal(t, len(x.Tickets()), 1)
	expect.OK(t, x.Sync(t.Context()))
	expect.Equal(t, host.cursors, []string{"", "+"})
}
