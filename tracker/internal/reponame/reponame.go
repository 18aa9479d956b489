// Package reponame keeps the name of a repository that may have been renamed or moved since the config was written.
package reponame

import (
	"path"
	"strings"
	"sync/atomic"

	"threadsmith/tracker"
)

// Name is a path such as owner/repository. It is safe for concurrent use.
type Name struct {
	configured string
	current    atomic.Pointer[string]
}

// New starts with the name in the config.
func New(configured string) *Name {
	n := &Name{configured: configured}
	n.current.Store(&configured)
	return n
}

// Configured never changes.
func (n *Name) Configured() string { return n.configured }

// String is the newest name that is known.
func (n *Name) String() string { return *n.current.Load() }

// Owner is all of the name but its last part.
func (n *Name) Owner() string { return path.Dir(n.String()) }

// Base is the last part of the name.
func (n *Name) Base() string { return path.Base(n.String()) }

// Learn takes the name that the service has given, and reports whether it is news.
func (n *Name) Learn(name string) bool {
	if !strings.Contains(name, "/") || strings.EqualFold(name, n.String()) {
		return false
	}
	n.current.Store(&name)
	return true
}

// Is reports whether name is the configured or the newest one.
func (n *Name) Is(name string) bool {
	return strings.EqualFold(name, n.configured) || strings.EqualFold(name, n.String())
}

// TicketID is tracker.NumberIn for the pages of both names on a server.
func (n *Name) TicketID(ref, server string) (id string, ok bool) {
	if id, ok := tracker.NumberIn(ref, server+"/"+n.configured); ok {
		return id, true
	}
	return tracker.NumberIn(ref, server+"/"+n.String())
}
