package github

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	sdk "github.com/google/go-github/v66/github"

	"threadsmith/tracker"
	"threadsmith/tracker/internal/httpapi"
)

// issue is a ticket as GraphQL shows it. GitHub allows it no more than 100 labels.
type issue struct {
	ID               string
	Number           int
	URL, Title, Body string
	Closed           bool
	Author           actor
	Labels           page[struct{ Name string }]
	Comments         page[comment]
	TimelineItems    page[deletion]
}

func issueComments() connection[comment] {
	return connection[comment]{on: "Issue", name: "comments", fields: commentFields}
}

type deletion struct{ CreatedAt time.Time }

func issueDeletions() connection[deletion] {
	return connection[deletion]{
		on:     "Issue",
		name:   "timelineItems",
		fields: `... on CommentDeletedEvent { createdAt }`,
		filter: `, itemTypes: [COMMENT_DELETED_EVENT]`,
	}
}

func issueFields() string {
	return `id number url title body closed ` + authorField + ` labels(first: 100) { nodes { name } } ` +
		issueComments().first() + issueDeletions().first()
}

// complete reads the rest of a long thread.
func (g *GitHub) complete(ctx context.Context, from issue) (tracker.Ticket, error) {
	comments, err := issueComments().readAll(ctx, g, from.ID, from.Comments)
	if err != nil {
		return tracker.Ticket{}, err
	}
	deletions, err := issueDeletions().readAll(ctx, g, from.ID, from.TimelineItems)
	if err != nil {
		return tracker.Ticket{}, err
	}
	ticket := tracker.Ticket{
		Draft:    tracker.Draft{Title: from.Title, Description: from.Body},
		ID:       idOf(from.Number),
		URL:      from.URL,
		Author:   from.Author.account(),
		Closed:   from.Closed,
		Comments: slices.Grow([]tracker.Comment(nil), len(comments)),
	}
	for _, label := range from.Labels.Nodes {
		ticket.Labels = append(ticket.Labels, label.Name)
	}
	for _, deleted := range deletions {
		ticket.Deletions = append(ticket.Deletions, deleted.CreatedAt)
	}
	for _, c := range comments {
		ticket.Comments = append(ticket.Comments, c.toComment())
	}
	return ticket, nil
}

func (g *GitHub) readTicket(ctx context.Context, id string) (tracker.Ticket, error) {
	found, err := queryByNumber[issue](ctx, g, "issue", id, issueFields())
	if err != nil {
		return tracker.Ticket{}, err
	}
	return g.complete(ctx, found)
}

// addTicket completes an issue and adds it to changes, or notes it as unread.
func (g *GitHub) addTicket(ctx context.Context, changes *tracker.Changes, from issue) {
	if ticket, err := g.complete(ctx, from); err != nil {
		changes.Fail(idOf(from.Number), err)
	} else {
		changes.Tickets = append(changes.Tickets, ticket)
	}
}

// readTickets reads many tickets to a request. A batch that fails is read one by one, to find the cause.
func (g *GitHub) readTickets(ctx context.Context, changes *tracker.Changes, numbers []int) error {
	slices.Sort(numbers)
	for batch := range slices.Chunk(slices.Compact(numbers), pageSize/2) {
		var selection strings.Builder
		var ids []string
		for _, number := range batch {
			fmt.Fprintf(&selection, "n%d: issue(number: %[1]d) { %s } ", number, issueFields())
			ids = append(ids, idOf(number))
		}
		found, err := queryRepository[map[string]issue](ctx, g, "", selection.String(), httpapi.Variables{})
		if _, limited := errors.AsType[*httpapi.LimitedError](err); limited || ctx.Err() != nil {
			return errors.Join(err, ctx.Err())
		}
		if err != nil || slices.ContainsFunc(ids, func(id string) bool { return found["n"+id].Number == 0 }) {
			changes.ReadEach(ctx, ids, g.readTicket)
			continue
		}
		for _, id := range ids {
			g.addTicket(ctx, changes, found["n"+id])
		}
	}
	return nil
}

// knownTicket is a ticket, and a digest of what REST showed of it at the time.
type knownTicket struct {
	digest [sha256.Size]byte
	ticket tracker.Ticket
}

// restView is a ticket as REST shows it, which is without its times of editing.
type restView struct {
	Issue    *sdk.Issue
	Comments []restComment
}

type restComment struct {
	ID      int64
	Body    string
	User    struct{ Login string }
	Updated time.Time `json:"updated_at"`
}

// Ticket implements tracker.Tracker. While REST answers with 304s, it costs no quota.
func (g *GitHub) Ticket(ctx context.Context, id string) (tracker.Ticket, error) {
	seen, err := g.readRESTView(ctx, id)
	if err != nil {
		return tracker.Ticket{}, err
	}
	text, err := json.Marshal(seen)
	if err != nil {
		return tracker.Ticket{}, err
	}
	digest := sha256.Sum256(text)
	known, _ := g.tickets.Get(id)
	if known.digest != digest {
		known.ticket, err = g.readTicket(ctx, id)
		if err != nil {
			return tracker.Ticket{}, err
		}
		// The two reads may differ, and an older one must not be kept under a newer digest.
		if seen.matches(known.ticket) {
			g.tickets.Put(id, knownTicket{digest, known.ticket}, len(text))
		}
	}
	ticket := known.ticket
	ticket.Labels = slices.Clone(ticket.Labels)
	ticket.Comments = slices.Clone(ticket.Comments)
	return ticket, nil
}

func (g *GitHub) readRESTView(ctx context.Context, id string) (seen restView, err error) {
	seen.Issue, err = g.restIssue(ctx, id)
	if err != nil {
		return seen, err
	}
	address := g.address(fmt.Sprintf("issues/%d/comments?per_page=%d", seen.Issue.GetNumber(), pageSize))
	seen.Comments, err = httpapi.All[restComment](ctx, g.http, address)
	return seen, err
}

// matches reports whether GraphQL showed the same ticket as REST did.
func (s restView) matches(ticket tracker.Ticket) bool {
	return s.Issue.GetTitle() == ticket.Title && s.Issue.GetBody() == ticket.Description &&
		isClosed(s.Issue) == ticket.Closed &&
		slices.Equal(slices.Sorted(slices.Values(labelsOf(s.Issue))), slices.Sorted(slices.Values(ticket.Labels))) &&
		slices.EqualFunc(s.Comments, ticket.Comments, func(a restComment, b tracker.Comment) bool {
			return idOf(a.ID) == b.ID && a.Body == b.Body
		})
}
