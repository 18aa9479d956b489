// Package polledtest is the project under the fakes of Jira and YouTrack, and what people do to it.
//
// board.go holds the tickets and runs the server, to which each fake adds its API.
// desk.go is what people and tests do to the tickets, and query.go reads what the
// two query languages have in common.
package polledtest

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"threadsmith/config"
	"threadsmith/tracker"
	"threadsmith/tracker/trackertest"
)

// The project, the group that Writer is in, and the group that everyone but Stranger is in.
const (
	Project   = "SHOP"
	Approvers = "release-managers"
	Team      = "shop-team"
)

// AreaField is a custom field, which has no default.
const AreaField = "Area"

// The statuses. The last two are done.
const (
	Open       = "Open"
	InProgress = "In Progress"
	InReview   = "In Review"
	Declined   = "Won't Do"
	Done       = "Done"
)

// Statuses lists them all.
func Statuses() []string { return []string{Open, InProgress, InReview, Declined, Done} }

// IsDone reports whether a status resolves a ticket.
func IsDone(status string) bool { return status == Declined || status == Done }

// Account is a person's profile.
type Account struct {
	Number                    int
	Login, Email, DisplayName string
	Groups                    []string
	Inactive, Unverified      bool
}

// Ticket holds text in the tracker's own format.
type Ticket struct {
	tracker.Draft
	Number                int
	Project, Status, Type string
	Author                *Account
	Components            []string
	Comments              []Comment
	Links                 []int
	Confidential          bool
	// Area is the value of AreaField, and Epic the key of the ticket that this one belongs to.
	Area, Epic string
	// Blockers holds keys.
	Blockers    []string
	Environment string
	Updated     time.Time
	// Renames holds the times at which its title was changed.
	Renames []time.Time
}

// Key is the ticket's id.
func (t *Ticket) Key() string { return t.Project + "-" + strconv.Itoa(t.Number) }

// Comment is restricted to a group if it has one.
type Comment struct {
	Number            int
	Author            *Account
	Body, Group       string
	Created, Edited   time.Time
	Internal, Deleted bool
	DeletedAt         time.Time
	Editor            *Account
	// Notified says that its last edit was announced to the ticket's watchers.
	Notified bool
	// SeenBy holds those who gave it the reaction "eyes".
	SeenBy []*Account
}

// Change is a kind of event.
type Change int

// The changes.
const (
	Created Change = iota
	Updated
	Labelled
	Commented
	CommentEdited
	CommentDeleted
)

// Event is one entry of the project's history.
type Event struct {
	Change Change
	Ticket *Ticket
	At     time.Time
	// Comment is set for an edit of one.
	Comment *Comment
}

// Dialect is what differs between trackers.
type Dialect struct {
	Kind string
	// Path follows the server's address in its URL.
	Path string
	// Editor returns what is stored of typed Markdown.
	Editor    func(markdown string) string
	CommentID func(number int) string
	// Delivery makes the webhook of an event.
	Delivery func(event Event, secret string) (http.Header, []byte)
	// Quiet are the changes that leave a ticket's own time as it was.
	Quiet []Change
}

// Board is a server with one project. Its API's handlers run one at a time,
// and may use its fields. A test uses its methods.
type Board struct {
	Dialect        Dialect
	T              testing.TB
	URL            string
	Accounts       map[trackertest.Person]*Account
	Tickets        []*Ticket
	History        []Event
	ServiceDesk    bool
	Expired        bool
	AreaIsRequired bool
	Files          []File

	mu        sync.Mutex
	counter   trackertest.Counter
	ahead     time.Duration
	last      time.Time
	comments  int
	intercept func(http.ResponseWriter, *http.Request) bool
	hooks     http.Handler
	secret    string
}

// Start serves api on loopback until the test ends.
func Start(t testing.TB, dialect Dialect, api http.Handler) *Board {
	b := &Board{Dialect: dialect, T: t, Accounts: map[trackertest.Person]*Account{}}
	for i, who := range []trackertest.Person{trackertest.Bridge, trackertest.Writer, trackertest.CI, trackertest.Stranger} {
		b.Accounts[who] = &Account{
			Number:      i + 1,
			Login:       string(who),
			Email:       string(who) + "@example.test",
			DisplayName: "The " + string(who),
			Groups:      []string{Team},
		}
		// Every fake has the same tokens, so that tests may run side by side.
		if err := os.Setenv(b.tokenEnv(who), token(who)); err != nil {
			t.Fatal(err)
		}
	}
	b.Accounts[trackertest.Writer].Groups = []string{Team, Approvers}
	b.Accounts[trackertest.Stranger].Groups = nil
	server := httptest.NewServer(b.counter.Wrap(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		var intercept func(http.ResponseWriter, *http.Request) bool
		b.Do(func() { intercept = b.intercept })
		if intercept == nil || !intercept(w, req) {
			b.Do(func() {
				w.Header().Set("Date", b.Now().UTC().Format(http.TimeFormat))
				api.ServeHTTP(w, req)
			})
		}
	})))
	t.Cleanup(server.Close)
	b.URL = server.URL + dialect.Path
	return b
}

