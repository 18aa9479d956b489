package jira_test

import (
	"os"
	"testing"

	"threadsmith/config"
	"threadsmith/internal/fake/jiratest"
	"threadsmith/tracker"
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

func TestAnEditIsQuietWhereItMayBeAndStaysInternal(t *testing.T) {
	for _, noSilence := range []bool{false, true} {
		site := jiratest.NewCloud(t)
		site.MakeServiceDesk()
		site.SetQuirks(jiratest.Quirks{NoSilence: noSilence})
		adapter := site.Tracker()
		id := site.Open(trackertest.Writer, tracker.Draft{Title: "Help"})
		err := adapter.Edit(t.Context(), id, site.Internal(trackertest.Bridge, id, "Planning"), "Forging")
		if c := site.Stored(id).Comments[0]; err != nil || c.Edited.IsZero() || !c.Internal || c.Notified != noSilence {
			t.Errorf("without the right to silence: %v; the comment is %+v, %v", noSilence, c, err)
		}
	}
}

func TestDeletionsBeyondTheFirstPageOfTheHistory(t *testing.T) {
	site := jiratest.NewCloud(t)
	site.SetQuirks(jiratest.Quirks{ShortPages: true})
	id := site.Open(trackertest.Writer, tracker.Draft{Title: "Busy"})
	for range 20 {
		site.Delete(id, site.Comment(trackertest.Writer, id, "Never mind"))
	}
	changes, err := site.Tracker().Changes(t.Context(), "threadsmith", "")
	if err != nil || len(changes.Tickets) != 1 || len(changes.Tickets[0].Deletions) != 20 {
		t.Errorf("read %+v, %v", changes, err)
	}
}
