package fleet

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"threadsmith/internal/agent"
	"threadsmith/internal/lease"
	"threadsmith/markers"
	"threadsmith/scanner"
	"threadsmith/stages"
	"threadsmith/stages/decide"
)

// The types in this file are all that Temporal stores. None of them may hold text from a ticket, a prompt, a
// repository or an error, because people who may read Temporal need not be allowed to read those.

// jobKey names a ticket to advance. With no ticket, it stands for the project's chores.
type jobKey struct{ Project, Ticket string }

// progress says who has a job. The first one is sent when a worker takes the job, and has no step.
type progress struct {
	Worker string
	Step   decide.Step
}

// result is what came of a job.
type result struct {
	Did     []post
	Ending  ending
	Circled bool
	// Wait is how long an outage, or another run's lease, should last.
	Wait time.Duration
	// Lease and Holder name the lease that was held, and its process.
	Lease, Holder string
}

// post is what Temporal may know of one report on the ticket. A stages.Posted cannot be sent in its place: its gist and
// its marker's argument quote the ticket, and its JSON leaves out the duration, which the server's metrics need.
type post struct {
	Step   decide.Step
	Kind   markers.Kind
	Failed bool
	Quiet  bool
	Usage  markers.Usage
	Took   time.Duration
}

// ending stands in for an error, whose text stays in the worker's log.
type ending string

const (
	endedDone ending = "done"
	// endedReturned means that the job may be handed out again at once. It was recalled, met a worker that is
	// stopping, or was lost with Temporal's database.
	endedReturned ending = "returned"
	// endedHeld means that another run has a lease that the job needs.
	endedHeld ending = "held"
	// endedOutage means that the worker can run none of the project's agents.
	endedOutage ending = "outage"
	// endedGone means that the ticket no longer exists.
	endedGone   ending = "gone"
	endedFailed ending = "failed"
	// endedSilent means that the worker's heartbeats stopped.
	endedSilent ending = "silent"
)

// resultOf reduces a worker's turn to what Temporal may store.
func resultOf(turn scanner.Turn) result {
	r := result{Ending: endedDone, Circled: turn.Outcome.Circled}
	for _, posted := range turn.Outcome.Did {
		kind := markers.Kind(strings.Trim(strings.Fields(posted.Marker)[0], "[:]"))
		r.Did = append(r.Did, post{
			Step: posted.Step, Kind: kind, Failed: posted.Failed, Quiet: posted.Quiet, Usage: posted.Usage, Took: posted.Took,
		})
	}
	held, isHeld := errors.AsType[*lease.HeldError](turn.Err)
	outage, wait := agent.Outage(turn.Err)
	switch {
	case isHeld:
		r.Ending = endedHeld
		r.Wait = time.Until(held.Holder.Expires)
		r.Lease = held.Holder.Ticket
		r.Holder = held.Holder.Name
	case outage != "":
		r.Ending = endedOutage
		r.Wait = wait
	case turn.Outcome.Gone:
		r.Ending = endedGone
	case turn.Err != nil:
		r.Ending = endedFailed
	}
	return r
}

// outcome undoes resultOf as far as it can. Its errors are of the original kinds, so that the server's back-off treats
// a worker's turn like one of its own.
func (r result) outcome(worker string) (stages.Outcome, error) {
	who := strings.TrimSpace("worker " + worker)
	outcome := stages.Outcome{Circled: r.Circled, Gone: r.Ending == endedGone}
	for _, posted := range r.Did {
		outcome.Did = append(outcome.Did, stages.Posted{
			Step:   posted.Step,
			Marker: markers.Marker{Kind: posted.Kind}.String(),
			Gist:   "by " + who,
			Failed: posted.Failed,
			Quiet:  posted.Quiet,
			Usage:  posted.Usage,
			Took:   posted.Took,
		})
	}
	switch r.Ending {
	case endedHeld:
		return outcome, &lease.HeldError{Holder: lease.Holder{Ticket: r.Lease, Name: r.Holder, Expires: time.Now().Add(r.Wait)}}
	case endedOutage:
		return outcome, &agent.UnavailableError{Reason: who + " can run no agent; its log says why", RetryAfter: r.Wait}
	case endedSilent:
		return outcome, fmt.Errorf("%s sent no heartbeat, and may be dead", who)
	case endedFailed:
		return outcome, fmt.Errorf("%s met an error; its log says which", who)
	}
	return outcome, nil
}
