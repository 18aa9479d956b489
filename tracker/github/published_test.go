package github_test

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	sdk "github.com/google/go-github/v66/github"

	"threadsmith/internal/fake/githubtest"
	"threadsmith/internal/testneed"
	"threadsmith/tracker"
	"threadsmith/tracker/github"
)

// meaning reads a webhook with go-github's types, which share nothing with the adapter's.
func meaning(event any) (project string, touched tracker.Touched) {
	numbered := func(number int, isPull bool) tracker.Touched {
		if isPull {
			return tracker.Touched{Pulls: []string{fmt.Sprint(number)}}
		}
		return tracker.Touched{Tickets: []string{fmt.Sprint(number)}}
	}
	switch event := event.(type) {
	case interface{ GetIssue() *sdk.Issue }:
		touched = numbered(event.GetIssue().GetNumber(), event.GetIssue().IsPullRequest())
	case interface{ GetPullRequest() *sdk.PullRequest }:
		touched = numbered(event.GetPullRequest().GetNumber(), true)
	case *sdk.StatusEvent:
		touched.Commits = []string{event.GetSHA()}
	case *sdk.CheckRunEvent:
		touched.Commits = []string{event.GetCheckRun().GetHeadSHA()}
	case *sdk.CheckSuiteEvent:
		touched.Commits = []string{event.GetCheckSuite().GetHeadSHA()}
	case *sdk.WorkflowRunEvent:
		touched.Commits = []string{event.GetWorkflowRun().GetHeadSHA()}
	default:
		return githubtest.Project, touched
	}
	if edit, isComment := event.(*sdk.IssueCommentEvent); isComment && edit.GetAction() == "edited" {
		touched.OnlyEdit = true
		touched.By = tracker.Account{ID: fmt.Sprint(edit.GetSender().GetID()), Login: edit.GetSender().GetLogin()}
	}
	return event.(interface{ GetRepo() *sdk.Repository }).GetRepo().GetFullName(), touched
}

// looseTime is in a few examples, and go-github refuses it.
var looseTime = regexp.MustCompile(`"\d{4}-\d\d-\d\d \d\d:[^"]*"`)

func TestPublishedWebhooks(t *testing.T) {
	testneed.Variable(t, githubtest.OctokitEnv)
	server := fresh(t)
	text, err := githubtest.Octokit("webhooks-examples/api.github.com/index.json")
	must(t, err)
	var events []struct {
		Name     string
		Examples []json.RawMessage
	}
	must(t, json.Unmarshal(text, &events))

	service := server.ConfigAs(bridge)
	other := server.Adapter(bridge)
	naming := 0
	for _, event := range events {
		for i, body := range event.Examples {
			var parsed any
			aboutThread := strings.HasPrefix(event.Name, "issue") || strings.HasPrefix(event.Name, "pull_request")
			aboutCI := strings.HasPrefix(event.Name, "check_") || event.Name == "status" || event.Name == "workflow_run"
			if aboutThread || aboutCI {
				parsed, err = sdk.ParseWebHook(event.Name, looseTime.ReplaceAll(body, []byte("null")))
				must(t, err)
				naming++
			}
			var want tracker.Touched
			service.Project, want = meaning(parsed)
			adapter, err := github.New(service, nil)
			must(t, err)
			check := func(adapter *github.GitHub, body []byte, want tracker.Touched) {
				got, err := adapter.Hook(githubtest.HookHeader(event.Name, body, "secret"), body, "secret")
				if err != nil || !reflect.DeepEqual(got, want) {
					t.Errorf("example %d of %s gave %+v, %v; want %+v", i, event.Name, got, err, want)
				}
			}
			check(adapter, body, want)
			if i == 0 {
				check(adapter, []byte("payload="+url.QueryEscape(string(body))), want)
				check(other, body, tracker.Touched{})
			}
		}
	}
	t.Log("examples that name something:", naming)
	if naming < 50 {
		t.Errorf("only %d examples name something", naming)
	}
}

// gh speaks only HTTPS to an Enterprise Server, so this is also the test of a private authority.
func TestGitHubsOwnClientPagesThroughTheFake(t *testing.T) {
	gh := testneed.Program(t, "gh")
	server := fresh(t)
	home := t.TempDir()
	server.Seed(230, time.Hour, enrolled(), chatter(1)...)
	secure := httptest.NewTLSServer(server)
	defer secure.Close()
	outside := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		t.Errorf("gh tried to reach %s", req.Host)
		w.WriteHeader(http.StatusForbidden)
	}))
	defer outside.Close()
	authority := filepath.Join(home, "ca.pem")
	must(t, os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}), 0o600))
	service := server.ConfigAs(bridge)

	const query = `query=query($endCursor: String) { repository(owner: "acme", name: "shop") {
		issues(first: 100, after: $endCursor) { nodes { number } pageInfo { hasNextPage endCursor } } } }`
	for _, args := range [][]string{
		{"repos/acme/shop/issues", "--jq", ".[].number"},
		{"repos/acme/shop/issues/comments", "--jq", ".[].id"},
		{"graphql", "-f", query, "--jq", ".data.repository.issues.nodes[].number"},
	} {
		cmd := exec.CommandContext(t.Context(), gh, append([]string{"api", "--paginate"}, args...)...)
		cmd.Dir = home
		cmd.Env = []string{
			"HOME=" + home, "PATH=" + home, "SSL_CERT_FILE=" + authority, "HTTPS_PROXY=" + outside.URL, "HTTP_PROXY=" + outside.URL,
			"GH_HOST=" + secure.Listener.Addr().String(), "GH_ENTERPRISE_TOKEN=" + os.Getenv(service.TokenEnv),
			"GH_NO_UPDATE_NOTIFIER=1", "GH_NO_EXTENSION_UPDATE_NOTIFIER=1", "GH_TELEMETRY=false", "DO_NOT_TRACK=1",
		}
		out, err := cmd.CombinedOutput()
		distinct := map[string]bool{}
		for line := range strings.Lines(string(out)) {
			distinct[line] = true
		}
		if requests, _ := spent(server); err != nil || len(distinct) != 230 || requests != 3 {
			t.Errorf("gh api %s read %d items in %d requests: %v: %.200s", args[0], len(distinct), requests, err, out)
		}
	}

	service.URL = secure.URL
	service.CAFile = authority
	adapter, err := github.New(service, nil)
	must(t, err)
	read(t, adapter, "1")
}
