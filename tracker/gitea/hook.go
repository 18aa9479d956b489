package gitea

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"

	sdk "code.gitea.io/sdk/gitea"

	"threadsmith/tracker"
	"threadsmith/tracker/internal/httpapi"
)

// event is what matters of any delivery.
type event struct {
	Repository struct {
		FullName string `json:"full_name"`
	} `json:"repository"`
	Issue *struct {
		Number int64     `json:"number"`
		Pull   *struct{} `json:"pull_request"`
	} `json:"issue"`
	Pull *struct {
		Number int64 `json:"number"`
	} `json:"pull_request"`
	SHA     string    `json:"sha"`
	Action  string    `json:"action"`
	Comment *struct{} `json:"comment"`
	Sender  *sdk.User `json:"sender"`
}

// Hook implements tracker.Hooked.
func (g *Gitea) Hook(header http.Header, body []byte, secret string) (tracker.Touched, error) {
	if header.Get("Content-Type") == "application/x-www-form-urlencoded" {
		// Gitea signs the payload, not the form. A form without one fails that check.
		form, _ := url.ParseQuery(string(body))
		body = []byte(form.Get("payload"))
	}
	if err := httpapi.CheckSignature(header.Get("X-Gitea-Signature"), body, secret); err != nil {
		return tracker.Touched{}, err
	}
	var e event
	if err := json.Unmarshal(body, &e); err != nil {
		return tracker.Touched{}, fmt.Errorf("the delivery is no Gitea event: %w", err)
	}
	var touched tracker.Touched
	switch {
	case !g.repo.Is(e.Repository.FullName):
		return touched, nil
	case e.Pull != nil:
		touched.Pulls = []string{idOf(e.Pull.Number)}
	case e.Issue != nil && e.Issue.Pull != nil:
		touched.Pulls = []string{idOf(e.Issue.Number)}
	case e.Issue != nil:
		touched.Tickets = []string{idOf(e.Issue.Number)}
	case header.Get("X-Gitea-Event") == "status":
		touched.Commits = []string{e.SHA}
	}
	if e.Action == "edited" && e.Comment != nil {
		touched.OnlyEdit = true
		touched.By = toAccount(e.Sender)
	}
	return touched, nil
}
