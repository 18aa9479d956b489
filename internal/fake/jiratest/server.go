// Package jiratest is a fake of Jira Cloud and of Jira Data Center.
//
// Its tickets, and what people do to them, are in package polledtest. This package
// serves them as Jira's API: server.go routes requests to issues.go, search.go,
// write.go, screens.go and people.go, and openapi.go checks both directions against
// Atlassian's description of Cloud.
package jiratest

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"threadsmith/config"
	"threadsmith/internal/fake/adftest"
	"threadsmith/internal/fake/polledtest"
	"threadsmith/tracker"
	"threadsmith/tracker/jira"
	"threadsmith/tracker/trackertest"
)

// The groups: Writer is in both, and Stranger in neither.
const (
	Approvers = polledtest.Approvers
	Team      = polledtest.Team
)

// GatewayPath leads to the same Cloud site, as Atlassian's address for scoped tokens does.
const GatewayPath = "/ex/jira/made-up-cloud-id"

// Quirks are the ways in which a site may differ. The zero value is the usual site.
type Quirks struct {
	// ShortPages cuts every page to a few items.
	ShortPages bool
	// NoLoginReason leaves out the header that tells a refused token from none.
	NoLoginReason bool
	// ShowsEmail makes Cloud show people's addresses, and FindsEmailByPrefix finds hidden ones by their start.
	ShowsEmail, FindsEmailByPrefix bool
	// NoBrowsing denies the right to browse users.
	NoBrowsing bool
	// NoSilence denies the right to make changes that notify nobody.
	NoSilence bool
	// Lacks is the key of a project permission that nobody has.
	Lacks string
	// These take a field off a screen.
	NoLabelsOnCreate, NoLabelsOnEdit, NoSecurityOnScreen bool
	// NoTask is a project without that type of issue.
	NoTask bool
	// FrozenWhenDone is a workflow that forbids edits in its final statuses.
	FrozenWhenDone bool
}

// Server is a trackertest.Desk and Sender.
type Server struct {
	*polledtest.Board
	cloud  bool
	quirks Quirks
	adf    adftest.Schema
	// stale holds what the search index has of the tickets that it lags behind. It lacks those that are nil.
	stale map[int]*polledtest.Ticket
}

var (
	_ trackertest.Desk   = (*Server)(nil)
	_ trackertest.Sender = (*Server)(nil)
)

type object = polledtest.Object

// NewCloud starts a Cloud site. If adftest.Specs is set, what departs from the published schemas fails the test.
func NewCloud(t testing.TB) *Server {
	return start(t, true, polledtest.Dialect{Editor: trackertest.TypedInADF})
}

// NewDataCenter starts a Data Center server, below a context path.
func NewDataCenter(t testing.TB) *Server {
	return start(t, false, polledtest.Dialect{Path: "/jira", Editor: func(markdown string) string {
		return strings.ReplaceAll(trackertest.TypedInWiki(markdown)+"\n\n\u00a0", "\n", "\r\n") // So the visual editor saves it.
	}})
}

func start(t testing.TB, cloud bool, dialect polledtest.Dialect) *Server {
	t.Helper()
	s := &Server{cloud: cloud, adf: adftest.Load(t), stale: map[int]*polledtest.Ticket{}}
	dialect.Kind = "jira"
	dialect.CommentID = idOf
	dialect.Delivery = s.delivery
	routes := map[string]handler{
		"GET /myself":                            s.myself,
		"GET /user":                              s.user,
		"GET /user/search":                       s.findUsers,
		"GET /groups/picker":                     s.findGroups,
		"GET /serverInfo":                        s.serverInfo,
		"GET /project/{projectIdOrKey}":          s.project,
		"POST /issue":                            s.create,
		"GET /issue/{issueIdOrKey}":              s.onTicket(s.issue),
		"PUT /issue/{issueIdOrKey}":              s.onTicket(s.edit),
		"GET /issue/{issueIdOrKey}/comment":      s.onTicket(s.comments),
		"POST /issue/{issueIdOrKey}/comment":     s.onTicket(s.addComment),
		"GET /issue/{issueIdOrKey}/transitions":  s.onTicket(s.transitions),
		"POST /issue/{issueIdOrKey}/transitions": s.onTicket(s.transition),
		"PUT /issue/{issueIdOrKey}/comment/{id}": s.onTicket(s.editComment),
		"GET /issue/{issueIdOrKey}/editmeta":     s.onTicket(s.editScreen),
		"GET /mypermissions":                     s.permissions,
		"GET /issueLinkType":                     s.linkTypes,
		"POST /issueLink":                        s.link,
		"GET /search":                            s.search,

		"GET /issue/createmeta/{projectIdOrKey}/issuetypes/{issueTypeId}": s.createScreen,
	}
	base := "/rest/api/2"
	var spec *openAPI
	mux := http.NewServeMux()
	if cloud {
		base = "/rest/api/3"
		spec = loadOpenAPI(t)
		routes["GET /search/jql"] = s.search
		routes["GET /issue/{issueIdOrKey}/changelog"] = s.onTicket(s.changelog)
		routes["GET /search"] = func(call) (int, any) { return refuse(http.StatusGone, "The requested API has been removed.") }
		mux.Handle(GatewayPath+"/", http.StripPrefix(GatewayPath, mux))
	}
	for route, handle := range routes {
		method, path, _ := strings.Cut(route, " ")
		mux.Handle(method+" "+dialect.Path+base+path, spec.checking(t, base+path, s.serve(handle)))
	}
	// Files are no JSON, so the schema does not check these.
	files := "GET /jira/secure/attachment/{id}/{name}"
	if cloud {
		files = "GET " + base + "/attachment/content/{id}"
	}
	mux.HandleFunc(files, func(w http.ResponseWriter, req *http.Request) { s.ServeFile(w, s.sender(req), req.PathValue("id")) })
	mux.Handle("POST "+dialect.Path+base+"/issue/{issueIdOrKey}/attachments", s.serve(s.onTicket(s.attach)))
	s.Board = polledtest.Start(t, dialect, mux)
	return s
}

