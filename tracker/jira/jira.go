// Package jira is the Tracker for Jira Cloud and Jira Data Center.
//
// jira.go sets up the client and converts text, which is a JSON document (ADF)
// on Cloud and wiki markup on Data Center. tickets.go, history.go and context.go read tickets, create.go and screens.go make them,
// write.go changes them, and feed.go and hook.go find those that have changed.
// accounts.go matches the names in a config file to accounts, and setup.go checks a project's settings. What Jira shares
// with YouTrack is in package polled.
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
	"threadsmith/tracker/internal/recent"
	"threadsmith/tracker/internal/richtext"
)

// Jira is one project on one site.
type Jira struct {
	polled.Common
	service config.Service
	key     polled.Key
	filter  string
	http    *http.Client
	client  *sdk.Client
	cloud   bool
	// gateway is set when the url is Atlassian's address for scoped tokens, which is not the site's.
	gateway bool

	projects *recent.Cache[project]
	profiles *recent.Cache[user]
	// names holds whether a name stands for an account.
	names *recent.Cache[bool]
	quiet polled.Quiet
}

var (
	_ tracker.Tracker      = (*Jira)(nil)
	_ tracker.Linker       = (*Jira)(nil)
	_ tracker.Hooked       = (*Jira)(nil)
	_ tracker.TitleHistory = (*Jira)(nil)
)

var (
	cloudSite  = regexp.MustCompile(`(?i)^https://[\w-]+\.(?:atlassian\.net|jira\.com)/`)
	jqlLiteral = regexp.MustCompile(`(?s)"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'`)
	jqlOrder   = regexp.MustCompile(`(?is)\border\s+by\b.*`)
)

// New makes no request. A service with a user, or behind Atlassian's gateway, is Cloud; any other is Data Center.
func New(service config.Service, quotas *httpapi.Quotas) (*Jira, error) {
	service.URL = strings.TrimRight(service.URL, "/")
	j := &Jira{
		service:  service,
		gateway:  strings.Contains(service.URL, "/ex/jira/"),
		projects: recent.NewCache[project](),
		profiles: recent.NewCache[user](),
		names:    recent.NewCache[bool](),
	}
	j.cloud = j.gateway || service.User != ""
	if !j.cloud && cloudSite.MatchString(service.URL+"/") {
		return nil, errors.New("user is required for Jira Cloud: it is the email address of the token's account")
	}
	var err error
	j.key, err = polled.NewKey(strings.ToUpper(service.Project))
	if err != nil {
		return nil, err
	}
	site := polled.URLsBelow(service.URL)
	if j.gateway {
		site = cloudSite
	}
	j.Common = polled.NewCommon(j.key, site, j.whoAmI)
	j.filter, err = polled.FilterClause(service.Filter, jqlLiteral, jqlOrder)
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
	j.http, err = httpapi.NewClient(httpapi.Options{
		URL:       service.URL,
		CAFile:    service.CAFile,
		Authorize: httpapi.Header("Authorization", login),
		Quota:     quotas.Of(service),
	})
	if err != nil {
		return nil, err
	}
	version := "2"
	if j.cloud {
		version = "3"
	}
	j.client, err = sdk.NewClient(j.http, service.URL+"/rest/api/"+version)
	return j, err
}

// call makes one request. It does not use the library's own methods, which know neither ADF nor version 3 of the API.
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
	// Jira answers a token that it refuses as it would answer an anonymous visitor, often with 200 and an empty list.
	switch reason := resp.Header.Get("X-Seraph-LoginReason"); {
	case strings.Contains(reason, "AUTHENTICATION_DENIED"):
		return nil, fmt.Errorf("the account of %s is locked: log in to Jira with a browser and answer its CAPTCHA", j.service.TokenEnv)
	case strings.Contains(reason, "AUTHENTICATED_FAILED"), resp.StatusCode == http.StatusUnauthorized:
		return nil, &httpapi.StatusError{Status: http.StatusUnauthorized, Method: method, Path: req.URL.Path, Message: j.loginAdvice()}
	case resp.StatusCode >= http.StatusMultipleChoices:
		err = errorIn(resp.Response)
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

func errorIn(resp *http.Response) error {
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
	return j.confirmNotFound(ctx, err)
}

func (j *Jira) send(ctx context.Context, method, path string, body, reply any) error {
	_, err := j.call(ctx, method, path, body, reply)
	return j.confirmNotFound(ctx, err)
}

// confirmNotFound checks the token before it passes on tracker.ErrNotFound, since Jira hides everything from a token that has expired.
func (j *Jira) confirmNotFound(ctx context.Context, err error) error {
	if errors.Is(err, tracker.ErrNotFound) {
		_, _, refused := j.whoAmI(ctx)
		return cmp.Or(refused, err)
	}
	return err
}

// maxText is Jira's default limit on a text field. Cloud counts the JSON of the document.
const maxText = 32767

// Traits implements tracker.Tracker.
func (j *Jira) Traits() tracker.Traits {
	return tracker.Traits{Folds: j.cloud, Statuses: true, Fits: func(body string) bool {
		return len(body) <= 4*maxText && utf16Length(j.native(body)) <= maxText
	}}
}

// utf16Length counts characters as Jira does, which is written in Java.
func utf16Length(text string) int { return len(utf16.Encode([]rune(text))) }

// native converts Markdown to the site's own format.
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

// decode turns a text field of either form into Markdown.
func decode(field json.RawMessage) string {
	var wiki string
	if json.Unmarshal(field, &wiki) == nil {
		return richtext.FromWiki(wiki)
	}
	return richtext.FromADF(field)
}
