package gittest

import (
	"io"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"threadsmith/internal/testneed"
)

// Token is the password that a Host accepts, from any user.
const Token = "made-up-token-0123456789"

// Host serves repositories with git's own HTTP backend, and notes each request.
type Host struct {
	Server  *httptest.Server
	Backend http.Handler
	// Public lets requests in without the token.
	Public bool

	t    testing.TB
	root string

	mu       sync.Mutex
	requests []*http.Request
	fault    Fault
}

// Fault may answer a request in the backend's place.
type Fault func(http.ResponseWriter, *http.Request) (answered bool)

// NewHost starts a host that stops when the test ends.
func NewHost(t testing.TB) *Host {
	h := NewUnstartedHost(t)
	h.Server.Start()
	return h
}

// NewUnstartedHost leaves it to the caller to start Server, for example with TLS.
func NewUnstartedHost(t testing.TB) *Host {
	h := &Host{t: t, root: t.TempDir()}
	h.Backend = &cgi.Handler{
		Path:   testneed.Program(t, "git"),
		Args:   []string{"http-backend"},
		Env:    []string{"GIT_PROJECT_ROOT=" + h.root, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=bridge"},
		Stderr: io.Discard,
	}
	h.Server = httptest.NewUnstartedServer(h)
	t.Cleanup(h.Server.Close)
	return h
}

func (h *Host) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	h.mu.Lock()
	h.requests = append(h.requests, r.Clone(r.Context()))
	fault := h.fault
	h.mu.Unlock()

	_, secret, _ := r.BasicAuth()
	if secret != Token && !h.Public {
		w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	answered := fault != nil && fault(w, r)
	if !answered {
		h.Backend.ServeHTTP(w, r)
	}
}

// Inject offers every later request to a fault first. Nil removes the fault.
func (h *Host) Inject(fault Fault) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.fault = fault
}

// Drain returns the requests since its last call.
func (h *Host) Drain() []*http.Request {
	h.mu.Lock()
	defer h.mu.Unlock()
	requests := h.requests
	h.requests = nil
	return requests
}

// Serve publishes a repository under a name, and returns its URL.
func (h *Host) Serve(name string, r *Repo) (url string) {
	check(h.t, os.Symlink(filepath.Join(r.Dir, ".git"), filepath.Join(h.root, name+".git")))
	return h.Server.URL + "/" + name + ".git"
}
