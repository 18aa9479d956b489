package polled

import (
	"context"
	"errors"
	"regexp"
	"time"

	"threadsmith/tracker"
)

// Anonymous is the id and login given to the author of a text that has none. No name in a config file stands for it.
const Anonymous = "anonymous"

// ErrNoRights is the answer to CanWrite.
var ErrNoRights = errors.New("this tracker cannot say who may push: trust.approvers is required")

// WhoAmI checks that the token works, and returns its account and the service's present time.
type WhoAmI func(context.Context) (self tracker.Account, now time.Time, err error)

// Common supplies the methods of tracker.Tracker that are the same for Jira and YouTrack. Each embeds it.
type Common struct {
	key    Key
	site   *regexp.Regexp
	whoAmI WhoAmI
}

// NewCommon takes the project's key, and a pattern for the start of its tickets' URLs.
func NewCommon(key Key, site *regexp.Regexp, whoAmI WhoAmI) Common {
	return Common{key: key, site: site, whoAmI: whoAmI}
}

// Self implements tracker.Tracker.
func (c Common) Self(ctx context.Context) (tracker.Account, error) {
	self, _, err := c.whoAmI(ctx)
	return self, err
}

// CanWrite implements tracker.Tracker. It always fails, since these services hold no code.
func (Common) CanWrite(context.Context, tracker.Account) (bool, error) { return false, ErrNoRights }

// TicketID implements tracker.Tracker.
func (c Common) TicketID(ref string) (string, bool) { return c.key.Find(ref, c.site) }
