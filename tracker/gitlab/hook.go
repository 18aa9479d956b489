package gitlab

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"threadsmith/tracker"
)

type subject struct {
	IID    int    `json:"iid"`
	SHA    string `json:"sha"`
	Action string `json:"action"`
	// Editor is who changed a note. The delivery's user is the note's author.
	Editor int `json:"updated_by_id"`
}

func (s subject) ids() []string {
	if s.IID == 0 {
		return nil
	}
	return []string{strconv.Itoa(s.IID)}
}

// Hook implements tracker.Hooked.
func (g *GitLab) Hook(header http.Header, body []byte, secret string) (tracker.Touched, error) {
	if secret == "" || !hmac.Equal([]byte(header.Get("X-Gitlab-Token")), []byte(secret)) && !isSigned(header, body, secret) {
		return tracker.Touched{}, tracker.ErrSignature
	}
	var event struct {
		Kind    string `json:"object_kind"`
		Project struct {
			Path string `json:"path_with_namespace"`
		} `json:"project"`
		Object subject `json:"object_attributes"`
		Issue  subject `json:"issue"`
		Pull   subject `json:"merge_request"`
		SHA    string  `json:"sha"`
	}
	if err := json.Unmarshal(body, &event); err != nil {
		return tracker.Touched{}, fmt.Errorf("the delivery is not a GitLab event: %w", err)
	}
	if !g.repo.Is(event.Project.Path) {
		return tracker.Touched{}, nil
	}
	switch event.Kind {
	case "issue", "work_item":
		return tracker.Touched{Tickets: event.Object.ids()}, nil
	case "merge_request":
		return tracker.Touched{Pulls: event.Object.ids()}, nil
	case "note":
		touched := tracker.Touched{Tickets: event.Issue.ids(), Pulls: event.Pull.ids()}
		if event.Object.Action == "update" {
			touched.OnlyEdit = true
			touched.By.ID = strconv.Itoa(event.Object.Editor)
		}
		return touched, nil
	case "pipeline":
		// The commit may be a trial merge, which only its merge request leads back from.
		return tracker.Touched{Commits: []string{event.Object.SHA}, Pulls: event.Pull.ids()}, nil
	case "build":
		return tracker.Touched{Commits: []string{event.SHA}}, nil
	}
	return tracker.Touched{}, nil
}

// isSigned checks a signing token, as Standard Webhooks defines it. Its age
// does not matter, since a repeated delivery only causes a read.
func isSigned(header http.Header, body []byte, secret string) bool {
	encoded, isSigningToken := strings.CutPrefix(secret, "whsec_")
	key, err := base64.StdEncoding.DecodeString(encoded)
	if !isSigningToken || err != nil || len(key) == 0 {
		return false
	}
	mac := hmac.New(sha256.New, key)
	fmt.Fprintf(mac, "%s.%s.%s", header.Get("Webhook-Id"), header.Get("Webhook-Timestamp"), body)
	want := "v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))
	matches := func(given string) bool { return hmac.Equal([]byte(given), []byte(want)) }
	return slices.ContainsFunc(strings.Fields(header.Get("Webhook-Signature")), matches)
}
