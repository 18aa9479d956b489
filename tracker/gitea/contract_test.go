package gitea_test

import (
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"threadsmith/internal/fake/giteatest"
	"threadsmith/tracker"
	"threadsmith/tracker/gitea"
	"threadsmith/tracker/trackertest"
)

func fresh(t *testing.T) *giteatest.Project {
	t.Parallel()
	return giteatest.New(t)
}

func desk(t *testing.T) trackertest.Desk   { return fresh(t) }
func forge(t *testing.T) trackertest.Forge { return fresh(t) }

func TestTracker(t *testing.T) { t.Parallel(); trackertest.TestTracker(t, desk) }
func TestHost(t *testing.T)    { t.Parallel(); trackertest.TestHost(t, forge) }
func TestReviews(t *testing.T) { t.Parallel(); trackertest.TestReviews(t, forge) }
func TestHooks(t *testing.T)   { t.Parallel(); trackertest.TestHooks(t, fresh) }

func TestLive(t *testing.T) {
	runSuite(t, func(t *testing.T) *trackertest.LiveProject { return trackertest.Live(t, "gitea", gitea.New) })
}

func runSuite(t *testing.T, live func(*testing.T) *trackertest.LiveProject) {
	trackertest.TestTracker(t, func(t *testing.T) trackertest.Desk { return live(t) })
	trackertest.TestHost(t, func(t *testing.T) trackertest.Forge { return live(t) })
	trackertest.TestReviews(t, func(t *testing.T) trackertest.Forge { return live(t) })
}

func TestTheLiveSetUpOnTheTestServer(t *testing.T) {
	p := giteatest.New(t)
	const prefix = "THREADSMITH_LIVE_GITEA_"
	t.Setenv(prefix+"URL", p.URL)
	t.Setenv(prefix+"PROJECT", p.Config().Project)
	roles := map[string]trackertest.Person{
		"BRIDGE":   trackertest.Bridge,
		"WRITER":   trackertest.Writer,
		"STRANGER": trackertest.Stranger,
	}
	for role, who := range roles {
		t.Setenv(prefix+role+"_TOKEN", os.Getenv(p.ConfigAs(who).TokenEnv))
	}
	runSuite(t, func(t *testing.T) *trackertest.LiveProject {
		if !slices.Contains([]string{"Feed", "Rights", "Repo"}, path.Base(t.Name())) {
			t.Skip("a few cases are enough to show that the set-up works")
		}
		return trackertest.Live(t, "gitea", gitea.New)
	})
}

func TestLongTextKeepsEveryCharacter(t *testing.T) {
	t.Parallel()
	adapter := giteatest.New(t).Tracker()
	text := strings.Repeat("日本語😀ö\"<\n", 3000) + "end"
	ticket, err := adapter.Create(t.Context(), tracker.Draft{Title: "Long", Description: text})
	must(t, err)
	must(t, adapter.Post(t.Context(), ticket.ID, text))
	ticket, err = adapter.Ticket(t.Context(), ticket.ID)
	if err != nil || ticket.Description != text || ticket.Comments[0].Body != text {
		t.Errorf("the text was changed on its way: %v", err)
	}
}

func TestRename(t *testing.T) { trackertest.TestRename(t, fresh(t)) }
