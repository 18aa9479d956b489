package scanner

import (
	"cmp"
	"context"
	"maps"
	"os"
	"slices"
	"time"

	"threadsmith/markers"
	"threadsmith/stages/decide"
	"threadsmith/stages/ticket"
)

// Health is how a project is doing. The board, /healthz and status all show this one value.
type Health struct {
	// LastRead is when the feeds were last read, and LastWorked when a report was last posted from this state folder.
	LastRead   time.Time `json:"last_read,omitzero"`
	LastWorked time.Time `json:"last_worked,omitzero"`
	// Problems has one entry for each cause, and none for a healthy project.
	Problems []Problem `json:"problems"`
	// Budget is set while the day's budget is spent. That is a limit at work, and no problem.
	Budget *SpentBudget `json:"budget_spent,omitempty"`
}

// OK reports whether the project has no problem.
func (h Health) OK() bool { return len(h.Problems) == 0 }

// Problem is something that keeps a project's work from being done.
type Problem struct {
	Diagnosis
	Since time.Time `json:"since"`
	// Ticket is the first that met the problem, if it was met on a ticket. Detail is the error, with its secrets masked.
	Ticket string `json:"ticket,omitempty"`
	Detail string `json:"detail"`
}

// SpentBudget says that no job starts because of limits.daily_usd.
type SpentBudget struct {
	Spent float64 `json:"spent_usd"`
	Limit float64 `json:"daily_usd"`
	// Lifts is when enough of the cost will be over a day old.
	Lifts time.Time `json:"lifts"`
}

// Health says how the project is doing. It makes no request.
func (p *Project) Health() Health {
	v := p.view()
	health, failures := p.monitor.snapshot()
	health.Problems = []Problem{}
	oldestFirst := func(a, b subject) int {
		return cmp.Or(failures[a].Since.Compare(failures[b].Since), markers.CompareIDs(a.ticket, b.ticket))
	}
	stale := v.idleAmong(failures)
	for _, failed := range slices.SortedFunc(maps.Keys(failures), oldestFirst) {
		f := failures[failed]
		isListed := slices.ContainsFunc(health.Problems, func(other Problem) bool { return other.Cause == f.Cause })
		if f.Lasting && !isListed && !stale[failed] {
			problem := Problem{Diagnosis: diagnoses[f.Cause], Since: f.Since, Ticket: failed.ticket, Detail: f.Detail}
			health.Problems = append(health.Problems, problem)
		}
	}
	if limit := v.policy.Config.Limits.DailyUSD; v.outlook.Spent >= limit {
		health.Budget = &SpentBudget{Spent: v.outlook.Spent, Limit: limit, Lifts: v.budgetLifts(limit)}
	}
	return health
}

// idleAmong picks the failed turns of tickets that no longer wait for a turn, as when someone has closed them.
// A refused push is never among them, since the next ticket would be refused too.
func (v *view) idleAmong(failures map[subject]failure) map[subject]bool {
	idle := map[subject]bool{}
	for failed, f := range failures {
		if failed.activity == takingTurn && f.Cause != CannotPush && !v.isRunning(failed.ticket) && !v.isUnread(failed.ticket) {
			idle[failed] = true
		}
	}
	for _, f := range v.tickets {
		if turn := (subject{takingTurn, f.ID}); idle[turn] {
			next := decide.Next(f, v.policy, v.outlook)
			idle[turn] = !next.Due() && next.On != decide.OnOperator && next.On != decide.OnTime
		}
	}
	return idle
}

// budgetLifts lets the day's charges expire, oldest first, until what is left is below the limit.
// A cost that no thread shows yet is taken to be new.
func (v *view) budgetLifts(limit float64) time.Time {
	var charges []markers.Charge
	for _, f := range v.tickets {
		for _, charge := range f.State.Charges {
			if v.outlook.Now.Sub(charge.At) < decide.Day {
				charges = append(charges, charge)
			}
		}
	}
	slices.SortFunc(charges, func(a, b markers.Charge) int { return a.At.Compare(b.At) })
	spent := v.outlook.Spent
	for i, charge := range charges {
		spent -= markers.Sum(charges[i : i+1])
		if spent < limit {
			return charge.At.Add(decide.Day)
		}
	}
	return v.outlook.Now.Add(decide.Day).Truncate(time.Minute)
}

// checkStateFolder writes a small file, so that a full disk shows before a job fails on it, and for as long as it is full.
func checkStateFolder(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(dir, "probe")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	const oneBlock = 4 << 10
	_, err = file.Write(make([]byte, oneBlock))
	return cmp.Or(err, file.Close())
}

// recheck forgets the failures that no longer matter. After a refused push it tries a lease of its own, so that mended
// rights are noticed whether or not a ticket is due.
func (p *Project) recheck(ctx context.Context) {
	_, failures := p.monitor.snapshot()
	if len(failures) == 0 {
		return
	}
	idle := p.view().idleAmong(failures)
	p.monitor.forget(func(failed subject, _ failure) bool { return idle[failed] })
	if !p.monitor.isPushDue(time.Now()) {
		return
	}
	held, err := p.Project.Claim(ctx, ticket.LockLeasePrefix+"health")
	if err != nil {
		return
	}
	p.Project.Release(ctx, held)
	p.monitor.forget(func(_ subject, f failure) bool { return f.Cause == CannotPush })
	for failed, f := range failures {
		if f.Cause == CannotPush {
			p.Queue.afterChange(failed.ticket)
		}
	}
}
