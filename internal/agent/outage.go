package agent

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

// outage is a way in which a provider fails every ticket alike.
type outage struct {
	// signs matches the programs' own error messages. It is never tried on what a model or a tool said.
	signs *regexp.Regexp
	// problem follows the agent's name.
	problem string
	pause   time.Duration
	// patience is how many failed tries to allow an agent that has no work to lose.
	patience int
}

// patienceAtWork rides out a short failure in the middle of a run, since that work is paid for.
const patienceAtWork = 3

func signs(statuses, words string) *regexp.Regexp {
	return regexp.MustCompile(`(?i)(status|code|error)\W{1,3}(` + statuses + `)\b|` + words)
}

// outages is tried in order, as a spent quota also has the status of a rate limit.
var outages = []outage{
	{
		signs("402", `quota|usage limit|hit your .*limit|credit balance|billing`),
		"has used up its quota: wait, or raise the quota with the provider", longPause, 0,
	},
	{
		signs("429", `rate.?limit|too many requests`),
		"is rate limited by its provider: wait, or lower concurrency", shortPause, 0,
	},
	{
		// The first refusal may be followed by a refresh of the login.
		signs("401|403", `unauthorized|authenticat|not logged in|(log|sign) in again|api.?key`),
		"has no valid key or login: {login}", longPause, 1,
	},
	{
		signs(`5\d\d`, `overloaded|at capacity|high demand|service unavailable|internal server error|bad gateway`),
		"got no answer, as its provider is overloaded or down: wait", shortPause, 1,
	},
	{
		regexp.MustCompile(`(?i)waiting for network|connection (error|refused)|(unable to|cannot) connect|fetch failed|stream disconnected|ECONNREFUSED|ENOTFOUND`),
		"cannot reach its provider: check the network, proxy and base URL", shortPause, 1,
	},
	{
		regexp.MustCompile(`(?i)model.?not.?found|(selected|unknown|invalid) model|model .*(does not exist|is not found|not supported)`),
		"cannot use its model: correct agent.model", longPause, 0,
	},
}

// diagnose says whether it knows the message. If not, it returns the outage that endless retries amount to.
func diagnose(message string) (outage, bool) {
	i := slices.IndexFunc(outages, func(o outage) bool { return o.signs.MatchString(message) })
	if i < 0 {
		return outage{nil, "keeps getting errors from its provider: check its status and the base URL", shortPause, patienceAtWork}, false
	}
	return outages[i], true
}

const maxMessage = 500

// failure turns the message with which an agent gave up into an error.
func (r *run) failure(message string) error {
	if found, ok := diagnose(message); ok {
		return r.unavailable(found, message, 0)
	}
	return fmt.Errorf("%s failed: %s", r.agent.name, r.quote(message))
}

func (r *run) quote(message string) string {
	return clip(r.known.Redact(strings.Join(strings.Fields(message), " ")), maxMessage)
}

func (r *run) unavailable(found outage, message string, wait time.Duration) error {
	problem := strings.Replace(found.problem, "{login}", r.agent.loginAdvice, 1)
	return &UnavailableError{fmt.Sprintf("%s %s (%s)", r.agent.name, problem, r.quote(message)), max(wait, found.pause)}
}

// retrying hears that the agent will try its provider again after wait, if
// that is known. Left alone, the programs keep that up for minutes.
func (r *run) retrying(message string, wait time.Duration) {
	r.log.note("! %s", message)
	found, _ := diagnose(message)
	if r.meter.reached {
		found.patience = patienceAtWork
	}
	r.retries++
	if r.retries > found.patience || wait > shortPause {
		r.stop(r.unavailable(found, message, wait))
	}
}

// working hears from the model, and stops a run that has gone over its budget.
func (r *run) working() {
	r.meter.reached, r.retries = true, 0
	if err := r.meter.check(); err != nil {
		r.stop(err)
	}
}
