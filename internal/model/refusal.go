package model

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Cause is why a provider gave no answer.
type Cause int

// The causes. The first three pass by themselves.
const (
	RateLimit Cause = iota + 1
	Overload
	Unreachable
	// Quota is spent until it is raised or its period ends.
	Quota
	BadKey
	// TooLarge is a request that a rate limit would never let through.
	TooLarge
)

func (c Cause) passes() bool { return c == RateLimit || c == Overload || c == Unreachable }

// Refusal is a provider's failure to answer.
type Refusal struct {
	Cause   Cause
	Message string
	// Wait is how long the provider asked for, if it did.
	Wait time.Duration
}

var (
	tooLarge = regexp.MustCompile(`(?i)request too large`)
	// Words such as quota and billing prove nothing, since Gemini uses them for its limits by the minute too.
	spentQuota = regexp.MustCompile(`(?i)insufficient_quota|usage_limit_reached|usage_not_included|per ?day|limit: 0\b|spend(ing)? limit`)
)

// IsTooLarge reports whether the text of a rate limit says that the request can never pass.
func IsTooLarge(text string) bool { return tooLarge.MatchString(text) }

// readRefusal returns nil for an error that is about the request, which is the agent's own business.
func readRefusal(status int, header http.Header, body string, now time.Time) *Refusal {
	refusal := &Refusal{
		Message: fmt.Sprintf("status %d: %s", status, messageIn(body)), Wait: cmp.Or(waitInHeader(header, now), WaitIn(body)),
	}
	limited := status == http.StatusTooManyRequests
	switch {
	case limited && IsTooLarge(body):
		refusal.Cause = TooLarge
	case limited && header.Get("Anthropic-Ratelimit-Unified-Status") == "rejected":
		refusal.Cause = Quota
		reset, _ := strconv.ParseInt(header.Get("Anthropic-Ratelimit-Unified-Reset"), 10, 48)
		refusal.Wait = max(refusal.Wait, time.Unix(reset, 0).Sub(now))
	case limited && spentQuota.MatchString(body), status == http.StatusPaymentRequired:
		refusal.Cause = Quota
		if refusal.Wait <= time.Minute {
			refusal.Wait = 0 // Gemini names the rest of the minute, even when it is the day's quota that is spent.
		}
	case limited:
		refusal.Cause = RateLimit
	case status == http.StatusUnauthorized:
		refusal.Cause = BadKey
	case status == http.StatusRequestTimeout, status >= http.StatusInternalServerError && status != http.StatusNotImplemented:
		refusal.Cause = Overload
	default:
		return nil
	}
	refusal.Wait = min(refusal.Wait, longestWait)
	return refusal
}

// longestWait bounds what is believed of a provider, so that a wrong figure cannot stop a project for good.
const longestWait = 24 * time.Hour

func messageIn(body string) string {
	var parsed struct {
		Message string
		Error   struct{ Message string }
	}
	_ = json.Unmarshal([]byte(body), &parsed) // Anything else is quoted as it is.
	return cmp.Or(parsed.Error.Message, parsed.Message, body)
}

func waitInHeader(header http.Header, now time.Time) time.Duration {
	if wait := duration(header.Get("Retry-After-Ms") + "ms"); wait > 0 {
		return wait
	}
	if at, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return max(at.Sub(now), 0)
	}
	return duration(header.Get("Retry-After") + "s")
}

var waitInText = regexp.MustCompile(
	`(?i)(?:(?:retry|try again) (?:in|after) |"retryDelay": *"|"resets_in_seconds": *)((?:[\d.]+ ?(?:ms|h|m|s))+|\d+ *[,}])`)

// WaitIn returns how long the text of a provider's error asks to wait, or zero.
func WaitIn(text string) time.Duration {
	match := waitInText.FindStringSubmatch(text)
	if match == nil {
		return 0
	}
	return duration(strings.NewReplacer(" ", "", ",", "s", "}", "s").Replace(strings.ToLower(match[1])))
}

func duration(text string) time.Duration {
	wait, _ := time.ParseDuration(text) // What is no duration asks for no wait.
	return max(wait, 0)
}
