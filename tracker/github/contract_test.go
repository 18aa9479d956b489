package github_test

import (
	"testing"
	"time"

	"threadsmith/config"
	"threadsmith/internal/fake/githubtest"
	"threadsmith/tracker/github"
	"threadsmith/tracker/trackertest"
)

func fresh(t *testing.T) *githubtest.Server {
	t.Helper()
	t.Parallel()
	return githubtest.New(t)
}

func runSuite[S interface {
	trackertest.Desk
	trackertest.Forge
}](t *testing.T, fresh func(*testing.T) S) {
	t.Helper()
	trackertest.TestTracker(t, func(t *testing.T) trackertest.Desk { return fresh(t) })
	trackertest.TestHost(t, func(t *testing.T) trackertest.Forge { return fresh(t) })
	trackertest.TestReviews(t, func(t *testing.T) trackertest.Forge { return fresh(t) })
}

func TestContract(t *testing.T) {
	t.Parallel()
	runSuite(t, fresh)
	trackertest.TestHooks(t, fresh)
}

func TestLive(t *testing.T) {
	runSuite(t, func(t *testing.T) *trackertest.LiveProject {
		return trackertest.Live(t, "github", func(service config.Service) (*github.GitHub, error) { return github.New(service, nil) })
	})
}

func TestRename(t *testing.T) { trackertest.TestRename(t, fresh(t)) }

func TestRenameAsAnApp(t *testing.T) {
	server := fresh(t)
	server.UseApp(time.Hour)
	trackertest.TestRename(t, server)
}
