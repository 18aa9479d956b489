package gates

import (
	"cmp"
	"encoding/json"
	"math/bits"
	"os"
	"slices"
	"time"

	"threadsmith/config"
)

// timings holds how long each gate's command last took.
type timings map[string]time.Duration

func (r *Runner) timings() timings {
	var known timings
	if data, err := os.ReadFile(r.TimingsFile); err != nil || json.Unmarshal(data, &known) != nil || known == nil {
		return timings{}
	}
	return known
}

func (r *Runner) noteTiming(command string, took time.Duration) {
	known := r.timings()
	known[command] = took
	if data, err := json.Marshal(known); err == nil && len(r.Gates) > 1 {
		_ = os.WriteFile(r.TimingsFile, data, 0o600) // The file is only a cache.
	}
}

// cheapestFirst keeps the config's order until every gate has been timed, and between gates that take about as long.
func (t timings) cheapestFirst(gates []config.Gate) []config.Gate {
	if slices.ContainsFunc(gates, func(gate config.Gate) bool { return t[gate.Run] == 0 }) {
		return gates
	}
	class := func(gate config.Gate) int { return bits.Len64(uint64(t[gate.Run] / (250 * time.Millisecond))) }
	return slices.SortedStableFunc(slices.Values(gates), func(a, b config.Gate) int { return cmp.Compare(class(a), class(b)) })
}