// Do changes the board, and then sends the webhooks for that.
func (b *Board) Do(change func()) {
	for _, delivery := range b.locked(change) {
		delivery()
	}
}

func (b *Board) locked(change func()) (deliveries []func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	before := len(b.History)
	change()
	for _, event := range b.History[before:] {
		if hooks := b.hooks; hooks != nil {
			header, body := b.Dialect.Delivery(event, b.secret)
			req := httptest.NewRequest(http.MethodPost, "/", bytes.NewReader(body))
			req.Header = header
			deliveries = append(deliveries, func() { hooks.ServeHTTP(httptest.NewRecorder(), req) })
		}
	}
	return deliveries
}

// Now is the server's clock.
func (b *Board) Now() time.Time { return time.Now().Add(b.ahead) }

// tick never repeats, and is never a whole second, which would pass for a coarse clock.
func (b *Board) tick() time.Time {
	now := b.Now().Truncate(time.Millisecond)
	for !now.After(b.last) || now.Nanosecond() == 0 {
		now = now.Add(time.Millisecond)
	}
	b.last = now
	return now
}

// Record notes that a ticket has changed.
func (b *Board) Record(change Change, ticket *Ticket) time.Time {
	now := b.tick()
	if !slices.Contains(b.Dialect.Quiet, change) {
		ticket.Updated = now
	}
	b.History = append(b.History, Event{Change: change, Ticket: ticket, At: now})
	return now
}

// Add opens a ticket.
func (b *Board) Add(author *Account, draft tracker.Draft) *Ticket {
	draft.Labels = slices.Clone(draft.Labels)
	ticket := &Ticket{Draft: draft, Number: len(b.Tickets) + 1, Project: Project, Status: Open, Type: "Task", Author: author}
	b.Tickets = append(b.Tickets, ticket)
	b.Record(Created, ticket)
	return ticket
}

// Append adds a comment.
func (b *Board) Append(ticket *Ticket, comment Comment) Comment {
	b.comments++
	comment.Number = b.comments
	comment.Created = b.Record(Commented, ticket)
	ticket.Comments = append(ticket.Comments, comment)
	return comment
}

// FindComment returns nil for an id that the ticket never had.
func (b *Board) FindComment(ticket *Ticket, id string) *Comment {
	if at := slices.IndexFunc(ticket.Comments, func(c Comment) bool { return b.Dialect.CommentID(c.Number) == id }); at >= 0 {
		return &ticket.Comments[at]
	}
	return nil
}

// Rewrite edits a comment.
func (b *Board) Rewrite(ticket *Ticket, comment *Comment, editor *Account, body string, quietly bool) {
	comment.Body = body
	comment.Editor = editor
	comment.Notified = !quietly
	comment.Edited = b.Record(CommentEdited, ticket)
	b.History[len(b.History)-1].Comment = comment
}

// Find returns nil for a key that no ticket has or had.
func (b *Board) Find(key string) *Ticket {
	project, digits, _ := strings.Cut(key, "-")
	number, _ := strconv.Atoi(digits)
	if number < 1 || number > len(b.Tickets) || !strings.EqualFold(project, Project) && project != b.Tickets[number-1].Project {
		return nil
	}
	return b.Tickets[number-1]
}

// Sees reports whether the account may read the comment.
func (a *Account) Sees(c Comment) bool { return c.Group == "" || slices.Contains(a.Groups, c.Group) }

func token(who trackertest.Person) string { return "made-up-token-of-" + string(who) }

func (b *Board) tokenEnv(who trackertest.Person) string {
	return strings.ToUpper("FAKE_" + b.Dialect.Kind + "_TOKEN_" + strings.ReplaceAll(string(who), "-", "_"))
}

// Login returns nil for a token that does not work.
func (b *Board) Login(secret string) *Account {
	for who, account := range b.Accounts {
		if secret == token(who) && !b.Expired {
			return account
		}
	}
	return nil
}

// ConfigAs is the entry by which an adapter in this process logs in as that person.
func (b *Board) ConfigAs(who trackertest.Person) config.Service {
	return config.Service{Kind: b.Dialect.Kind, URL: b.URL, Project: Project, TokenEnv: b.tokenEnv(who)}
}

// Object is a JSON object in a reply.
type Object = map[string]any

// Reply writes JSON.
func Reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	if body != nil {
		_ = json.NewEncoder(w).Encode(body) // The client has gone.
	}
}

// Page returns the part of a list that two query parameters ask for.
func Page[T any](items []T, start, size string, usual, most int) []T {
	from, _ := strconv.Atoi(start)
	count, err := strconv.Atoi(size)
	if err != nil {
		count = usual
	}
	from = min(from, len(items))
	return items[from:min(from+min(count, most), len(items))]
}

// Each maps a list, to one that is never null.
func Each[T, U any](items []T, convert func(T) U) []U {
	converted := make([]U, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}
