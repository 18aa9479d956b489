package local

import (
	"context"
	"regexp"
	"strings"

	"threadsmith/tracker"
)

// Bridge is the name that the bridge's own comments carry.
const Bridge = "threadsmith"

var notInName = regexp.MustCompile(`[\s\p{Z}\p{Cf},:<]+`)

// Account is whoever goes by a name. Only the folder's permissions vouch for it.
func Account(name string) tracker.Account {
	name = notInName.ReplaceAllString(strings.TrimSpace(storable(name)), "-")
	return tracker.Account{ID: strings.ToLower(name), Login: name, App: strings.EqualFold(name, Bridge)}
}

// people supplies the methods of tracker.People to Tickets and Repository.
type people struct{ self tracker.Account }

// Self implements tracker.People.
func (p people) Self(context.Context) (tracker.Account, error) { return p.self, nil }

// Named implements tracker.People.
func (people) Named(_ context.Context, who tracker.Account, name string) (bool, error) {
	return who.ID == Account(name).ID, nil
}

// CanWrite implements tracker.People. Whoever commented could write to the folder.
func (people) CanWrite(_ context.Context, who tracker.Account) (bool, error) {
	return !who.App, nil
}
