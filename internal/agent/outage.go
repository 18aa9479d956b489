package agent

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"threadsmith/internal/model"
	"threadsmith/internal/plaintext"
	"threadsmith/internal/sandbox"
)

// outage is a way in which a provider fails every ticket alike.
type outage struct {
	cause model.Cause
	// signs matches the programs' own error messages. It is never tried on what a model or a tool said.
	signs *regexp.Regexp
	// problem follows the agent's name.
	problem string
	pause   time.Duration
	// retries is how many failed requests to allow an agent that has no work to lose.
	retries int
}

// retriesMidRun rides out a short failure in the middle of a run, since that work is paid for.
const retriesMidRun = 3

// retriesOnRoute is for what the route cannot try again itself: a reply that broke off, or a request that the agent tired of.
const retriesOnRoute = 9

// withStatusOr matches a message that names one of some HTTP statuses, or holds one of some phrases.
func withStatusOr(statuses string, phrases ...string) *regexp.Regexp {
	status := `(status|code|error)\W{1,3}(` + statuses + `)\b`
	return withPhrase(append(phrases, status)...)
}

func withPhrase(phrases ...string) *regexp.Regexp {
	return regexp.MustCompile(`(?i)` + strings.Join(phrases, "|"))
}

// outages is tried in order, as a spent quota also has the status of a rate limit.
var outages = []outage{
	{
		cause:   model.Quota,
		signs:   withStatusOr("402", `quota`, `usage limit`, `hit your .*limit`, `credit balance`, `billing`),
		problem: "has used up its quota: wait, or raise the quota with the provider",
		pause:   longPause,
	},
	{
		cause:   model.RateLimit,
		signs:   withStatusOr("429", `rate.?limit`, `too many requests`),
		problem: "is rate limited by its provider: wait, or lower concurrency",
		pause:   shortPause,
	},
	{
		cause:   model.BadKey,
		signs:   withStatusOr("401|403", `unauthorized`, `authenticat`, `not logged in`, `(log|sign) in again`, `api.?key`),
		problem: "has no valid key or login: {login}",
		pause:   longPause,
		retries: 1, // The first refusal may be followed by a refresh of the login.
	},
	{
		cause: model.Overload,
		signs: withStatusOr(`5\d\d`,
			`overloaded`, `at capacity`, `high demand`, `service unavailable`, `internal server error`, `bad gateway`),
		problem: "got no answer, as its provider is overloaded or down: wait",
		pause:   shortPause,
		retries: 1,
	},
	{
		cause: model.Unreachable,
		signs: withPhrase(
			`waiting for network`, `connection (error|refused)`, `(unable to|cannot) connect`,
			`fetch failed`, `stream disconnected`, `ECONNREFUSED`, `ENOTFOUND`),
		problem: "cannot reach its provider: check the network, proxy and base URL",
		pause:   shortPause,
		retries: 1,
	},
	{
		signs:   withPhrase(`model.?not.?found`, `(selected|unknown|invalid) model`, `model .*(does not exist|is not found|not supported)`),
		problem: "cannot use its model: correct agent.model",
		pause:   longPause,
	},
}

// unknownOutage is what endless retries amount to, when their message is none of the above.
var unknownOutage = outage{
	problem: "keeps getting errors from its provider: check its status and the base URL",
	pause:   shortPause,
	retries: retriesMidRun,
}

// diagnose returns the outage that a message shows, and whether it is a known one.
func diagnose(message string) (outage, bool) {
	// Gemini speaks of quota and billing for a limit by the minute too, and only the wait tells them apart.
	wait := model.WaitIn(message)
	brief := wait > 0 && wait <= shortPause
	i := slices.IndexFunc(outages, func(o outage) bool { return o.signs.MatchString(message) })
	if brief && (i < 0 || outages[i].cause == model.Quota) {
		i = slices.IndexFunc(outages, func(o outage) bool { return o.cause == model.RateLimit })
	}
	if i < 0 {
		return unknownOutage, false
	}
	return outages[i], true
}

const maxMessage = 500

// failure turns the message with which an agent gave up into an error.
func (r *run) failure(message string) error {
	if refusal := r.route.Refusal(); refusal != nil {
		return r.refused(refusal)
	}
	if found, ok := diagnose(message); ok && !model.IsTooLarge(message) {
		return r.unavailable(found, message, model.WaitIn(message))
	}
	return fmt.Errorf("%s failed: %s", r.agent.product.name, r.quote(message))
}

// refused words what the route gave up on. It has seen the provider's own reply, where agents pass on only a part.
func (r *run) refused(refusal *model.Refusal) error {
	found := slices.IndexFunc(outages, func(o outage) bool { return o.cause == refusal.Cause })
	if found < 0 {
		const text = "%s made a request that is larger than its account's rate limit, so waiting cannot help: %s"
		return fmt.Errorf(text, r.agent.product.name, r.quote(refusal.Message))
	}
	return r.unavailable(outages[found], refusal.Message, refusal.Wait)
}

func (r *run) quote(message string) string {
	return plaintext.Clip(r.known.Redact(plaintext.OneLine(message)), maxMessage)
}

func (r *run) unavailable(found outage, message string, wait time.Duration) error {
	problem := strings.Replace(found.problem, "{login}", r.agent.product.loginAdvice, 1)
	pause := found.pause
	if wait > 0 {
		pause = max(wait, shortPause)
	}
	return unavailablef(pause, "%s %s (%s)", r.agent.product.name, problem, r.quote(message))
}

// noteRetry is told that the agent will try its provider again, after wait if that is
// known. It stops the run after a few tries, since the programs would go on for minutes.
func (r *run) noteRetry(message string, wait time.Duration) {
	r.log.note("! %s", message)
	if refusal := r.route.Refusal(); refusal != nil {
		r.stop(r.refused(refusal))
		return
	}
	found, _ := diagnose(message)
	switch {
	case r.route.Reached() || r.route.IsWaiting():
		found.retries = retriesOnRoute
	case r.meter.modelRan || wait > 0 && found.cause == model.RateLimit:
		found.retries = retriesMidRun
	}
	r.retries++
	if r.retries > found.retries || wait > shortPause {
		r.stop(r.unavailable(found, message, wait))
	}
}

// Outage returns why an error keeps every agent of a project from running, and for how long. It is empty for any other.
func Outage(err error) (reason string, pause time.Duration) {
	if unavailable, ok := errors.AsType[*UnavailableError](err); ok {
		return unavailable.Reason, unavailable.RetryAfter
	}
	if errors.Is(err, sandbox.ErrUnavailable) {
		return err.Error(), shortPause
	}
	return "", 0
}
