package agenttest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// The tokens that the model reports for each step.
const (
	InputTokens  = 1000
	OutputTokens = 100
)

// Step is one turn of the model. Set one of Shell, Read, Path, Delegate, Await, Answer, Say, Status and Hang.
type Step struct {
	// Shell is a command for the agent's shell tool.
	Shell string
	// Read is a file for the agent's reading tool.
	Read string
	// Path is a new file in the workspace, for the agent's editing tool to fill with Content.
	Path, Content string
	// Delegate is the prompt for a sub-agent, whose requests the script then gets. As names its kind, where the agent has kinds.
	Delegate, As string
	// Await has Codex wait for its sub-agent. The other agents wait by themselves.
	Await bool
	// Answer is the JSON that ends the job, given in the way that the agent expects.
	Answer string
	// Say ends the job with plain text.
	Say string
	// Status is an HTTP error, sent with RetryAfter in seconds if that is set.
	Status, RetryAfter int
	// Hang never replies.
	Hang bool
}

// Script gives the steps of the run whose user messages are prompt, without those of earlier runs in its session. It is called
// for every request, so it must not keep count. The last step repeats.
type Script func(prompt string) []Step

// Steps is the script that is the same for every run.
func Steps(steps ...Step) Script { return func(string) []Step { return steps } }

// Delegating gives the steps in which an agent has its read-only kind of sub-agent do a task.
func Delegating(agent, task string) []Step {
	if agent == Codex {
		return []Step{{Delegate: task}, {Await: true}}
	}
	kinds := map[string]string{Claude: "reader", Gemini: "codebase_investigator", OpenCode: "explore"}
	return []Step{{Delegate: task, As: kinds[agent]}}
}

// Request is what an agent sent to the model.
type Request struct {
	// URL has the path and the query.
	URL    string
	Header http.Header
	Body   string
}

// Model serves a script over the Anthropic, OpenAI and Gemini protocols, to clients that send Key.
type Model struct {
	URL    string
	script Script

	mu       sync.Mutex
	requests []Request
}

// NewModel starts a server that ends with the test.
func NewModel(t testing.TB, script Script) *Model {
	m := &Model{script: script}
	routes := map[*regexp.Regexp]http.HandlerFunc{}
	// The ends of the paths tell the protocols apart, so that a test can put the model anywhere, as a cloud or gateway would.
	for pattern, handler := range map[string]http.HandlerFunc{
		`/messages$|:streamRawPredict$|/invoke-with-response-stream$`: serve[anthropicRequest](m),
		`/responses$`:                         serve[openAIRequest](m),
		`/models/.*:streamGenerateContent$`:   serve[geminiRequest](m),
		`^/v1internal:streamGenerateContent$`: serve[codeAssistRequest](m),
		`^/v1internal:loadCodeAssist$`:        reply(`{"currentTier":{"id":"standard-tier"},"cloudaicompanionProject":"made-up"}`),
		`/token$`:                             reply(`{"access_token":"` + Key + `","expires_in":3600}`),
	} {
		routes[regexp.MustCompile(pattern)] = handler
	}
	mux := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Any other reply to its WebSocket upgrade makes Codex retry for seconds.
		if r.Header.Get("Upgrade") != "" {
			w.WriteHeader(http.StatusUpgradeRequired)
			return
		}
		for pattern, handler := range routes {
			if pattern.MatchString(r.URL.Path) {
				handler(w, r)
				return
			}
		}
		http.NotFound(w, r)
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	m.URL = server.URL
	return m
}

func reply(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, body)
	}
}

// Requests returns what the model has received.
func (m *Model) Requests() []Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.requests)
}

// Saw reports whether any request held text, such as a command's output.
func (m *Model) Saw(text string) bool {
	return slices.ContainsFunc(m.Requests(), func(r Request) bool { return strings.Contains(r.Body, text) })
}

// protocol is a decoded request of one provider.
type protocol interface {
	// progress returns the user's text and how many turns the model has had.
	progress() (prompt string, turns int)
	// reply returns the events that play a step.
	reply(step Step) []string
}

func serve[P protocol](m *Model) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var request P
		body, err := io.ReadAll(r.Body)
		if err == nil {
			err = json.Unmarshal(body, &request)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		m.mu.Lock()
		m.requests = append(m.requests, Request{r.URL.String(), r.Header, string(body)})
		m.mu.Unlock()

		prompt, turn := request.progress()
		steps := m.script(prompt)
		credentials := r.Header.Get("Authorization") + r.Header.Get("X-Api-Key") + r.Header.Get("X-Goog-Api-Key") + r.Header.Get("Api-Key")
		if !strings.Contains(credentials, Key) {
			steps = []Step{{Status: http.StatusUnauthorized}}
		} else if len(steps) == 0 {
			steps = []Step{{Say: "The script has no steps for this prompt."}}
		}
		step := steps[min(turn, len(steps)-1)]
		switch {
		case step.Hang:
			<-r.Context().Done()
		case step.Status != 0:
			refuse(w, step)
		case strings.HasSuffix(r.URL.Path, "/invoke-with-response-stream"):
			w.Header().Set("Content-Type", "application/vnd.amazon.eventstream")
			for _, event := range request.reply(step) {
				_, _ = w.Write(bedrockFrame(event))
			}
		default:
			w.Header().Set("Content-Type", "text/event-stream")
			_, _ = io.WriteString(w, strings.Join(request.reply(step), ""))
		}
	}
}

// errorKinds names HTTP statuses as Anthropic does.
var errorKinds = map[int]string{
	400: "invalid_request_error",
	401: "authentication_error",
	429: "rate_limit_error",
	529: "overloaded_error",
}

// refuse sends an error in a shape that all three providers' clients read.
func refuse(w http.ResponseWriter, step Step) {
	w.Header().Set("Content-Type", "application/json")
	if step.RetryAfter > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(step.RetryAfter))
	}
	w.WriteHeader(step.Status)
	kind := errorKinds[step.Status]
	message := cmp.Or(http.StatusText(step.Status), "Overloaded")
	_, _ = fmt.Fprintf(w, `{"type":"error","error":{"code":%d,"type":%s,"message":%s}}`, step.Status, quote(kind), quote(message))
}

// event is a named server-sent event, whose data holds its name and the given JSON fields.
func event(name, fields string) string {
	return fmt.Sprintf("event: %s\ndata: {\"type\":%q%s}\n\n", name, name, fields)
}

func quote(text string) string {
	quoted, _ := json.Marshal(text) // A string always encodes.
	return string(quoted)
}

// content is a message's text, sent as a string or as a list of parts.
type content string

func (c *content) UnmarshalJSON(data []byte) error {
	var parts []struct{ Text string }
	if json.Unmarshal(data, &parts) != nil {
		return json.Unmarshal(data, (*string)(c))
	}
	for _, part := range parts {
		*c += content(part.Text + "\n")
	}
	return nil
}
