package model

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"
)

const (
	// patienceAtFirst is how long refusals are waited out before the model has answered. Nothing is lost by giving up then.
	patienceAtFirst = time.Minute
	// patienceLater is how long they are once there is paid work to lose.
	patienceLater = 15 * time.Minute
	// unreachableAtFirst is shorter still, since a provider that has never been reached is most often a wrong address.
	unreachableAtFirst = 2 * time.Second

	firstBackoff   = 500 * time.Millisecond
	longestBackoff = 30 * time.Second
	maxErrorBody   = 64 << 10
)

// patience decides how long a run waits for its provider. It outlasts a request, since an agent may tire of one and send it again.
type patience struct {
	// deadline is zero for a run that has none.
	deadline time.Time

	mu       sync.Mutex
	answered bool
	// since is when the refusals in a row began, and count how many there have been.
	since time.Time
	count int
	// until is when the provider may be asked again.
	until time.Time
}

// afterRefusal returns how long to wait, or false to give up.
func (p *patience) afterRefusal(refusal *Refusal, now time.Time) (time.Duration, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.count == 0 {
		p.since = now
	}
	wait := refusal.Wait
	if wait == 0 {
		wait = min(firstBackoff<<min(p.count, 10), longestBackoff)
	}
	p.count++
	limit := patienceAtFirst
	switch {
	case p.answered:
		limit = patienceLater
	case refusal.Cause == Unreachable:
		limit = unreachableAtFirst
	}
	until := now.Add(wait)
	if until.Sub(p.since) > limit || !p.deadline.IsZero() && until.After(p.deadline) {
		return 0, false
	}
	p.until = until
	return wait, true
}

func (p *patience) afterAnswer() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.answered = true
	p.count = 0
}

func (p *patience) wait(ctx context.Context) error {
	p.mu.Lock()
	left := time.Until(p.until)
	p.mu.Unlock()
	select {
	case <-time.After(left):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// send tries a request until the provider answers, or refuses in a way that is not worth waiting for.
func (r *Route) send(out *http.Request, c *call) (*http.Response, error) {
	if c.upstream.API == MCP {
		return r.roundTrip(out, c)
	}
	ctx := out.Context()
	renewer, mayRenew := c.upstream.Credential.(Renewer)
	for {
		if err := r.patience.wait(ctx); err != nil {
			return nil, err
		}
		response, err := r.try(out, c)
		if ctx.Err() != nil || errors.As(err, new(*notAdmittedError)) {
			return response, err
		}
		refusal := r.refusalIn(response, err)
		if refusal != nil && refusal.Cause == BadKey && mayRenew && err == nil {
			mayRenew = false
			renewErr := renewer.Renew(ctx, strings.TrimPrefix(c.authorization, "Bearer "))
			if renewErr == nil {
				continue
			}
			refusal.Message += "; " + renewErr.Error()
		}
		if refusal != nil && refusal.Cause.passes() && c.paid {
			if wait, worthIt := r.patience.afterRefusal(refusal, time.Now()); worthIt {
				r.options.Note(fmt.Sprintf("%s; trying again in %s", refusal.Message, wait.Round(time.Millisecond)))
				continue
			}
		}
		if c.paid && err == nil && response.StatusCode < http.StatusMultipleChoices {
			r.patience.afterAnswer()
		}
		if c.paid || refusal != nil && refusal.Cause == BadKey {
			r.setOutcome(refusal)
		}
		return response, err
	}
}

// refusalIn is nil for an answer. It leaves the body of an error masked, and in memory.
func (r *Route) refusalIn(response *http.Response, err error) *Refusal {
	switch {
	case errors.As(err, new(*credentialError)):
		return &Refusal{Cause: BadKey, Message: err.Error()}
	case err != nil:
		return &Refusal{Cause: Unreachable, Message: err.Error()}
	}
	response.Header.Del("Set-Cookie")
	if response.StatusCode < http.StatusMultipleChoices {
		return nil
	}
	data, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBody)) // The status says enough without it.
	_ = response.Body.Close()
	body := r.options.Secrets.Redact(string(data))
	response.Body = io.NopCloser(strings.NewReader(body))
	response.ContentLength = int64(len(body))
	response.Header.Del("Content-Length")
	return readRefusal(response.StatusCode, response.Header, body, time.Now())
}
