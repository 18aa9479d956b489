package httpapi

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// longestPause keeps one absurd header from stopping a server for good.
const longestPause = time.Hour + time.Minute

// observe learns from a reply, and returns a *LimitedError if it is a refusal for a rate limit.
func (q *Quota) observe(resp *http.Response, body []byte) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	now := time.Now()
	left, metered := budgetIn(resp, now)
	if metered {
		q.note(resp.Header.Get("X-RateLimit-Resource"), left)
	}
	wait, told := retryAfter(resp)
	exhausted := metered && left.remaining == 0
	paused := q.paused.After(now)
	switch {
	case !isRefusal(resp, body, told, exhausted):
		if !paused {
			q.strikes = 0
		}
		return nil
	case told:
	case exhausted:
		wait = left.reset.Sub(now)
	case paused:
		// Requests that were already under way are refused together, and count once.
	default:
		wait = time.Minute << min(q.strikes, 5)
		q.strikes++
	}
	q.paused = later(q.paused, now.Add(min(wait, longestPause)))
	return &LimitedError{q.paused}
}

func (q *Quota) note(resource string, left budget) {
	if q.budgets == nil {
		q.budgets = map[string]budget{}
	}
	if old := q.budgets[resource]; old.remaining != left.remaining || !old.reset.After(left.spent) {
		q.budgets[resource] = left
	}
}

func isRefusal(resp *http.Response, body []byte, told, exhausted bool) bool {
	switch resp.StatusCode {
	case http.StatusTooManyRequests:
		return true
	case http.StatusServiceUnavailable:
		// A write may have taken effect behind a proxy that gave up.
		return told && isRead(resp.Request)
	case http.StatusForbidden:
		return told || exhausted || bytes.Contains(bytes.ToLower(body), []byte("rate limit"))
	case http.StatusOK:
		return resp.Request.Method == http.MethodPost && isGraphQLRefusal(body)
	}
	return false
}

// isGraphQLRefusal looks at the errors alone, since the data holds what people wrote.
func isGraphQLRefusal(body []byte) bool {
	var reply GraphQLError
	return bytes.Contains(body, []byte(`"errors"`)) && json.Unmarshal(body, &reply) == nil &&
		slices.ContainsFunc(reply.Problems, func(p Problem) bool {
			return strings.HasPrefix(p.Type, "RATE_LIMIT") || strings.Contains(p.Message, "secondary rate limit")
		})
}

// budgetIn reads GitHub's and GitLab's headers, and moves the reset onto the local clock.
func budgetIn(resp *http.Response, now time.Time) (budget, bool) {
	var numbers [3]int
	for i, name := range []string{"RateLimit-Limit", "RateLimit-Remaining", "RateLimit-Reset"} {
		var err error
		numbers[i], err = strconv.Atoi(cmp.Or(resp.Header.Get("X-"+name), resp.Header.Get(name)))
		if err != nil {
			return budget{}, false
		}
	}
	wait := untilOn(resp, time.Unix(int64(numbers[2]), 0))
	return budget{limit: numbers[0], remaining: numbers[1], spent: now, reset: now.Add(min(wait, longestPause))}, true
}

func retryAfter(resp *http.Response) (time.Duration, bool) {
	value := resp.Header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second, true
	}
	at, err := http.ParseTime(value)
	return untilOn(resp, at), err == nil
}

// untilOn is how long the service's own clock takes to reach a time: a second at least.
func untilOn(resp *http.Response, at time.Time) time.Duration {
	now, err := ServerTime(resp)
	if err != nil {
		now = time.Now()
	}
	return max(at.Sub(now), time.Second)
}