// call is a request. who is nil for nobody.
type call struct {
	*http.Request
	who *polledtest.Account
}

type handler func(call) (status int, reply any)

func (s *Server) serve(handle handler) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		who := s.sender(req)
		if who == nil && !s.quirks.NoLoginReason {
			w.Header().Set("X-Seraph-LoginReason", "AUTHENTICATED_FAILED")
		}
		status, reply := handle(call{req, who})
		polledtest.Reply(w, status, reply)
	}
}

// sender goes by the token alone, so that one config serves every person.
func (s *Server) sender(req *http.Request) *polledtest.Account {
	if !s.cloud {
		return s.Login(strings.TrimPrefix(req.Header.Get("Authorization"), "Bearer "))
	}
	if email, token, basic := req.BasicAuth(); basic && strings.Contains(email, "@") {
		return s.Login(token)
	}
	return nil
}

func (c call) query(name string) string { return c.URL.Query().Get(name) }

func (c call) decode(body any) error {
	decoder := json.NewDecoder(c.Body)
	decoder.DisallowUnknownFields()
	return decoder.Decode(body)
}

func refuse(status int, format string, args ...any) (int, any) {
	return status, object{"errorMessages": []string{fmt.Sprintf(format, args...)}, "errors": object{}}
}

func refuseField(field, reason string) (int, any) {
	return http.StatusBadRequest, object{"errorMessages": []string{}, "errors": object{field: reason}}
}

func idOf(number int) string { return strconv.Itoa(9990 + number) }

var eventNames = map[polledtest.Change]string{
	polledtest.Created:        "jira:issue_created",
	polledtest.Updated:        "jira:issue_updated",
	polledtest.Labelled:       "jira:issue_updated",
	polledtest.Commented:      "comment_created",
	polledtest.CommentEdited:  "comment_updated",
	polledtest.CommentDeleted: "comment_deleted",
}

func (s *Server) delivery(event polledtest.Event, secret string) (http.Header, []byte) {
	payload := object{
		"webhookEvent": eventNames[event.Change],
		"timestamp":    event.At.UnixMilli(),
		"issue":        object{"id": idOf(event.Ticket.Number), "key": event.Ticket.Key()},
	}
	if event.Ticket.Project != polledtest.Project {
		formerKey := fmt.Sprint(polledtest.Project, "-", event.Ticket.Number)
		payload["changelog"] = object{"items": []object{{"field": "Key", "fromString": formerKey, "toString": event.Ticket.Key()}}}
	}
	if c := event.Comment; c != nil {
		payload["comment"] = object{"author": s.person(c.Author), "updateAuthor": s.person(c.Editor)}
	}
	body, _ := json.Marshal(payload) // It holds nothing that JSON refuses.
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(body)
	return http.Header{"Content-Type": {"application/json"}, "X-Hub-Signature": {fmt.Sprintf("sha256=%x", mac.Sum(nil))}}, body
}

// Config implements trackertest.Service.
func (s *Server) Config() config.Service {
	service := s.ConfigAs(trackertest.Bridge)
	if s.cloud {
		service.User = s.Name(trackertest.Bridge)
	}
	return service
}

// Name implements trackertest.Service: an email address on Cloud, and a login on Data Center.
func (s *Server) Name(who trackertest.Person) (name string) {
	s.Profile(who, func(account *polledtest.Account) {
		name = account.Login
		if s.cloud {
			name = account.Email
		}
	})
	return name
}

// Tracker implements trackertest.Desk.
func (s *Server) Tracker() tracker.Tracker {
	s.T.Helper()
	adapter, err := jira.New(s.Config(), nil)
	if err != nil {
		s.T.Fatal(err)
	}
	return adapter
}

// SetQuirks changes how the site behaves.
func (s *Server) SetQuirks(quirks Quirks) { s.Do(func() { s.quirks = quirks }) }

// Lag keeps a ticket's later changes out of the search index until CatchUp.
func (s *Server) Lag(id string) {
	stored := s.Stored(id)
	s.Do(func() { s.stale[stored.Number] = &stored })
}

// Unindex hides a ticket from searches until CatchUp.
func (s *Server) Unindex(id string) { s.Do(func() { s.stale[s.Find(id).Number] = nil }) }

// CatchUp brings the search index up to date.
func (s *Server) CatchUp() { s.Do(func() { clear(s.stale) }) }
