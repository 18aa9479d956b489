package httpapi

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"threadsmith/config"
)

// metered gives GitHub's headers, from a server whose clock is a day ahead.
func metered(remaining int, reset time.Duration) []string {
	now := time.Now().Add(24 * time.Hour)
	return []string{
		"Date: " + now.UTC().Format(http.TimeFormat), "X-RateLimit-Limit: 5000",
		fmt.Sprint("X-RateLimit-Remaining: ", remaining), fmt.Sprint("X-RateLimit-Reset: ", now.Add(reset).Unix()),
	}
}

func limitedFor(err error) time.Duration {
	if limited, ok := errors.AsType[*LimitedError](err); ok {
		return time.Until(limited.Until).Round(time.Second)
	}
	return -1
}

func TestARefusalPausesEveryClientOfTheLogin(t *testing.T) {
	for name, c := range map[string]struct {
		refusal func() http.HandlerFunc
		seconds int
	}{
		"Retry-After": {func() http.HandlerFunc { return answer(429, "", "Retry-After: 7") }, 7},
		"Retry-After as a date": {func() http.HandlerFunc {
			return answer(429, "", "Retry-After: "+time.Now().Add(9*time.Second).UTC().Format(http.TimeFormat))
		}, 9},
		"Retry-After of 0": {func() http.HandlerFunc { return answer(429, "", "Retry-After: 0") }, 60},
		"bare 429":         {func() http.HandlerFunc { return answer(429, "", "Retry-After: soon") }, 60},
		"primary":          {func() http.HandlerFunc { return answer(403, "", metered(0, 30*time.Second)...) }, 30},
		"secondary":        {func() http.HandlerFunc { return answer(403, "", append(metered(9, time.Hour), "Retry-After: 20")...) }, 20},
		"secondary, bare":  {func() http.HandlerFunc { return answer(403, `{"message":"a secondary Rate Limit"}`) }, 60},
		"GraphQL": {func() http.HandlerFunc {
			return answer(200, `{"errors":[{"type":"RATE_LIMITED"}]}`, metered(0, 40*time.Second)...)
		}, 40},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				service := newStub(inTurn(c.refusal(), answer(200, "")))
				shared := Options{Quota: &Quota{}}
				got := fetch(t.Context(), service.client(t, shared), "POST", api)
				if limitedFor(got.err) != time.Duration(c.seconds)*time.Second {
					t.Errorf("the refused write gave %+v", got)
				}
				fetch(t.Context(), service.client(t, Options{}), "GET", api)
				var workers sync.WaitGroup
				for _, method := range []string{"GET", "POST"} {
					client := service.client(t, shared)
					workers.Go(func() { fetch(t.Context(), client, method, api) })
				}
				workers.Wait()
				service.expect(t, 0, 0, c.seconds, c.seconds)
			})
		})
	}
}

func TestOtherRepliesPauseNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		service := newStub(inTurn(
			answer(403, "not allowed", metered(9, time.Hour)...),
			answer(200, `{"data":{"body":"\"errors\" RATE_LIMITED secondary rate limit"}}`),
			answer(503, "", "Retry-After: 5"),
			answer(403, "not allowed", "Retry-After: 0"),
			answer(201, "", metered(0, time.Hour)...),
		))
		client := service.client(t, Options{})
		for _, want := range []int{403, 200, 503, 403, 201} {
			if got := fetch(t.Context(), client, "POST", api); got.status != want {
				t.Errorf("got %+v, want %d", got, want)
			}
		}
		service.expect(t, 0, 0, 0, 0, 0)
	})
}

func TestAReadWaitsOutAShortPause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		service := newStub(inTurn(answer(429, "", "Retry-After: 60"), answer(503, "", "Retry-After: 3"), answer(200, "at last")))
		if got := fetch(t.Context(), service.client(t, Options{}), "GET", api); got.body != "at last" {
			t.Errorf("got %+v", got)
		}
		service.expect(t, 0, 60, 63)
	})
}

func TestALongPauseFailsAtOnceAndWithoutARequest(t *testing.T) {
	for seconds, want := range map[string]time.Duration{"1800": 30 * time.Minute, "4000000000": longestPause} {
		synctest.Test(t, func(t *testing.T) {
			service := newStub(inTurn(answer(429, "", "Retry-After: "+seconds), answer(200, "")))
			client := service.client(t, Options{})
			for _, method := range []string{"GET", "GET", "POST"} {
				if got := fetch(t.Context(), client, method, api); limitedFor(got.err) != want {
					t.Errorf("%s gave %+v", method, got)
				}
			}
			<-time.After(want)
			fetch(t.Context(), client, "GET", api)
			service.expect(t, 0, int(want.Seconds()))
		})
	}
}

func TestRefusalsThatNameNoTimeBackOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		refusal := answer(429, "")
		client := newStub(inTurn(refusal, refusal, refusal, answer(200, ""), refusal)).client(t, Options{})
		for _, want := range []time.Duration{time.Minute, 2 * time.Minute, 4 * time.Minute, -1, time.Minute} {
			if got := limitedFor(fetch(t.Context(), client, "POST", api).err); got != want {
				t.Errorf("paused for %v, want %v", got, want)
			}
			<-time.After(want)
		}
	})
}

