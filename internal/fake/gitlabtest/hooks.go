package gitlabtest

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strconv"
)

type hook struct {
	handler http.Handler
	secret  string
	due     []*http.Request
}

// SendHooks implements trackertest.Sender. Each delivery is made before the action that caused it returns.
func (p *Project) SendHooks(handler http.Handler, secret string) {
	defer p.lock()()
	p.hook = hook{handler: handler, secret: secret}
}

func (h hook) deliver() {
	for _, req := range h.due {
		h.handler.ServeHTTP(httptest.NewRecorder(), req)
	}
}

func (p *Project) queueHook(event string, payload object) {
	if p.hook.handler == nil {
		return
	}
	payload["project"] = object{"id": projectID, "path_with_namespace": p.path(), "web_url": p.Page()}
	body, _ := json.Marshal(payload) // It holds nothing that JSON refuses.
	req := httptest.NewRequest(http.MethodPost, "/", bytes.NewReader(body))
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("X-Gitlab-Event", event)
	req.Header.Set("X-Gitlab-Token", p.hook.secret)
	req.Header.Set("Idempotency-Key", strconv.Itoa(p.nextID()))
	p.hook.due = append(p.hook.due, req)
}

func (it *item) kind() (key, event string) {
	if it.isPull() {
		return "merge_request", "Merge Request Hook"
	}
	return "issue", "Issue Hook"
}

func (p *Project) queueItemHook(it *item) {
	kind, event := it.kind()
	p.queueHook(event, object{"object_kind": kind, "object_attributes": object{"iid": it.iid, "state": it.state}})
}

func (p *Project) queueNoteHook(on *item, n *note) {
	attributes := object{"id": n.id, "action": "create", "updated_by_id": nil}
	if !n.edited.IsZero() {
		attributes["action"] = "update"
		attributes["updated_by_id"] = n.editor.id
	}
	kind, _ := on.kind()
	p.queueHook("Note Hook", object{
		"object_kind": "note", "object_attributes": attributes, "user": n.author.rest(), kind: object{"iid": on.iid},
	})
}
