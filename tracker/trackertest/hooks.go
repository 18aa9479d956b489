package trackertest

import (
	"errors"
	"io"
	"net/http"
	"slices"
	"sync"
	"testing"

	"threadsmith/tracker"
)

// TestHooks checks the promises of tracker.Hooked, for a Sender that is a Desk, a Forge or both.
func TestHooks[S interface {
	Service
	Sender
}](t *testing.T, fresh func(*testing.T) S) {
	runCases(t, fresh, []testCase[S]{{"Hooks", func(t *testing.T, service S) {
		desk, isDesk := Service(service).(Desk)
		forge, isForge := Service(service).(Forge)
		if !isDesk && !isForge {
			t.Fatal("the service is neither a Desk nor a Forge")
		}
		if isDesk {
			testTicketHooks(t, desk, service)
		}
		if isForge {
			testPullHooks(t, forge, service)
		}
	}}})
}

const hookSecret = "a-secret-of-more-than-thirty-two-characters"

// Delivery is a webhook as it arrived.
type Delivery struct {
	Header http.Header
	Body   []byte
}

// Inbox is a handler that keeps deliveries. The zero value is ready.
type Inbox struct {
	mu         sync.Mutex
	deliveries []Delivery
}

// ServeHTTP implements http.Handler.
func (in *Inbox) ServeHTTP(_ http.ResponseWriter, req *http.Request) {
	if body, err := io.ReadAll(req.Body); err == nil {
		in.mu.Lock()
		defer in.mu.Unlock()
		in.deliveries = append(in.deliveries, Delivery{req.Header, body})
	}
}

// Take returns the deliveries since the last Take.
func (in *Inbox) Take() []Delivery {
	in.mu.Lock()
	defer in.mu.Unlock()
	deliveries := in.deliveries
	in.deliveries = nil
	return deliveries
}

// await also checks that no delivery passes without its secret.
func (in *Inbox) await(t *testing.T, adapter tracker.Hooked, what string, names func(tracker.Touched) bool) {
	t.Helper()
	Eventually(t, "a delivery for "+what, func() bool {
		return slices.ContainsFunc(in.Take(), func(d Delivery) bool {
			for _, refused := range []struct {
				header http.Header
				secret string
			}{{d.Header, hookSecret + "x"}, {d.Header, ""}, {http.Header{}, hookSecret}, {http.Header{}, ""}} {
				if _, err := adapter.Hook(refused.header, d.Body, refused.secret); !errors.Is(err, tracker.ErrSignature) {
					t.Errorf("with %d headers and the secret %q: %v", len(refused.header), refused.secret, err)
				}
			}
			touched, err := adapter.Hook(d.Header, d.Body, hookSecret)
			must(t, err)
			return names(touched)
		})
	})
}

func testTicketHooks(t *testing.T, desk Desk, sender Sender) {
	commented := openEnrolled(desk, "One")
	labelled := desk.Open(Writer, tracker.Draft{Title: "Two"})
	closed := openEnrolled(desk, "Three")
	var inbox Inbox
	sender.SendHooks(&inbox, hookSecret)
	await := func(what, id string) {
		t.Helper()
		inbox.await(t, desk.Tracker().(tracker.Hooked), what, func(touched tracker.Touched) bool {
			return slices.Equal(touched.Tickets, []string{id}) && len(touched.Pulls) == 0
		})
	}
	approval := desk.Comment(Writer, commented, "approve")
	await("a comment", commented)
	adapter := desk.Tracker()
	self, err := adapter.Self(t.Context())
	must(t, err)
	awaitEdit := func(what string, onlyEdit, isOwn bool) {
		t.Helper()
		inbox.await(t, adapter.(tracker.Hooked), what, func(touched tracker.Touched) bool {
			return slices.Equal(touched.Tickets, []string{commented}) && touched.OnlyEdit == onlyEdit && touched.IsEditBy(self) == isOwn
		})
	}
	status := postStatus(t, adapter, commented)
	awaitEdit("the bridge's comment", false, false)
	must(t, adapter.Edit(t.Context(), commented, status.ID, "[STATUS] Forging"))
	awaitEdit("the bridge's edit", true, true)
	desk.Edit(commented, approval, "cancel")
	awaitEdit("a person's edit", true, false)
	desk.Label(labelled, enrol)
	await("a label", labelled)
	desk.Close(closed)
	await("a closing", closed)
	await("a new ticket", openEnrolled(desk, "Four"))
}

func testPullHooks(t *testing.T, forge Forge, sender Sender) {
	r := openForReview(t, forge, 1)
	adapter := forge.Host().(tracker.Hooked)
	var inbox Inbox
	sender.SendHooks(&inbox, hookSecret)
	await := func(what string) {
		t.Helper()
		inbox.await(t, adapter, what, func(touched tracker.Touched) bool {
			return slices.Contains(touched.Pulls, r.id) && len(touched.Tickets) == 0
		})
	}
	forge.FollowUp(Writer, r.id, tracker.Discussion{}, "Why?")
	await("a comment on a pull request")
	forge.Remark(Writer, r.id, tracker.Remark{Path: r.change.file, Line: 1, Body: "Rename this"})
	await("a remark")
	forge.ReportCheck(r.change.head, "test", tracker.CheckFailed, "FAIL")
	inbox.await(t, adapter, "a check", func(touched tracker.Touched) bool { return slices.Contains(touched.Commits, r.change.head) })
	forge.ClosePull(r.id)
	await("the closing of a pull request")
}
