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
		q.noteBudget(resp.Header.Get("X-RateLimit-Resource"), left)
	}
	wait, hasRetryAfter := retryAfter(resp)
	exhausted := metered && left.remaining == 0
	paused := q.pausedUntil.After(now)
	if !isRefusal(resp, body, hasRetryAfter, exhausted) {
		if !paused {
			q.untimedRefusals = 0
		}
		return nil
	}
	switch {
	case hasRetryAfter:
		// The service has said how long to wait.
	case exhausted:
		wait = left.reset.Sub(now)
	case paused:
		// Requests that were already under way are refused together, and count once.
	default:
		wait = time.Minute << min(q.untimedRefusals, 5)
		q.untimedRefusals++
	}
	q.pausedUntil = later(q.pausedUntil, now.Add(min(wait, longestPause)))
	return &LimitedError{q.pausedUntil}
}

// noteBudget records what is left of a resource. A request that cost nothing leaves
// the record alone until the reset, so that free polls do not delay the next one.
func (q *Quota) noteBudget(resource string, left budget) {
	if q.budgets == nil {
		q.budgets = map[string]budget{}
	}
	if old := q.budgets[resource]; old.remaining != left.remaining || !old.reset.After(left.changed) {
		q.budgets[resource] = left
	}
}

// isRefusal reports whether a rate limit kept the request from taking effect.
func isRefusal(resp *http.Response, body []byte, hasRetryAfter, exhausted bool) bool {
	switch resp.StatusCode {
	case http.StatusTooManyRequests:
		return true
	case http.StatusServiceUnavailable:
		// A write may have taken effect behind a proxy that gave up.
		return hasRetryAfter && isRead(resp.Request)
	case http.StatusForbidden:
		return hasRetryAfter || exhausted || bytes.Contains(bytes.ToLower(body), []byte("rate limit"))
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
	number := func(name string) (int, error) {
		return strconv.Atoi(cmp.Or(resp.Header.Get("X-"+name), resp.Header.Get(name)))
	}
	limit, limitErr := number("RateLimit-Limit")
	remaining, remainingErr := number("RateLimit-Remaining")
	reset, resetErr := number("RateLimit-Reset")
	if cmp.Or(limitErr, remainingErr, resetErr) != nil {
		return budget{}, false
	}
	wait := untilOnServer(resp, time.Unix(int64(reset), 0))
	return budget{limit: limit, remaining: remaining, changed: now, reset: now.Add(min(wait, longestPause))}, true
}

// retryAfter takes a wait of 0 for none, since Jira Data Center sends that with every reply.
func retryAfter(resp *http.Response) (time.Duration, bool) {
	value := resp.Header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second, seconds > 0
	}
	at, err := http.ParseTime(value)
	return untilOnServer(resp, at), err == nil
}

// untilOnServer is how long the service's own clock takes to reach a time: a second at least.
func untilOnServer(resp *http.Response, at time.Time) time.Duration {
	now, err := ServerTime(resp)
	if err != nil {
		now = time.Now()
	}
	return max(at.Sub(now), time.Second)
}
