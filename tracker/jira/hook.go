package jira

import (
	"encoding/json"
	"fmt"
	"net/http"

	"threadsmith/tracker"
	"threadsmith/tracker/internal/httpapi"
)

// Hook implements tracker.Hooked.
func (j *Jira) Hook(header http.Header, body []byte, secret string) (touched tracker.Touched, err error) {
	if err := httpapi.CheckSignature(header.Get("X-Hub-Signature"), body, secret); err != nil {
		return touched, err
	}
	var event struct {
		Name string `json:"webhookEvent"`
		// Data Center also reports an edit of a comment as this kind of update of its issue.
		Update  string `json:"issue_event_type_name"`
		Comment struct {
			Editor user `json:"updateAuthor"`
		} `json:"comment"`
		Issue     keyed `json:"issue"`
		Changelog struct {
			Items []struct {
				Field string `json:"field"`
				From  string `json:"fromString"`
			} `json:"items"`
		} `json:"changelog"`
	}
	if err := json.Unmarshal(body, &event); err != nil {
		return touched, fmt.Errorf("the delivery is not an event of Jira's: %w", err)
	}
	keys := []string{event.Issue.Key}
	for _, change := range event.Changelog.Items {
		if change.Field == "Key" { // The ticket was moved.
			keys = append(keys, change.From)
		}
	}
	for _, key := range keys {
		if id, err := j.key.ID(key); err == nil {
			touched.Tickets = append(touched.Tickets, id)
		}
	}
	if len(touched.Tickets) > 0 && (event.Name == "comment_updated" || event.Update == "issue_comment_edited") {
		touched.OnlyEdit = true
		touched.By = event.Comment.Editor.account()
	}
	return touched, nil
}
