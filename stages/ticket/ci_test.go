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
		"all skipped":            {states: []tracker.CheckState{tracker.CheckSkipped}, settled: CISkipped},
		"one skipped":            {states: []tracker.CheckState{passed, tracker.CheckSkipped}, settled: CIPassed},
		"one cancelled":          {states: []tracker.CheckState{passed, tracker.CheckCancelled}, settled: CICancelled},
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

func TestWhoseFaultARedJobIs(t *testing.T) {
	const passed, failed, pending = tracker.CheckPassed, tracker.CheckFailed, tracker.CheckPending
	job := func(state tracker.CheckState) []tracker.Check {
		return []tracker.Check{{Name: "ci / build (push)", State: state}, {Name: "ci / lint (push)", State: failed}}
	}
	for name, c := range map[string]struct {
		base            BaseChecks
		want            CI
		mended, pending bool
	}{
		"the base has no CI":   {want: CIFailed},
		"the base is green":    {base: BaseChecks{AtFork: job(passed), AtTip: job(passed)}, want: CIFailed},
		"the base is red":      {base: BaseChecks{AtFork: job(failed), AtTip: job(failed)}, want: CIInherited},
		"the base broke since": {base: BaseChecks{AtFork: job(passed), AtTip: job(failed), Ahead: true}, want: CIInherited},
		"the base is running":  {base: BaseChecks{AtFork: job(pending), AtTip: job(pending)}, want: CIFailed, pending: true},
		"a fix is running":     {base: BaseChecks{AtFork: job(failed), AtTip: job(pending), Ahead: true}, want: CIInherited},
		"a fix is green": {
			base: BaseChecks{AtFork: job(failed), AtTip: job(passed), Ahead: true}, want: CIInherited, mended: true,
		},
		"it broke and was mended":   {base: BaseChecks{AtTip: job(passed), Ahead: true, WasRed: true}, want: CIInherited, mended: true},
		"its fix has not started":   {base: BaseChecks{Ahead: true, WasRed: true}, want: CIInherited},
		"it was red in another job": {base: BaseChecks{AtFork: job(failed)[1:], AtTip: job(failed)[1:], WasRed: true}, want: CIFailed},
		"the base's rerun is green": {base: BaseChecks{AtFork: job(passed), AtTip: job(passed), WasRed: true}, want: CIFailed},
	} {
		pull := &Pull{}
		pull.SetChecks([]tracker.Check{{Name: "ci / build (pull_request)", State: failed}})
		pull.CompareWithBase(c.base)
		if pull.SettledCI() != c.want || pull.BaseCI.Mended != c.mended || pull.BaseCI.Pending != c.pending {
			t.Errorf("%s: CI is %s, with %+v", name, pull.SettledCI(), pull.BaseCI)
		}
	}
}