func TestCancellingEndsAPause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		service := newStub(answer(429, ""))
		got := fetch(ctx, service.client(t, Options{}), "GET", api)
		if !errors.Is(got.err, context.DeadlineExceeded) || time.Since(service.start) != time.Second {
			t.Errorf("got %+v after %v", got, time.Since(service.start))
		}
	})
}

func TestWritesArePaced(t *testing.T) {
	gitLab := []string{"RateLimit-Limit: 2000", "RateLimit-Remaining: 1999", "RateLimit-Reset: 1"}
	for name, c := range map[string]struct {
		address string
		headers []string
		want    []int
	}{
		"GitHub's headers": {api, metered(9, time.Hour), []int{0, 0, 1, 2, 30, 31, 31}},
		"GitLab's headers": {api, gitLab, []int{0, 0, 1, 2, 30, 31, 31}},
		"no headers":       {api, nil, make([]int, 7)},
		"loopback":         {"http://127.0.0.1:3000", gitLab, make([]int, 7)},
		"localhost":        {"http://localhost", gitLab, make([]int, 7)},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				service := newStub(answer(200, "", c.headers...))
				client := service.client(t, Options{URL: c.address, Writes: []Rate{{1, time.Second}, {3, 30 * time.Second}}})
				fetch(t.Context(), client, "GET", c.address)
				var workers sync.WaitGroup
				for range 5 {
					workers.Go(func() { fetch(t.Context(), client, "POST", c.address) })
				}
				workers.Wait()
				fetch(Reading(t.Context()), client, "POST", c.address)
				service.expect(t, c.want...)
			})
		})
	}
}

func TestSpentWritesStopNoRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		service := newStub(answer(200, "", metered(9, time.Hour)...))
		client := service.client(t, Options{Writes: []Rate{{1, time.Hour}}})
		fetch(t.Context(), client, "POST", api)
		if got := fetch(t.Context(), client, "POST", api); limitedFor(got.err) != time.Hour {
			t.Errorf("got %+v", got)
		}
		fetch(t.Context(), client, "GET", api)
		service.expect(t, 0, 0)
	})
}

func TestWritesStayApartAfterAPause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		service := newStub(inTurn(
			answer(200, "", metered(9, time.Hour)...),
			answer(200, ""),
			answer(429, "", "Retry-After: 10"),
			answer(200, ""),
		))
		client := service.client(t, Options{Writes: []Rate{{1, time.Second}}})
		fetch(t.Context(), client, "GET", api)
		var workers sync.WaitGroup
		for range 4 {
			workers.Go(func() { fetch(t.Context(), client, "POST", api) })
		}
		workers.Wait()
		service.expect(t, 0, 0, 1, 11, 12)
	})
}

func TestPollsAreSpreadOverWhatRemains(t *testing.T) {
	delays := map[int]time.Duration{4999: 0, 2501: 0, 2500: 18 * time.Second, 600: 6 * time.Minute, 500: time.Hour, 0: time.Hour}
	for remaining, want := range delays {
		synctest.Test(t, func(t *testing.T) {
			quotas := &Quotas{}
			login := config.Service{URL: api}
			service := newStub(answer(200, "", metered(remaining, time.Hour)...))
			client := service.client(t, Options{Quota: quotas.Of(login)})
			for range 2 { // The second request is free, and so puts nothing off.
				fetch(t.Context(), client, "GET", api)
				if got := max(0, quotas.NextPoll(login).Sub(service.start)); got != want {
					t.Errorf("with %d left the next poll is after %v, want %v", remaining, got, want)
				}
				<-time.After(time.Second)
			}
		})
	}
}

func TestAQuotaBelongsToALogin(t *testing.T) {
	t.Setenv("ONE", "token")
	t.Setenv("SAME", "token\n")
	t.Setenv("OTHER", "another")
	token := config.Service{URL: api, Project: "acme/shop", TokenEnv: "ONE"}
	app := config.Service{URL: api, Project: "acme/shop", App: config.App{ID: 1}}
	var quotas Quotas
	for _, c := range []struct {
		a, b   config.Service
		shared bool
	}{
		{token, config.Service{URL: api + "/", Project: "else/where", TokenEnv: "SAME"}, true},
		{token, config.Service{URL: api, TokenEnv: "OTHER"}, false},
		{token, config.Service{URL: "https://other.example.com", TokenEnv: "ONE"}, false},
		{app, config.Service{URL: api, Project: "Acme/blog", App: app.App}, true},
		{app, config.Service{URL: api, Project: "else/where", App: app.App}, false},
	} {
		if shared := quotas.Of(c.a) == quotas.Of(c.b); shared != c.shared {
			t.Errorf("%+v: shared is %v", c, shared)
		}
	}
	if next := (*Quotas)(nil).NextPoll(token); !next.IsZero() {
		t.Errorf("with no quotas the next poll is at %v", next)
	}
}
