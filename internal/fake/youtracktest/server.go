// Package youtracktest is a fake of YouTrack.
//
// Its tickets, and what people do to them, are in package polledtest. This package
// serves them as YouTrack's API: server.go routes requests to issues.go, comments.go, search.go,
// tags.go and people.go, and cuts each reply down to the fields that were asked for.
package youtracktest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"threadsmith/config"
	"threadsmith/internal/fake/polledtest"
	"threadsmith/tracker"
	"threadsmith/tracker/trackertest"
	"threadsmith/tracker/youtrack"
)

// The groups: Writer is in both, and Stranger in neither.
const (
	Approvers = polledtest.Approvers
	Team      = polledtest.Team
)

// Quirks are the ways in which a server may differ. The zero value is the usual server.
type Quirks struct {
	// ShortPages caps every list, embedded ones too, at the default size.
	ShortPages bool
	// StateMachine has a workflow rule the State field.
	StateMachine bool
	// Guest serves a token that does not work as the guest.
	Guest bool
	// Before2026 cannot list a group's members.
	Before2026 bool
	// NoSilence denies the right to make changes that notify nobody.
	NoSilence bool
	// Lacks is a permission that nobody has, such as CREATE_ISSUE.
	Lacks string
}

// Server is a trackertest.Desk and Sender.
type Server struct {
	*polledtest.Board
	quirks Quirks
	tags   []*tag
	// tagsMade counts the deleted ones too, whose ids are not used again.
	tagsMade int
}

var (
	_ trackertest.Desk   = (*Server)(nil)
	_ trackertest.Sender = (*Server)(nil)
)

type object = polledtest.Object

var leadingBrackets = regexp.MustCompile(`^\[([^\[\]\n]*)\]($|\s)`)

// New starts a server, below a context path. Only a new comment or a changed field moves a ticket's time.
func New(t testing.TB) *Server {
	s := &Server{}
	mux := http.NewServeMux()
	for route, handle := range map[string]handler{
		"GET /users/me":                         s.me,
		"GET /users/{id}":                       s.user,
		"GET /groups":                           s.groups,
		"GET /groups/{id}/users":                s.members,
		"GET /admin/projects/{id}":              s.project,
		"GET /admin/projects/{id}/customFields": s.projectFields,
		"GET /users":                            s.findUsers,
		"GET /permissions/cache":                s.permissions,
		"GET /activities":                       s.activities,
		"GET /tags":                             s.listTags,
		"POST /tags":                            s.saveTag,
		"DELETE /tags/{id}":                     s.deleteTag,
		"POST /tags/{id}":                       s.saveTag,
		"GET /issues":                           s.search,
		"POST /issues":                          s.create,
		"GET /issues/{id}":                      s.onTicket(s.issue),
		"POST /issues/{id}":                     s.onTicket(s.update),
		"GET /issues/{id}/comments":             s.onTicket(s.comments),
		"POST /issues/{id}/comments":            s.onTicket(s.addComment),
		"POST /issues/{id}/tags":                s.onTicket(s.addTag),
		"DELETE /issues/{id}/tags/{tag}":        s.onTicket(s.removeTag),
		"POST /issues/{id}/links/{link}/issues": s.onTicket(s.link),

		"GET /issues/{id}/attachments":                   s.onTicket(s.attachments),
		"POST /issues/{id}/attachments":                  s.onTicket(s.attach),
		"GET /issues/{id}/activities":                    s.onTicket(s.ticketActivities),
		"GET /issues/{id}/comments/{comment}":            s.onComment(s.getComment),
		"POST /issues/{id}/comments/{comment}":           s.onComment(s.editComment),
		"POST /issues/{id}/comments/{comment}/reactions": s.onComment(s.react),
	} {
		mux.Handle(strings.Replace(route, " ", " /youtrack/api", 1), s.serve(handle))
	}
	mux.HandleFunc("GET /youtrack/api/files/{id}", s.serveFile)
	s.Board = polledtest.Start(t, polledtest.Dialect{
		Kind: "youtrack", Path: "/youtrack", Delivery: delivery,
		Editor:    func(markdown string) string { return leadingBrackets.ReplaceAllString(markdown, `\[$1\]$2`) },
		CommentID: func(number int) string { return fmt.Sprint("4-", number) },
		Quiet:     []polledtest.Change{polledtest.Labelled, polledtest.CommentEdited, polledtest.CommentDeleted},
	}, mux)
	return s
}

