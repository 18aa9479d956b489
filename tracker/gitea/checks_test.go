package gitea_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	sdk "code.gitea.io/sdk/gitea"

	"threadsmith/internal/fake/giteatest"
	"threadsmith/tracker"
	"threadsmith/tracker/trackertest"
)

// runner speaks the protocol of an Actions runner, and runs nothing.
type runner struct {
	t      *testing.T
	server string
	header http.Header
}

func post[Reply any](r runner, path, body string) (reply Reply) {
	r.t.Helper()
	req, err := http.NewRequestWithContext(r.t.Context(), http.MethodPost, r.server+path, strings.NewReader(body))
	must(r.t, err)
	req.Header = r.header.Clone()
	req.Header.Set("Content-Type", "application/json")
	resp, err := http.DefaultClient.Do(req)
	must(r.t, err)
	defer resp.Body.Close()
	var text bytes.Buffer
	if _, err := text.ReadFrom(resp.Body); err != nil || resp.StatusCode != http.StatusOK {
		r.t.Fatalf("%s: %s %s %v", path, resp.Status, &text, err)
	}
	must(r.t, json.Unmarshal(text.Bytes(), &reply))
	return reply
}

const runnerService = "/api/actions/runner.v1.RunnerService/"

func newRunner(t *testing.T, p *giteatest.Project) runner {
	t.Helper()
	_, token, _ := strings.Cut(p.Env(giteatest.Admin)[0], "=")
	admin := runner{t, p.URL, http.Header{"Authorization": {"token " + token}}}
	invitation := post[struct{ Token string }](admin, "/api/v1/repos/"+p.Config().Project+"/actions/runners/registration-token", "")
	r := runner{t, p.URL, http.Header{}}
	registration := fmt.Sprintf(`{"name": "tests", "token": %q, "labels": ["any"]}`, invitation.Token)
	login := post[struct{ Runner struct{ UUID, Token string } }](r, runnerService+"Register", registration).Runner
	r.header = http.Header{"X-Runner-Uuid": {login.UUID}, "X-Runner-Token": {login.Token}}
	return r
}

// finish takes the next job, and logs its name in red.
func (r runner) finish(results map[string]string) {
	r.t.Helper()
	type task struct {
		ID      string
		Context struct{ Job string }
	}
	var next task
	trackertest.Eventually(r.t, "a job", func() bool {
		next = post[struct{ Task task }](r, runnerService+"FetchTask", "{}").Task
		return next.ID != ""
	})
	const log = `{"taskId": %q, "noMore": true, "rows": [{"time": "2026-01-01T00:00:00Z", "content": "\u001b[31mran %s\u001b[0m"}]}`
	post[struct{}](r, runnerService+"UpdateLog", fmt.Sprintf(log, next.ID, next.Context.Job))
	post[struct{}](r, runnerService+"UpdateTask", fmt.Sprintf(`{"state": {"id": %q, "result": %q}}`, next.ID, results[next.Context.Job]))
}

func TestActionsJobsAndTheirLogs(t *testing.T) {
	t.Parallel()
	p := giteatest.New(t)
	got(p.Client(giteatest.Admin).EditRepo(org, p.Repo, sdk.EditRepoOption{HasActions: new(true)}))
	// A server may be set to give smaller pages than were asked for.
	p.Intercept(func(server http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			req.URL.RawQuery = strings.Replace(req.URL.RawQuery, "limit=50", "limit=1", 1)
			server.ServeHTTP(w, req)
		})
	})
	adapter := p.Adapter(trackertest.Bridge)
	r := newRunner(t, p)
	const job = ": {runs-on: any, steps: [{run: make}]}\n"
	commit := trackertest.Push(t, p.Remote(), trackertest.DefaultBranch, "topic", trackertest.Files{
		".gitea/workflows/a.yml": "name: a\non: push\njobs:\n  lint" + job,
		".gitea/workflows/b.yml": "name: b\non: push\njobs:\n  build" + job + "  test" + job,
	})
	results := map[string]string{"lint": "RESULT_SUCCESS", "build": "RESULT_CANCELLED", "test": "RESULT_FAILURE"}
	for range results {
		r.finish(results)
	}
	checks, err := adapter.Checks(t.Context(), commit)
	must(t, err)
	var seen []string
	for _, check := range checks {
		if _, err := adapter.CheckLog(t.Context(), check); !errors.Is(err, tracker.ErrNotFound) {
			t.Errorf("a token that may not list runs gave %v", err)
		}
		log, err := p.Adapter(giteatest.Admin).CheckLog(t.Context(), check)
		if err != nil || !strings.HasPrefix(check.URL, p.Config().URL+"/"+p.Config().Project+"/actions/") {
			t.Errorf("the log of %+v: %v", check, err)
		}
		// The bridge may not list runs, and this server has no API for a rerun.
		for _, who := range []trackertest.Person{trackertest.Bridge, giteatest.Admin} {
			if err := p.Adapter(who).Rerun(t.Context(), check); !errors.Is(err, tracker.ErrUnsupported) || check.Attempt != 1 {
				t.Errorf("a rerun of %+v by %s gave %v", check, who, err)
			}
		}
		seen = append(seen, fmt.Sprint(check.Name, " ", check.State, " ", log))
	}
	slices.Sort(seen)
	want := []string{"a / lint (push) passed ran lint\n", "b / build (push) cancelled ran build\n", "b / test (push) failed ran test\n"}
	if !slices.Equal(seen, want) {
		t.Errorf("the checks are %q, want %q", seen, want)
	}
}

func TestAJobCancelledForItsTwinDoesNotCount(t *testing.T) {
	p := fresh(t)
	commit := trackertest.Push(t, p.Remote(), trackertest.DefaultBranch, "topic", nil)
	p.ReportCheck(commit, "ci / test (pull_request)", tracker.CheckPassed, "")
	p.ReportCheck(commit, "ci / test (push)", tracker.CheckCancelled, "")
	checks, err := p.Adapter(trackertest.Bridge).Checks(t.Context(), commit)
	if err != nil || len(checks) != 1 || checks[0].State != tracker.CheckPassed {
		t.Errorf("the checks are %+v, %v", checks, err)
	}
}

func TestAResultThatIsWrittenTwiceIsOneRun(t *testing.T) {
	p := fresh(t)
	commit := trackertest.Push(t, p.Remote(), trackertest.DefaultBranch, "topic", nil)
	for _, step := range []struct {
		state   sdk.StatusState
		attempt int
	}{{sdk.StatusPending, 1}, {sdk.StatusFailure, 1}, {sdk.StatusFailure, 1}, {sdk.StatusPending, 2}, {sdk.StatusSuccess, 2}} {
		status := sdk.CreateStatusOption{State: step.state, Context: "ci / test (push)", TargetURL: "/acme/shop/actions/runs/1/jobs/0"}
		got(p.Client(trackertest.CI).CreateStatus(org, p.Repo, commit, status))
		checks, err := p.Adapter(trackertest.Bridge).Checks(t.Context(), commit)
		if err != nil || len(checks) != 1 || checks[0].Attempt != step.attempt {
			t.Fatalf("after %s, the checks are %+v, %v", step.state, checks, err)
		}
	}
}
