package stages

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math/bits"
	"path/filepath"
	"slices"
	"time"

	"threadsmith/config"
	"threadsmith/internal/workspace"
	"threadsmith/markers/markdown"
)

// items are the plan's acceptance items. Those of a restricted plan are left out, since evidence is published.
func (c *Case) items() []Proof {
	if c.private(c.State.Plan.Comment) {
		return nil
	}
	var items []Proof
	for _, item := range c.Plan.Acceptance {
		items = append(items, Proof{Name: item.Text, Command: item.Check, Result: NotChecked})
	}
	return items
}

// prove runs the gates on a tree until one is red, and then the items. It starts
// from that tree alone, so that no ignored file of an agent's can help them.
func (b *bench) prove(ctx context.Context, tree string, items []Proof) (evidence Evidence, err error) {
	evidence.Items = slices.Clone(items)
	timings := b.gateTimings()
	for _, gate := range cheapestFirst(b.Config.Gates, timings) {
		evidence.Gates = append(evidence.Gates, Proof{Name: gate.Name, Command: gate.Run, Result: NotChecked})
	}
	// Anyone may own a fork, and commands see the sandbox's variables and write its caches.
	fromFork := b.action.Step == Review && b.Pull.Branch == ""
	if fromFork || len(evidence.Gates) == 0 && !b.mayCheck(items) {
		return evidence, nil
	}
	setup, err := b.lay(ctx, tree)
	if err != nil || setup.Result == Red {
		evidence.Gates = slices.Insert(evidence.Gates, 0, setup)
		return evidence, err
	}
	measured := maps.Clone(timings)
	for i, gate := range evidence.Gates {
		began := time.Now()
		evidence.Gates[i], err = b.check(ctx, gate)
		if err != nil || evidence.Gates[i].Result == Red {
			return evidence, err
		}
		measured[gate.Command] = time.Since(began)
		if len(evidence.Gates) > 1 {
			store(b.timingsFile(), measured)
		}
	}
	for i, item := range items {
		if b.mayCheck(items[i : i+1]) {
			evidence.Items[i], err = b.check(ctx, item)
			if err != nil {
				return evidence, err
			}
		}
	}
	return evidence, nil
}

func (b *bench) mayCheck(items []Proof) bool {
	return b.State.Approval != nil && slices.ContainsFunc(items, func(item Proof) bool { return item.Command != "" })
}

func (b *bench) timingsFile() string { return filepath.Join(b.Dir, "gates.json") }

func (b *bench) gateTimings() map[string]time.Duration {
	if timings, _ := load[map[string]time.Duration](b.timingsFile()); timings != nil {
		return timings
	}
	return map[string]time.Duration{}
}

// cheapestFirst keeps the config's order until every gate has been timed, and between gates that take about as long.
func cheapestFirst(gates []config.Gate, timings map[string]time.Duration) []config.Gate {
	if slices.ContainsFunc(gates, func(gate config.Gate) bool { return timings[gate.Run] == 0 }) {
		return gates
	}
	class := func(gate config.Gate) int { return bits.Len64(uint64(timings[gate.Run] / (250 * time.Millisecond))) }
	return slices.SortedStableFunc(slices.Values(gates), func(a, b config.Gate) int { return cmp.Compare(class(a), class(b)) })
}

var errSlowOnBase = errors.New("it did not end in a tenth of limits.job_timeout")

// baseline runs setup, the preflight gates and the acceptance checks on the base, before any model is paid.
func (b *bench) baseline(ctx context.Context) (items []Proof, err error) {
	setup, err := b.lay(ctx, b.site.baseTip)
	if err != nil {
		return nil, err
	}
	base := markdown.Code(b.site.base)
	if setup.Result == Red {
		return nil, failed(md("Setup fails on %s, so no agent was started.", base), logs([]Proof{setup})...)
	}
	for _, gate := range b.Config.Gates {
		if !gate.Preflight {
			continue
		}
		proof, err := b.check(ctx, Proof{Name: gate.Name, Command: gate.Run})
		if err != nil {
			return nil, err
		}
		if proof.Result == Red {
			return nil, blocked(md("The gate %s is red on %s already, so no agent was started.", markdown.Code(gate.Name), base), "fix the base, then "+thenResume, logs([]Proof{proof})...)
		}
	}
	items = b.items()
	for i, item := range items {
		if item.Command == "" {
			continue
		}
		// The bug may be that it hangs.
		brief, cancel := context.WithTimeoutCause(ctx, b.Config.Limits.JobTimeout/10, errSlowOnBase)
		proof, err := b.check(brief, item)
		cancel()
		if err != nil {
			return nil, err
		}
		items[i].Before = proof.Result
	}
	return items, nil
}

// proveWork proves the work as a commit on its parent, so that a gate finds a clean checkout, as in CI.
func (b *bench) proveWork(ctx context.Context, parent string, items []Proof) (Evidence, error) {
	work := b.work
	if len(b.Config.Gates) == 0 && !b.mayCheck(items) {
		return Evidence{Items: items}, nil
	}
	trial, err := b.Mirror.Commit(ctx, workspace.Commit{Tree: work, Parents: []string{parent}, Message: "Work to be checked", Unsigned: true})
	if err != nil {
		return Evidence{}, err
	}
	evidence, err := b.prove(ctx, trial, items)
	b.work = work
	if b.seen == trial {
		b.seen = work
	}
	if err != nil || len(evidence.red()) == 0 {
		return evidence, err
	}
	return evidence, b.standOn(ctx, parent)
}
