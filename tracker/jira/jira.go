// Package jira is the Tracker for Jira Cloud and Jira Data Center.
package jira

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode/utf16"

	sdk "github.com/andygrunwald/go-jira"

	"threadsmith/config"
	"threadsmith/tracker"
	"threadsmith/tracker/internal/httpapi"
	"threadsmith/tracker/internal/polled"
	"threadsmith/tracker/internal/richtext"
)

// Jira is one project on one site.
type Jira struct {
	service config.Service
	key     polled.Key
	filter  string
	client  *sdk.Client
	// gateway is set for Atlassian's address for scoped tokens, which is not the site's.
	cloud, gateway bool
	site           *regexp.Regexp

	projects polled.Brief[project]
	profiles polled.Brief[user]
	names    polled.Brief[bool]
}

var (
	_ tracker.Tracker = (*Jira)(nil)
	_ tracker.Linker  = (*Jira)(nil)
	_ tracker.Hooked  = (*Jira)(nil)
)

var (
	cloudSite  = regexp.MustCompile(`(?i)^https://[\w-]+\.(?:atlassian\.net|jira\.com)/`)
	jqlLiteral = regexp.MustCompile(`(?s)"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'`)
	jqlOrder   = regexp.MustCompile(`(?is)\border\s+by\b.*`)
)

// New makes no request. A service with a user, or behind Atlassian's gateway, is Cloud; any other is Data Center.
func New(service config.Service, quotas *httpapi.Quotas) (*Jira, error) {
	service.URL = strings.TrimRight(service.URL, "/")
	j := &Jira{service: service, gateway: strings.Contains(service.URL, "/ex/jira/"), site: polled.Below(service.URL)}
	j.cloud = j.gateway || service.User != ""
	if j.gateway {
		j.site = cloudSite
	}
	if !j.cloud && cloudSite.MatchString(service.URL+"/") {
		return nil, errors.New("user is required for Jira Cloud: it is the email address of the token's account")
	}
	var err error
	j.key, err = polled.NewKey(strings.ToUpper(service.Project))
	if err != nil {
		return nil, err
	}
	j.filter, err = polled.Clause(service.Filter, jqlLiteral, jqlOrder)
	if err != nil {
		return nil, err
	}
	token, err := service.Token()
	if err != nil {
		return nil, err
	}
	login := "Bearer " + token
	if service.User != "" {
		login = "Basic " + base64.StdEncoding.EncodeToString([]byte(service.User+":"+token))
	}
	client, err := httpapi.NewClient(httpapi.Options{URL: service.URL, CAFile: service.CAFile, Authorize: httpapi.Header("Authorization", login), Quota: quotas.Of(service)})
	if err != nil {
		return nil, err
	}
	version := "2"
	if j.cloud {
		version = "3"
	}
	j.client, err = sdk.NewClient(client, service.URL+"/rest/api/"+version)
	return j, err
}

// call goes below the library's own methods, which know neither ADF nor version 3.
func (j *Jira) call(ctx context.Context, method, path string, body, reply any) (*http.Response, error) {
	req, err := j.client.NewRequestWithContext(ctx, method, path, body)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Accept", "application/json")
	resp, err := j.client.Do(req, reply)
	if resp == nil {
		return nil, err
	}
	defer resp.Body.Close()
	// Jira answers a token that it refuses as it would answer nobody, often with 200 and an empty list.
	switch reason := resp.Header.Get("X-Seraph-LoginReason"); {
	case strings.Contains(reason, "AUTHENTICATION_DENIED"):
		return nil, fmt.Errorf("the account of %s is locked: log in to Jira with a browser and answer its CAPTCHA", j.service.TokenEnv)
	case strings.Contains(reason, "AUTHENTICATED_FAILED"), resp.StatusCode == http.StatusUnauthorized:
		return nil, &httpapi.StatusError{Status: http.StatusUnauthorized, Method: method, Path: req.URL.Path, Message: j.loginAdvice()}
	case resp.StatusCode >= http.StatusMultipleChoices:
		err = refusal(resp.Response)
	}
	return resp.Response, httpapi.Explain(resp.Response, err)
}

func (j *Jira) loginAdvice() string {
	advice := "Jira refused " + j.service.TokenEnv
	switch {
	case j.gateway:
		advice += ", which may lack a scope"
	case j.cloud:
		advice += " (a token with scopes needs the url https://api.atlassian.com/ex/jira/CLOUD_ID, and Data Center takes no user)"
	}
	return advice
}

func refusal(resp *http.Response) error {
	var reply sdk.Error
	_ = json.NewDecoder(resp.Body).Decode(&reply) // A proxy's page has no reasons to give.
	reasons := reply.ErrorMessages
	for _, field := range slices.Sorted(maps.Keys(reply.Errors)) {
		reasons = append(reasons, field+": "+reply.Errors[field])
	}
	return errors.New(cmp.Or(strings.Join(reasons, "; "), http.StatusText(resp.StatusCode)))
}

func (j *Jira) get(ctx context.Context, path string, query url.Values, reply any) error {
	_, err := j.call(ctx, http.MethodGet, strings.TrimSuffix(path+"?"+query.Encode(), "?"), nil, reply)
	return j.confirmed(ctx, err)
}

func (j *Jira) send(ctx context.Context, method, path string, body, reply any) error {
	_, err := j.call(ctx, method, path, body, reply)
	return j.confirmed(ctx, err)
}

// confirmed believes that something is missing only while the token works.
func (j *Jira) confirmed(ctx context.Context, err error) error {
	if errors.Is(err, tracker.ErrNotFound) {
		_, _, refused := j.myself(ctx)
		return cmp.Or(refused, err)
	}
	return err
}

// maxText is Jira's default limit on a text field. Cloud counts the JSON of the document.
const maxText = 32767

// Traits implements tracker.Tracker.
func (j *Jira) Traits() tracker.Traits {
	return tracker.Traits{Folds: j.cloud, Statuses: true, Fits: func(body string) bool {
		return len(body) <= 4*maxText && length(j.native(body)) <= maxText
	}}
}

// length counts as Java does.
func length(text string) int { return len(utf16.Encode([]rune(text))) }

func (j *Jira) native(markdown string) string {
	if j.cloud {
		return string(richtext.ToADF(markdown))
	}
	return richtext.ToWiki(markdown)
}

// encode makes a text field: a document on Cloud, and a string on Data Center.
func (j *Jira) encode(markdown string) json.RawMessage {
	field := []byte(j.native(markdown))
	if !j.cloud {
		field, _ = json.Marshal(string(field)) // Any string can be written.
	}
	return field
}

func decode(field json.RawMessage) string {
	var wiki string
	if json.Unmarshal(field, &wiki) == nil {
		return richtext.FromWiki(wiki)
	}
	return richtext.FromADF(field)
}

// TicketID implements tracker.Tracker.
func (j *Jira) TicketID(ref string) (string, bool) { return j.key.In(ref, j.site) }
