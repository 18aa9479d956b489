package jira_test

import (
	"os"
	"testing"

	"threadsmith/config"
	"threadsmith/internal/fake/jiratest"
	"threadsmith/tracker/jira"
	"threadsmith/tracker/trackertest"
)

type starter func(*testing.T) *jiratest.Server

// onBoth runs a test on Cloud and on Data Center.
func onBoth(t *testing.T, test func(*testing.T, starter)) {
	sites := map[string]func(testing.TB) *jiratest.Server{"Cloud": jiratest.NewCloud, "DataCenter": jiratest.NewDataCenter}
	for name, start := range sites {
		t.Run(name, func(t *testing.T) {
			test(t, func(t *testing.T) *jiratest.Server {
				t.Parallel()
				return start(t)
			})
		})
	}
}

func open(service config.Service) (*jira.Jira, error) { return jira.New(service, nil) }

func TestContract(t *testing.T) {
	onBoth(t, func(t *testing.T, fresh starter) {
		trackertest.TestTracker(t, func(t *testing.T) trackertest.Desk { return fresh(t) })
		trackertest.TestHooks(t, fresh)
	})
}

// liveSite names people by their addresses on Cloud, which has no logins.
type liveSite struct{ *trackertest.LiveProject }

func (site liveSite) Name(who trackertest.Person) string {
	if site.Config().User == "" {
		return site.LiveProject.Name(who)
	}
	roles := map[trackertest.Person]string{trackertest.Bridge: "BRIDGE", trackertest.Writer: "WRITER"}
	return os.Getenv("THREADSMITH_LIVE_JIRA_" + roles[who] + "_USER")
}

func TestLive(t *testing.T) {
	trackertest.TestTracker(t, func(t *testing.T) trackertest.Desk { return liveSite{trackertest.Live(t, "jira", open)} })
}
