package gitlab_test

import (
	"testing"

	"threadsmith/config"
	"threadsmith/internal/fake/gitlabtest"
	"threadsmith/tracker/gitlab"
	"threadsmith/tracker/trackertest"
)

func fresh(t *testing.T) *gitlabtest.Project {
	t.Parallel()
	return gitlabtest.New(t)
}

func TestContract(t *testing.T) {
	t.Parallel()
	trackertest.TestTracker(t, func(t *testing.T) trackertest.Desk { return fresh(t) })
	trackertest.TestHost(t, func(t *testing.T) trackertest.Forge { return fresh(t) })
	trackertest.TestReviews(t, func(t *testing.T) trackertest.Forge { return fresh(t) })
	trackertest.TestHooks(t, fresh)
}

func TestLive(t *testing.T) {
	live := func(t *testing.T) *trackertest.LiveProject {
		return trackertest.Live(t, "gitlab", func(service config.Service) (*gitlab.GitLab, error) { return gitlab.New(service, nil) })
	}
	live(t)
	trackertest.TestTracker(t, func(t *testing.T) trackertest.Desk { return live(t) })
	trackertest.TestHost(t, func(t *testing.T) trackertest.Forge { return live(t) })
	trackertest.TestReviews(t, func(t *testing.T) trackertest.Forge { return live(t) })
}

func TestRename(t *testing.T) { trackertest.TestRename(t, fresh(t)) }
