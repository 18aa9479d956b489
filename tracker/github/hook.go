package github

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"

	"threadsmith/tracker"
	"threadsmith/tracker/internal/httpapi"
)

// delivery holds the little that is used of a webhook.
type delivery struct {
	Action string
	Sender struct {
		ID          int64
		Login, Type string
	}
	Repository struct {
		FullName string `json:"full_name"`
	}
	Issue struct {
		Number int
		Pull   *struct{} `json:"pull_request"`
	}
	Pull        struct{ Number int } `json:"pull_request"`
	SHA         string
	CheckRun    onCommit `json:"check_run"`
	CheckSuite  onCommit `json:"check_suite"`
	WorkflowRun onCommit `json:"workflow_run"`
}

type onCommit struct {
	SHA string `json:"head_sha"`
}

// Hook implements tracker.Hooked, for JSON and for the form that a new webhook sends by default.
func (g *GitHub) Hook(header http.Header, body []byte, secret string) (touched tracker.Touched, err error) {
	if err := httpapi.CheckSignature(header.Get("X-Hub-Signature-256"), body, secret); err != nil {
		return touched, err
	}
	name := header.Get("X-GitHub-Event")
	switch name {
	case "issues", "issue_comment", "status", "check_run", "check_suite", "workflow_run",
		"pull_request", "pull_request_review", "pull_request_review_comment", "pull_request_review_thread":
	default:
		return touched, nil
	}
	event, err := parseDelivery(body)
	if err != nil {
		return touched, fmt.Errorf("the %s webhook cannot be read: %w", name, err)
	}
	commit := cmp.Or(event.SHA, event.CheckRun.SHA, event.CheckSuite.SHA, event.WorkflowRun.SHA)
	switch {
	case !g.repo.Is(event.Repository.FullName):
		return touched, nil
	case event.Pull.Number != 0 || event.Issue.Pull != nil:
		touched.Pulls = []string{idOf(cmp.Or(event.Pull.Number, event.Issue.Number))}
	case event.Issue.Number != 0:
		touched.Tickets = []string{idOf(event.Issue.Number)}
	case commit != "":
		touched.Commits = []string{commit}
	}
	if name == "issue_comment" && event.Action == "edited" {
		touched.OnlyEdit = true
		touched.By = actor{event.Sender.Type, event.Sender.Login, event.Sender.ID}.account()
	}
	return touched, nil
}

func parseDelivery(body []byte) (event delivery, err error) {
	if form, ok := bytes.CutPrefix(body, []byte("payload=")); ok {
		text, err := url.QueryUnescape(string(form))
		if err != nil {
			return event, err
		}
		body = []byte(text)
	}
	err = json.Unmarshal(body, &event)
	return event, err
}
