package scanner

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"threadsmith/internal/lease"
	"threadsmith/internal/plaintext"
	"threadsmith/internal/secrets"
	"threadsmith/internal/textfile"
	"threadsmith/stages"
	"threadsmith/tracker"
)

const (
	// An error of no known cause is a problem after lastingCount failures in a row, or after reading has failed for lastingTime.
	lastingCount = 3
	lastingTime  = 20 * time.Second
	// retryPushEvery is the least time between a refused push and a check of whether the rights were mended.
	retryPushEvery = 15 * time.Second
	maxDetail      = 1000
)

// monitor notes what a project has tried, and what keeps failing. A failure stays until the very thing that failed
// has succeeded. It is safe for concurrent use.
type monitor struct {
	secrets *secrets.Set
	// file keeps the failed turns for other processes, such as status, and for the next start.
	file string

	mu                   sync.Mutex
	scans                Scans
	lastRead, lastWorked time.Time
	failures             map[subject]failure
	pushTried            time.Time
}

// subject is something that can fail. Its ticket is empty for an activity of the whole project.
type subject struct {
	activity activity
	ticket   string
}

type activity int

const (
	reading activity = iota
	takingTurn
	writingState
)

// failure is a run of errors with no success between them. Its cause and detail are those of the last.
type failure struct {
	Cause  Cause
	Detail string
	Since  time.Time
	Count  int
	// Lasting is set once it can no longer be taken for a passing error.
	Lasting bool
}

// Scans says how reading a project's feeds has gone.
type Scans struct {
	// Count is the number of a server's scans, and Took is the duration of the last one.
	Count int
	Took  time.Duration
	// Failures counts the times in a row that the feeds could not be read.
	Failures int
}

// savedHealth is the monitor's file.
type savedHealth struct {
	LastWorked time.Time
	Turns      map[string]failure
}

// newMonitor starts from its file. One that is missing or damaged only means that failures are met again.
func newMonitor(file string, known *secrets.Set) *monitor {
	var saved savedHealth
	if data, err := os.ReadFile(file); err == nil {
		_ = json.Unmarshal(data, &saved)
	}
	m := &monitor{secrets: known, file: file, lastWorked: saved.LastWorked, failures: map[subject]failure{}}
	for id, f := range saved.Turns {
		if _, known := diagnoses[f.Cause]; known {
			m.failures[subject{takingTurn, id}] = f
		}
	}
	return m
}

// snapshot returns a Health that has only its times, and a copy of the failures.
func (m *monitor) snapshot() (Health, map[subject]failure) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return Health{LastRead: m.lastRead, LastWorked: m.lastWorked}, maps.Clone(m.failures)
}

func (m *monitor) scansSoFar() Scans {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.scans
}

func (m *monitor) countScan(took time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.scans.Count++
	m.scans.Took = took
}

// noteSync takes the result of reading the feeds.
func (m *monitor) noteSync(began, now time.Time, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	feeds := subject{activity: reading}
	if err == nil {
		m.scans.Failures = 0
		m.lastRead = now
		delete(m.failures, feeds)
		return
	}
	m.scans.Failures++
	f := m.failures[feeds].after(err, CannotRead, began, m.secrets)
	f.Lasting = f.Lasting || now.Sub(f.Since) >= lastingTime
	m.failures[feeds] = f
}

// noteTicketRead takes the result of reading one ticket. A fault of that ticket alone, such as a malformed file, is none of the project.
func (m *monitor) noteTicketRead(id string, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	read := subject{reading, id}
	if err == nil || causeOf(err) == "" && !tracker.IsTemporary(err) {
		delete(m.failures, read)
		return
	}
	m.failures[read] = m.failures[read].after(err, CannotRead, time.Now(), m.secrets)
}

// noteStateFolder takes the result of writing there.
func (m *monitor) noteStateFolder(err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	state := subject{activity: writingState}
	if err == nil {
		delete(m.failures, state)
		return
	}
	f := m.failures[state].after(err, CannotWrite, time.Now(), m.secrets)
	f.Lasting = true
	m.failures[state] = f
}

// noteSilence shows a call that was given up at once, since more such calls may follow before their work ends.
func (m *monitor) noteSilence(silent subject, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.failures[silent] = m.failures[silent].after(err, NoAnswer, time.Now(), m.secrets)
	if silent.activity == takingTurn {
		m.save()
	}
}

// noteTurn takes the end of a turn.
func (m *monitor) noteTurn(turn Turn, now time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	own := subject{takingTurn, turn.Ticket}
	_, held := errors.AsType[*lease.HeldError](turn.Err)
	failed := turn.Err != nil && !held && !turn.Outcome.Gone && !errors.Is(turn.Err, context.Canceled)
	posted := len(turn.Outcome.Did) > 0
	// Writing the file waits for the disk, so a mere change of the time is seldom worth it.
	worthSaving := failed || posted && (len(m.failures) > 0 || !now.Truncate(time.Minute).Equal(m.lastWorked.Truncate(time.Minute)))
	if posted {
		m.lastWorked = now
		// A report needs a lease, so it shows that pushing works for every ticket. A job shows the same of the agent.
		ranAgent := slices.ContainsFunc(turn.Outcome.Did, func(posted stages.Posted) bool { return posted.Step.RunsAgent() })
		maps.DeleteFunc(m.failures, func(failed subject, f failure) bool {
			return failed == own || f.Cause == CannotPush || f.Cause == NoAgent && ranAgent
		})
	}
	if failed {
		m.failures[own] = m.failures[own].after(turn.Err, KeepsFailing, now, m.secrets)
		m.pushTried = now
	}
	if worthSaving {
		m.save()
	}
}

// after returns the failure with one more error. Its cause is otherwise, unless the error has a known one.
func (f failure) after(err error, otherwise Cause, at time.Time, known *secrets.Set) failure {
	cause := causeOf(err)
	f.Count++
	f.Cause = cmp.Or(cause, otherwise)
	f.Detail = plaintext.Clip(known.Redact(err.Error()), maxDetail)
	f.Since = cmp.Or(f.Since, at)
	f.Lasting = f.Lasting || cause != "" || f.Count >= lastingCount
	return f
}

// forget drops the failures that are over.
func (m *monitor) forget(isOver func(subject, failure) bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	before := len(m.failures)
	maps.DeleteFunc(m.failures, isOver)
	if len(m.failures) < before {
		m.save()
	}
}

// isPushDue reports whether a push was refused, and none was tried lately. If so, the caller is taken to try one.
func (m *monitor) isPushDue(now time.Time) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, f := range m.failures {
		if f.Cause == CannotPush && now.Sub(m.pushTried) >= retryPushEvery {
			m.pushTried = now
			return true
		}
	}
	return false
}

// save writes the file. The caller holds mu.
func (m *monitor) save() {
	saved := savedHealth{LastWorked: m.lastWorked, Turns: map[string]failure{}}
	for failed, f := range m.failures {
		if failed.activity == takingTurn {
			saved.Turns[failed.ticket] = f
		}
	}
	data, _ := json.Marshal(saved)          // It holds nothing that JSON refuses.
	_ = textfile.Write(m.file, data, 0o600) // Each scan checks the state folder, and says if it cannot be written.
}
