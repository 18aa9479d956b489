package httpapi

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// api is never dialled: a stub stands in for the network.
const api = "https://api.example.com"

// stub answers in memory, so that it works under synctest, and notes when each request came.
type stub struct {
	serve http.HandlerFunc
	start time.Time

	mu    sync.Mutex
	times []time.Duration
}

func newStub(serve http.HandlerFunc) *stub { return &stub{serve: serve, start: time.Now()} }

func (s *stub) RoundTrip(req *http.Request) (*http.Response, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.times = append(s.times, time.Since(s.start))
	recorder := httptest.NewRecorder()
	s.serve(recorder, req)
	resp := recorder.Result()
	resp.Request = req
	return resp, nil
}

func (s *stub) client(t *testing.T, options Options) *http.Client {
	t.Helper()
	options.URL = cmp.Or(options.URL, api)
	client, err := newClient(options, s)
	if err != nil {
		t.Fatal(err)
	}
	return client
}

// expect compares the times of the requests so far, in whole seconds.
func (s *stub) expect(t *testing.T, want ...int) {
	t.Helper()
	var got []int
	for _, at := range s.times {
		got = append(got, int(at.Seconds()))
	}
	if !slices.Equal(got, want) {
		t.Errorf("requests came after %v seconds, want %v", got, want)
	}
}

// answer takes headers as "Name: value".
func answer(status int, body string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for _, header := range headers {
			name, value, _ := strings.Cut(header, ": ")
			w.Header().Add(name, value)
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

// inTurn repeats its last answer.
func inTurn(answers ...http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		answers[0](w, req)
		if len(answers) > 1 {
			answers = answers[1:]
		}
	}
}

type outcome struct {
	status int
	body   string
	err    error
}

func fetch(ctx context.Context, client *http.Client, method, address string, headers ...string) outcome {
	req, err := http.NewRequestWithContext(ctx, method, address, nil)
	if method != http.MethodGet {
		req, err = http.NewRequestWithContext(ctx, method, address, strings.NewReader("payload"))
	}
	if err != nil {
		return outcome{err: err}
	}
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		req.Header.Set(name, value)
	}
	resp, err := client.Do(req)
	if err != nil {
		return outcome{err: err}
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	return outcome{resp.StatusCode, string(body), err}
}

func mentions(err error, words string) bool {
	return err != nil && strings.Contains(err.Error(), words)
}
