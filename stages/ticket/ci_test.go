package ticket

import (
	"testing"
	"time"

	"threadsmith/tracker"
)

func TestChecksComeToOneResult(t *testing.T) {
	const passed, failed, pending = tracker.CheckPassed, tracker.CheckFailed, tracker.CheckPending
	pushed := time.Unix(1e9, 0)
	for name, c := range map[string]struct {
		before     CI
		states     []tracker.CheckState
		conflicted bool
		awaited    bool
		settled    CI
	}{
		"no CI":                  {},
		"not started":            {before: CIUnstarted, awaited: true, settled: CISilent},
		"not started, conflicts": {before: CIUnstarted, conflicted: true, settled: CISilent},
		"all green":              {before: CIUnstarted, states: []tracker.CheckState{passed, passed}, settled: CIPassed},
		"one red":                {states: []tracker.CheckState{passed, failed}, settled: CIFailed},
		"one running":            {states: []tracker.CheckState{passed, pending}, awaited: true, settled: CISilent},
		"one red, one running":   {states: []tracker.CheckState{failed, pending}, awaited: true, settled: CIFailed},
	} {
		pull := &Pull{State: tracker.PullOpen, Updated: pushed, CI: c.before, Conflicted: c.conflicted}
		var checks []tracker.Check
		for _, state := range c.states {
			checks = append(checks, tracker.Check{State: state})
		}
		pull.SetChecks(checks)
		if awaited := pull.AwaitsCI(time.Hour, pushed.Add(time.Minute)); awaited != c.awaited || pull.SettledCI() != c.settled {
			t.Errorf("%s: awaited is %t, and it settles on %q", name, awaited, pull.SettledCI())
		}
		if pull.AwaitsCI(time.Hour, pushed.Add(time.Hour)) {
			t.Errorf("%s: it is awaited past the limit", name)
		}
	}
}
