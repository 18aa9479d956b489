package server

import (
	"context"
	"errors"
	"io"
	"net/http"

	"threadsmith/scanner"
	"threadsmith/tracker"
)

const (
	// maxHook is the size of the largest body that any of the services delivers.
	maxHook = 25 << 20
	// maxHooksAtOnce bounds the memory that senders can take before their signatures have been checked.
	maxHooksAtOnce = 8
)

// hooks takes webhooks. A webhook only says what to read again, so losing one costs time and nothing else.
type hooks struct {
	projects   []*scanner.Project
	onAccepted func(project string)
	slots      chan struct{}
}

func newHooks(projects []*scanner.Project, onAccepted func(project string)) *hooks {
	return &hooks{projects: projects, onAccepted: onAccepted, slots: make(chan struct{}, maxHooksAtOnce)}
}

func (h *hooks) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	scanned := scanner.Named(h.projects, r.PathValue("project"))
	if scanned == nil {
		http.Error(w, "there is no such project", http.StatusNotFound)
		return
	}
	secret := scanned.Project.Config.WebhookSecret()
	switch {
	case secret == "":
		http.Error(w, "the project takes no webhooks: set webhook_secret_env, and export that variable", http.StatusForbidden)
		return
	case r.ContentLength > maxHook:
		http.Error(w, "the body is too large", http.StatusRequestEntityTooLarge)
		return
	}
	select {
	case h.slots <- struct{}{}:
		defer func() { <-h.slots }()
	case <-r.Context().Done():
		return
	}
	var touched tracker.Touched
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxHook))
	if err == nil {
		touched, err = readDelivery(scanned, r.Header, body, secret)
	}
	switch {
	case errors.As(err, new(*http.MaxBytesError)):
		http.Error(w, "the body is too large", http.StatusRequestEntityTooLarge)
	case errors.Is(err, tracker.ErrSignature):
		http.Error(w, tracker.ErrSignature.Error(), http.StatusUnauthorized)
	case err != nil:
		http.Error(w, "the delivery cannot be read", http.StatusBadRequest)
	default:
		h.onAccepted(scanned.Name())
		if !isOwnEdit(r.Context(), scanned, touched) {
			scanned.Index.Touch(touched)
		}
		w.WriteHeader(http.StatusAccepted)
	}
}

// readDelivery shows a delivery to both of a project's services, since either may have sent it.
// Only the tracker is believed about tickets, and only the host about pull requests and commits.
func readDelivery(scanned *scanner.Project, header http.Header, body []byte, secret string) (tracker.Touched, error) {
	read := func(service tracker.People) (tracker.Touched, error) {
		if hooked, ok := service.(tracker.Hooked); ok {
			return hooked.Hook(header, body, secret)
		}
		return tracker.Touched{}, tracker.ErrSignature
	}
	fromTracker, trackerErr := read(scanned.Project.Tracker)
	fromHost, hostErr := read(scanned.Project.Host)
	switch {
	case trackerErr == nil || hostErr == nil:
		touched := fromTracker
		touched.Pulls = fromHost.Pulls
		touched.Commits = fromHost.Commits
		return touched, nil
	case errors.Is(trackerErr, tracker.ErrSignature):
		// The tracker did not send it, so the host's reason says more.
		return tracker.Touched{}, hostErr
	}
	return tracker.Touched{}, trackerErr
}

// isOwnEdit reports whether the bridge itself edited a comment, as it often does with its status. That is no reason to wake it.
func isOwnEdit(ctx context.Context, scanned *scanner.Project, touched tracker.Touched) bool {
	if !touched.OnlyEdit {
		return false
	}
	identity, err := scanned.Project.Identity(ctx)
	return err == nil && touched.IsEditBy(identity.Self)
}
