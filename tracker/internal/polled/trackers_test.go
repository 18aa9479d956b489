package polled_test

import (
	"net/http"
	"strings"
	"testing"

	"threadsmith/config"
	"threadsmith/internal/fake/jiratest"
	"threadsmith/internal/fake/polledtest"
	"threadsmith/internal/fake/youtracktest"
	"threadsmith/tracker"
	"threadsmith/tracker/jira"
	"threadsmith/tracker/trackertest"
	"threadsmith/tracker/youtrack"
)

const (
	enrol    = "threadsmith"
	writer   = trackertest.Writer
	stranger = trackertest.Stranger
)

// fake is any of the three, with a config that a test may change.
type fake struct {
	*polledtest.Board
	t       *testing.T
	service config.Service
	cursor  string
}

// onEach checks what Jira Cloud, Jira Data Center and YouTrack all promise beyond the contract.
func onEach(t *testing.T, test func(*testing.T, *fake)) {
	t.Parallel()
	sites := map[string]func(testing.TB) *jiratest.Server{"Cloud": jiratest.NewCloud, "DataCenter": jiratest.NewDataCenter}
	for name, start := range sites {
		t.Run(name, func(t *testing.T) {
			server := start(t)
			test(t, &fake{Board: server.Board, t: t, service: server.Config()})
		})
	}
	t.Run("YouTrack", func(t *testing.T) {
		server := youtracktest.New(t)
		test(t, &fake{Board: server.Board, t: t, service: server.Config()})
	})
}

func (f *fake) either(onJira, onYouTrack string) string {
	if f.Dialect.Kind == "jira" {
		return onJira
	}
	return onYouTrack
}

func (f *fake) connect() (tracker.Tracker, error) {
	if f.Dialect.Kind == "jira" {
		return jira.New(f.service, nil)
	}
	return youtrack.New(f.service, nil)
}

// adapter is new each time, as after a restart.
func (f *fake) adapter() tracker.Tracker {
	f.t.Helper()
	adapter, err := f.connect()
	f.must(err)
	return adapter
}

func (f *fake) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fake) open() string {
	return f.Open(writer, tracker.Draft{Title: "Cart", Labels: []string{enrol}})
}

func (f *fake) read(id string) tracker.Ticket {
	f.t.Helper()
	ticket, err := f.adapter().Ticket(f.t.Context(), id)
	f.must(err)
	return ticket
}

func (f *fake) step() tracker.Changes {
	f.t.Helper()
	changes, err := f.adapter().Changes(f.t.Context(), enrol, f.cursor)
	f.must(err)
	f.cursor = changes.Cursor
	return changes
}

// refuse answers the requests whose address holds part with a status that is not retried.
func (f *fake) refuse(part string) {
	f.Intercept(func(w http.ResponseWriter, req *http.Request) bool {
		refused := strings.Contains(req.URL.RequestURI(), part)
		if refused {
			w.WriteHeader(http.StatusConflict)
		}
		return refused
	})
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want an error with %q", err, part)
		}
	}
}
