package githubtest

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
)

type hooks struct {
	handler http.Handler
	secret  string
	events  []event
}

type event struct {
	name string
	body []byte
}

// SendHooks implements trackertest.Sender. Each is delivered before the action that caused it returns.
func (s *Server) SendHooks(handler http.Handler, secret string) {
	s.do(func() { s.hooks = hooks{handler: handler, secret: secret} })
}

func (s *Server) queueHook(name, action string, payload func() object) {
	if s.hooks.handler == nil {
		return
	}
	body, err := json.Marshal(payload().with(object{"action": action, "repository": s.repoJSON()}))
	if err != nil {
		s.t.Error(err)
	}
	s.hooks.events = append(s.hooks.events, event{name, body})
}

func (h hooks) deliver() {
	for _, e := range h.events {
		req := httptest.NewRequestWithContext(context.Background(), http.MethodPost, "/", bytes.NewReader(e.body))
		req.Header = HookHeader(e.name, e.body, h.secret)
		h.handler.ServeHTTP(httptest.NewRecorder(), req)
	}
}

// HookHeader is the header that GitHub sends with a webhook.
func HookHeader(event string, body []byte, secret string) http.Header {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(body)
	header := http.Header{}
	header.Set("Content-Type", "application/json")
	header.Set("X-GitHub-Event", event)
	header.Set("X-GitHub-Delivery", rand.Text())
	header.Set("X-Hub-Signature-256", fmt.Sprintf("sha256=%x", mac.Sum(nil)))
	return header
}
