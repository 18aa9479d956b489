package gitlab_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"threadsmith/internal/fake/gitlabtest"
	"threadsmith/tracker"
	"threadsmith/tracker/trackertest"
)

func openPull(t *testing.T, p *gitlabtest.Project) tracker.Pull {
	t.Helper()
	trackertest.Push(t, p.Remote(), trackertest.DefaultBranch, "cart", trackertest.Files{"cart.txt": "one\n"})
	proposal := tracker.Proposal{Title: strings.Repeat("Длинно ", 50), Branch: "cart", Base: trackertest.DefaultBranch}
	pull, err := p.Host().OpenPull(t.Context(), proposal)
	must(t, err)
	return pull
}

func feedback(t *testing.T, p *gitlabtest.Project, id string) tracker.Feedback {
	t.Helper()
	all, err := p.Adapter(trackertest.Bridge).Feedback(t.Context(), id)
	must(t, err)
	return all
}

func TestAPushShowsBeforeGitLabHasCaughtUp(t *testing.T) {
	p := fresh(t)
	adapter := p.Adapter(trackertest.Bridge)
	id := openPull(t, p).ID
	catchUp := p.Lag()
	p.Advance(30 * time.Second)
	pushed := p.Now().Truncate(time.Second)
	head := trackertest.Push(t, p.Remote(), "cart", "cart", nil)
	for range 2 {
		pull, err := adapter.Pull(t.Context(), id)
		if err != nil || pull.Head != head || p.Repo.Git("rev-parse", pull.HeadRef) != head || pull.Updated.Before(pushed) {
			t.Errorf("after %s was pushed at %v: %+v, %v", head, pushed, pull, err)
		}
		review := tracker.Review{
			Commit:  head,
			Body:    "Hold",
			Remarks: []tracker.Remark{{Path: "cart.txt", Line: 9, Body: "Off the diff"}},
		}
		must(t, adapter.PostReview(t.Context(), id, review))
		catchUp()
	}
	for _, discussion := range feedback(t, p, id).Discussions[:2] {
		same(t, bodies(discussion.Comments), []string{"On `cart.txt:9`:\n\nOff the diff"})
	}
}

func TestAnApprovalEndsItsAuthorsRequests(t *testing.T) {
	p := fresh(t)
	id := openPull(t, p).ID
	p.FollowUp(trackertest.CI, id, tracker.Discussion{}, "Built")
	p.Advance(time.Minute)
	p.RequestChanges(trackertest.Writer, id, "Add a test")
	p.RequestChanges(trackertest.CI, id, "")
	same(t, bodies(feedback(t, p, id).Requests), []string{"Add a test", "Requested changes."})
	p.ApprovePull(trackertest.CI, id)
	all := feedback(t, p, id)
	same(t, [][]string{bodies(all.Requests), bodies(all.Conversation)}, [][]string{{"Add a test"}, {"Built"}})
	p.Advance(time.Minute)
	p.ApprovePull(trackertest.Writer, id)
	all = feedback(t, p, id)
	same(t, [][]string{bodies(all.Requests), bodies(all.Conversation)}, [][]string{nil, {"Built", "Add a test"}})
}

func TestChecks(t *testing.T) {
	p := fresh(t)
	adapter := p.Adapter(trackertest.Bridge)
	pull := openPull(t, p)
	states := func(commit string) map[string]tracker.CheckState {
		checks, err := adapter.Checks(t.Context(), commit)
		must(t, err)
		byName := map[string]tracker.CheckState{}
		for _, check := range checks {
			byName[check.Name] = check.State
		}
		return byName
	}
	merge := p.Repo.Git("commit-tree", "-p", trackertest.DefaultBranch, "-p", pull.Head, "-m", "Trial", pull.Head+"^{tree}")
	p.StartPipeline(pull.ID, merge, "")
	want := map[string]tracker.CheckState{
		"skipped":  tracker.CheckSkipped,
		"canceled": tracker.CheckCancelled,
		"manual":   tracker.CheckPending,
		"created":  tracker.CheckPending,
	}
	for status := range want {
		p.ReportJob(merge, status, status, false, "")
	}
	p.ReportJob(pull.Head, "flaky", "failed", true, "FAIL: TestCart")
	want["flaky"] = tracker.CheckPassed
	same(t, states(pull.Head), want)

	checks, err := adapter.Checks(t.Context(), pull.Head)
	must(t, err)
	log, err := adapter.CheckLog(t.Context(), checks[0])
	must(t, err)
	same(t, log, "$ flaky\nFAIL: TestCart\n")

	next := trackertest.Push(t, p.Remote(), "cart", "cart", nil)
	same(t, len(states(next)), 0)
	p.StartPipeline(pull.ID, next, "jobs config should contain at least one visible job")
	same(t, states(next), map[string]tracker.CheckState{"pipeline": tracker.CheckFailed})
}

func TestSignedHooks(t *testing.T) {
	adapter := fresh(t).Adapter(trackertest.Bridge)
	key := []byte("thirty-two bytes of made-up key.")
	secret := "whsec_" + base64.StdEncoding.EncodeToString(key)
	const body = `{"object_kind": "pipeline", "project": {"path_with_namespace": "acme/tools/shop"}, ` +
		`"object_attributes": {"iid": 9, "sha": "abc"}, "merge_request": {"iid": 3}}`
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte("id.17." + body))
	header := http.Header{
		"Webhook-Id":        {"id"},
		"Webhook-Timestamp": {"17"},
		"Webhook-Signature": {"v1,old v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))},
	}

	touched, err := adapter.Hook(header, []byte(body), secret)
	must(t, err)
	same(t, touched, tracker.Touched{Pulls: []string{"3"}, Commits: []string{"abc"}})
	other := []byte(strings.Replace(body, "shop", "other", 1))
	if _, err := adapter.Hook(header, other, secret); !errors.Is(err, tracker.ErrSignature) {
		t.Errorf("a changed body: %v", err)
	}
	touched, err = adapter.Hook(http.Header{"X-Gitlab-Token": {"plain"}}, other, "plain")
	must(t, err)
	same(t, touched, tracker.Touched{})
}

func TestAJobCancelledForItsTwinDoesNotCount(t *testing.T) {
	p := fresh(t)
	commit := openPull(t, p).Head
	p.ReportCheck(commit, "test", tracker.CheckPassed, "")
	p.NextPipeline()
	p.ReportCheck(commit, "test", tracker.CheckCancelled, "")
	checks, err := p.Adapter(trackertest.Bridge).Checks(t.Context(), commit)
	if err != nil || len(checks) != 1 || checks[0].State != tracker.CheckPassed || checks[0].Attempt != 1 {
		t.Errorf("the checks are %+v, %v", checks, err)
	}
}
