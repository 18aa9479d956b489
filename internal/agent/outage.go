package agent

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"threadsmith/internal/plaintext"
	"threadsmith/internal/sandbox"
)

// outage is a way in which a provider fails every ticket alike.
type outage struct {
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
		signs:   withStatusOr("402", `quota`, `usage limit`, `hit your .*limit`, `credit balance`, `billing`),
		problem: "has used up its quota: wait, or raise the quota with the provider",
		pause:   longPause,
	},
	{
		signs:   withStatusOr("429", `rate.?limit`, `too many requests`),
		problem: "is rate limited by its provider: wait, or lower concurrency",
		pause:   shortPause,
	},
	{
		signs:   withStatusOr("401|403", `unauthorized`, `authenticat`, `not logged in`, `(log|sign) in again`, `api.?key`),
		problem: "has no valid key or login: {login}",
		pause:   longPause,
		retries: 1, // The first refusal may be followed by a refresh of the login.
	},
	{
		signs: withStatusOr(`5\d\d`,
			`overloaded`, `at capacity`, `high demand`, `service unavailable`, `internal server error`, `bad gateway`),
		problem: "got no answer, as its provider is overloaded or down: wait",
		pause:   shortPause,
		retries: 1,
	},
	{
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
	i := slices.IndexFunc(outages, func(o outage) bool { return o.signs.MatchString(message) })
	if i < 0 {
		return unknownOutage, false
	}
	return outages[i], true
}

const maxMessage = 500

// failure turns the message with which an agent gave up into an error.
func (r *run) failure(message string) error {
	if found, ok := diagnose(message); ok {
		return r.unavailable(found, message, 0)
	}
	return fmt.Errorf("%s failed: %s", r.agent.product.name, r.quote(message))
}

func (r *run) quote(message string) string {
	return plaintext.Clip(r.known.Redact(plaintext.OneLine(message)), maxMessage)
}

func (r *run) unavailable(found outage, message string, wait time.Duration) error {
	problem := strings.Replace(found.problem, "{login}", r.agent.product.loginAdvice, 1)
	return unavailablef(max(wait, found.pause), "%s %s (%s)", r.agent.product.name, problem, r.quote(message))
}

// noteRetry is told that the agent will try its provider again, after wait if that is
// known. It stops the run after a few tries, since the programs would go on for minutes.
func (r *run) noteRetry(message string, wait time.Duration) {
	r.log.note("! %s", message)
	found, _ := diagnose(message)
	if r.meter.modelRan {
		found.retries = retriesMidRun
	}
	r.retries++
	if r.retries > found.retries || wait > shortPause {
		r.stop(r.unavailable(found, message, wait))
	}
}

// noteProgress is told that the model has done something, and stops a run that has gone over its budget.
func (r *run) noteProgress() {
	r.meter.modelRan = true
	r.retries = 0
	if err := r.meter.check(); err != nil {
		r.stop(err)
	}
}

// Outage returns why an error keeps every agent of a project from running, and for how long. It is empty for any other.
func Outage(err error) (reason string, pause time.Duration) {
	if unavailable, ok := errors.AsType[*UnavailableError](err); ok {
		return unavailable.Reason, unavailable.RetryAfter
	}
	if errors.Is(err, sandbox.ErrUnavailable) {
		return err.Error(), time.Minute
	}
	return "", 0
}
