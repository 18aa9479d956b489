// Package youtrack is the Tracker for YouTrack.
//
// youtrack.go sets up the client and checks webhooks. tickets.go and context.go read tickets,
// write.go and comments.go change them, and feed.go finds those that have changed. tags.go
// treats YouTrack's tags as labels, and accounts.go matches the names in a config
// file to accounts. parts.go fills in a part from its parent, and setup.go checks a project's settings.
// history.go finds when a comment was deleted or a title changed. What YouTrack shares with Jira is in package polled.
package youtrack

import (
	"bytes"
	"cmp"
	"context"
	"crypto/hmac"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"threadsmith/config"
	"threadsmith/tracker"
	"threadsmith/tracker/internal/httpapi"
	"threadsmith/tracker/internal/polled"
	"threadsmith/tracker/internal/recent"
)

// YouTrack is one project on one server.
type YouTrack struct {
	polled.Common
	service config.Service
	key     polled.Key
	filter  string
	client  *http.Client
	// tagging keeps two workers from creating the same tag.
	tagging sync.Mutex
	quiet   polled.Quiet

	projects *recent.Cache[project]
	profiles *recent.Cache[user]
	groups   *recent.Cache[group]
}

var (
	_ tracker.Tracker      = (*YouTrack)(nil)
	_ tracker.Linker       = (*YouTrack)(nil)
	_ tracker.Hooked       = (*YouTrack)(nil)
	_ tracker.Reactor      = (*YouTrack)(nil)
	_ tracker.TitleHistory = (*YouTrack)(nil)
)

var (
	queryLiteral = regexp.MustCompile(`"[^"]*"|\{[^{}]*\}`)
	queryOrder   = regexp.MustCompile(`(?i)\b(?:sort|order) by(?:\s*[:,]\s*(?:issue id|\w+)(?:\s+(?:asc|desc)\b)?)+`)
)

// New makes no request.
func New(service config.Service, quotas *httpapi.Quotas) (*YouTrack, error) {
	service.URL = strings.TrimRight(service.URL, "/")
	key, err := polled.NewKey(service.Project)
	if err != nil {
		return nil, err
	}
	filter, err := polled.FilterClause(service.Filter, queryLiteral, queryOrder)
	if err != nil {
		return nil, err
	}
	token, err := service.Token()
	if err != nil {
		return nil, err
	}
	client, err := httpapi.NewClient(httpapi.Options{
		URL:       service.URL,
		CAFile:    service.CAFile,
		Authorize: httpapi.Header("Authorization", "Bearer "+token),
		Quota:     quotas.Of(service),
	})
	y := &YouTrack{
		service:  service,
		key:      key,
		filter:   filter,
		client:   client,
		projects: recent.NewCache[project](),
		profiles: recent.NewCache[user](),
		groups:   recent.NewCache[group](),
	}
	y.Common = polled.NewCommon(key, polled.URLsBelow(service.URL), y.whoAmI)
	return y, err
}

// entity is the id and name that all of YouTrack's objects have. Either one is enough to refer to an object.
type entity struct {
	ID   string `json:"id,omitempty"`
	Name string `json:"name,omitempty"`
}

// fields makes a query for those fields. YouTrack sends only the ones that are asked for.
func fields(list string) url.Values { return url.Values{"fields": {list}} }

func (y *YouTrack) call(ctx context.Context, method, path string, query url.Values, body, reply any) (*http.Response, error) {
	var payload bytes.Buffer
	if body != nil {
		if err := json.NewEncoder(&payload).Encode(body); err != nil {
			return nil, err
		}
	}
	req, err := http.NewRequestWithContext(ctx, method, y.service.URL+"/api/"+path+"?"+query.Encode(), &payload)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Accept", "application/json")
	req.Header.Set("Content-Type", "application/json")
	resp, err := y.client.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if resp.StatusCode >= http.StatusMultipleChoices {
		var refusal struct {
			Code   string `json:"error"`
			Reason string `json:"error_description"`
		}
		_ = json.NewDecoder(resp.Body).Decode(&refusal) // A proxy's page has no reasons to give.
		err = errors.New(cmp.Or(refusal.Reason, refusal.Code, http.StatusText(resp.StatusCode)))
	} else if reply != nil {
		err = json.NewDecoder(resp.Body).Decode(reply)
	}
	return resp, httpapi.Explain(resp, err)
}

func (y *YouTrack) get(ctx context.Context, path string, query url.Values, reply any) error {
	_, err := y.call(ctx, http.MethodGet, path, query, nil, reply)
	return err
}

func (y *YouTrack) post(ctx context.Context, path string, body any) (made entity, err error) {
	_, err = y.call(ctx, http.MethodPost, path, fields("id"), body, &made)
	return made, err
}

// list reads a list to its end. A reply has no total, and a server may cap a page, though not below
// its default size. So only a page that is shorter than the default is known to be the last.
func list[T interface{ id() string }](ctx context.Context, y *YouTrack, path string, query url.Values) iter.Seq2[T, error] {
	const (
		pageSize    = 100
		defaultSize = 42
	)
	return polled.ByOffset(T.id, func(start int) (items []T, more bool, err error) {
		query.Set("$top", strconv.Itoa(pageSize))
		query.Set("$skip", strconv.Itoa(start))
		err = y.get(ctx, path, query, &items)
		return items, len(items) >= defaultSize, err
	})
}

func (e entity) id() string { return e.ID }

// Traits implements tracker.Tracker. YouTrack publishes no limit on a comment, so this one is modest.
func (y *YouTrack) Traits() tracker.Traits {
	return tracker.Traits{Fits: tracker.UpTo(32 << 10), Statuses: true}
}

// Hook implements tracker.Hooked, for the Webhook Triggers app, which sends the secret itself.
func (y *YouTrack) Hook(header http.Header, body []byte, secret string) (tracker.Touched, error) {
	if secret == "" || !hmac.Equal([]byte(header.Get("X-YouTrack-Token")), []byte(secret)) {
		return tracker.Touched{}, tracker.ErrSignature
	}
	var event struct {
		ID      string `json:"id"`
		Number  int    `json:"numberInProject"`
		Project struct {
			ShortName string `json:"shortName"`
		} `json:"project"`
		Name     string `json:"event"`
		Comments []struct {
			Author user `json:"author"`
		} `json:"comments"`
	}
	if err := json.Unmarshal(body, &event); err != nil {
		return tracker.Touched{}, fmt.Errorf("the delivery is not an event of YouTrack's: %w", err)
	}
	for _, key := range []string{event.ID, fmt.Sprint(event.Project.ShortName, "-", event.Number)} {
		id, err := y.key.ID(key)
		if err != nil {
			continue
		}
		touched := tracker.Touched{Tickets: []string{id}}
		if event.Name == "commentUpdated" && len(event.Comments) == 1 {
			// The app names no editor, so the author stands in. The next poll finds an edit by anyone else.
			touched.OnlyEdit = true
			touched.By.Login = event.Comments[0].Author.Login
		}
		return touched, nil
	}
	return tracker.Touched{}, nil
}