type call struct {
	*http.Request
	who *polledtest.Account
}

// handler returns an object, a list of them, or a refusal.
type handler func(call) any

type refusal struct {
	status int
	reason string
}

var notFound = refusal{http.StatusNotFound, "Entity not found"}

func invalid(format string, args ...any) refusal {
	return refusal{http.StatusBadRequest, fmt.Sprintf(format, args...)}
}

func (s *Server) serve(handle handler) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		c := call{req, s.Login(strings.TrimPrefix(req.Header.Get("Authorization"), "Bearer "))}
		var reply any = refusal{http.StatusUnauthorized, "Invalid token"}
		switch {
		case c.who != nil:
			reply = handle(c)
		case s.quirks.Guest && strings.HasSuffix(req.URL.Path, "/me"):
			reply = object{"$type": "Me", "id": "1-0", "login": "guest", "guest": true}
		case s.quirks.Guest:
			reply = []object{}
		}
		if refused, ok := reply.(refusal); ok {
			polledtest.Reply(w, refused.status, object{"error": http.StatusText(refused.status), "error_description": refused.reason})
			return
		}
		wanted, _ := parseFields(c.query("fields"))
		polledtest.Reply(w, http.StatusOK, wanted.of(reply))
	}
}

func (c call) query(name string) string { return c.URL.Query().Get(name) }

func (c call) decode(body any) error {
	decoder := json.NewDecoder(c.Body)
	decoder.DisallowUnknownFields()
	return decoder.Decode(body)
}

const defaultPage = 42

func page[T any](s *Server, c call, items []T, show func(T) object) []object {
	most := 3500
	if s.quirks.ShortPages {
		most = defaultPage
	}
	return polledtest.Each(polledtest.Page(items, c.query("$skip"), c.query("$top"), defaultPage, most), show)
}

// selection is a parsed fields parameter. A reply holds nothing else but $type.
type selection map[string]selection

func parseFields(text string) (wanted selection, rest string) {
	wanted = selection{}
	for text != "" && text[0] != ')' {
		end := strings.IndexAny(text+",", ",()")
		name := text[:end]
		wanted[name] = nil
		text = text[end:]
		if strings.HasPrefix(text, "(") {
			wanted[name], text = parseFields(text[1:])
			text = strings.TrimPrefix(text, ")")
		}
		text = strings.TrimPrefix(text, ",")
	}
	return wanted, text
}

func (wanted selection) of(value any) any {
	switch value := value.(type) {
	case func() any:
		return wanted.of(value())
	case []object:
		return polledtest.Each(value, func(item object) any { return wanted.of(item) })
	case object:
		shown := object{"$type": value["$type"]}
		for name, inner := range wanted {
			if field, known := value[name]; known {
				shown[name] = inner.of(field)
			}
		}
		return shown
	}
	return value
}

var eventNames = map[polledtest.Change]string{
	polledtest.Created:        "issueCreated",
	polledtest.Updated:        "issueUpdated",
	polledtest.Labelled:       "issueUpdated",
	polledtest.Commented:      "commentAdded",
	polledtest.CommentEdited:  "commentUpdated",
	polledtest.CommentDeleted: "commentDeleted",
}

func delivery(event polledtest.Event, secret string) (http.Header, []byte) {
	payload := object{"event": eventNames[event.Change], "id": event.Ticket.Key(), "project": object{"shortName": event.Ticket.Project}}
	if event.Comment != nil {
		payload["comments"] = []object{{"author": object{"login": event.Comment.Author.Login}}}
	}
	body, _ := json.Marshal(payload) // It holds nothing that JSON refuses.
	return http.Header{"Content-Type": {"application/json"}, "X-Youtrack-Token": {secret}}, body
}

// Config implements trackertest.Service.
func (s *Server) Config() config.Service { return s.ConfigAs(trackertest.Bridge) }

// Name implements trackertest.Service.
func (s *Server) Name(who trackertest.Person) string { return string(who) }

// Tracker implements trackertest.Desk.
func (s *Server) Tracker() tracker.Tracker {
	adapter, err := youtrack.New(s.Config(), nil)
	if err != nil {
		s.T.Fatal(err)
	}
	return adapter
}

// SetQuirks changes how the server behaves.
func (s *Server) SetQuirks(quirks Quirks) { s.Do(func() { s.quirks = quirks }) }
