package httpapi

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"threadsmith/internal/silence"
	"threadsmith/tracker"
)

// trickle is a service that takes the first pause to answer, and each further one to send a byte.
type trickle struct {
	pauses   []time.Duration
	request  *http.Request
	requests int
}

func (s *trickle) pause() error {
	pause := s.pauses[0]
	s.pauses = s.pauses[1:]
	select {
	case <-time.After(pause):
		return nil
	case <-s.request.Context().Done():
		return s.request.Context().Err()
	}
}

func (s *trickle) RoundTrip(req *http.Request) (*http.Response, error) {
	s.requests++
	s.request = req
	if err := s.pause(); err != nil {
		return nil, err
	}
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{}, Body: io.NopCloser(s), Request: req}, nil
}

func (s *trickle) Read(into []byte) (int, error) {
	if len(s.pauses) == 0 {
		return 0, io.EOF
	}
	return copy(into, "x"), s.pause()
}

func TestTheDeadlineIsOnProgress(t *testing.T) {
	const slow, never = 25 * time.Second, time.Hour
	for name, c := range map[string]struct {
		pauses []time.Duration
		took   time.Duration
		heard  string
	}{
		"quick":           {[]time.Duration{time.Second}, time.Second, ""},
		"slow but moving": {[]time.Duration{slow, slow, slow}, 3 * slow, "slow ended"},
		"no answer":       {[]time.Duration{never}, silence.Limit, "slow ended silent"},
		"half of a reply": {[]time.Duration{0, slow, never}, slow + silence.Limit, "slow ended silent"},
	} {
		synctest.Test(t, func(t *testing.T) {
			service := &trickle{pauses: c.pauses}
			client, err := newClient(Options{URL: api}, service)
			if err != nil {
				t.Fatal(err)
			}
			var heard []string
			ctx := silence.Listen(t.Context(), silence.Listener{
				Slow: func() func() {
					heard = append(heard, "slow")
					return func() { heard = append(heard, "ended") }
				},
				GaveUp: func(error) { heard = append(heard, "silent") },
			})
			began := time.Now()
			got := fetch(ctx, client, http.MethodGet, api)
			silent := silence.Is(got.err) && tracker.IsTemporary(got.err)
			if time.Since(began) != c.took || strings.Join(heard, " ") != c.heard || service.requests != 1 ||
				silent != strings.HasSuffix(c.heard, "silent") {
				t.Errorf("%s: %+v after %s and %d requests; the listener heard %q", name, got, time.Since(began), service.requests, heard)
			}
		})
	}
}
