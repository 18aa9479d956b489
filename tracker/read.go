package tracker

import (
	"context"
	"errors"
	"regexp"
	"strings"
	"sync"

	"threadsmith/internal/parallel"
)

// ReadEach reads the tickets with those ids, a few at a time, and adds them to c.
// One that is not found is noted as gone. One that fails is noted as unread, and stops no other.
func (c *Changes) ReadEach(ctx context.Context, ids []string, read func(context.Context, string) (Ticket, error)) {
	var mu sync.Mutex
	parallel.Each(len(ids), func(i int) {
		ticket, err := read(ctx, ids[i])
		mu.Lock()
		defer mu.Unlock()
		switch {
		case err == nil:
			c.Tickets = append(c.Tickets, ticket)
		case errors.Is(err, ErrNotFound):
			c.Gone = append(c.Gone, ids[i])
		default:
			c.Fail(ids[i], err)
		}
	})
}

// Fail notes a ticket as unread.
func (c *Changes) Fail(id string, err error) {
	if c.Unread == nil {
		c.Unread = map[string]error{}
	}
	c.Unread[id] = err
}

var numbered = regexp.MustCompile(`^(?:#?|(https?://.*)/(?:issues|work_items)/)([1-9]\d*)(?:[/?#].*)?$`)

// NumberIn is TicketID for trackers that number their tickets. It takes 12,
// #12, or the URL of a ticket below the project's page.
func NumberIn(ref, page string) (id string, ok bool) {
	match := numbered.FindStringSubmatch(strings.TrimSpace(ref))
	if match == nil {
		return "", false
	}
	project, number := match[1], match[2]
	// GitLab's URLs have "/-" between the project and the rest.
	if project != "" && !strings.EqualFold(strings.TrimSuffix(project, "/-"), page) {
		return "", false
	}
	return number, true
}
