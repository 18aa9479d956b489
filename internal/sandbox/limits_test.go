package sandbox_test

import (
	"errors"
	"testing"

	"threadsmith/config"
	"threadsmith/internal/sandbox"
)

func TestAJobIsEndedPastALimit(t *testing.T) {
	const (
		wait = "; sleep 100"
		ten  = "for n in 0 1 2 3 4 5 6 7 8 9; do sleep 100 & done"
	)
	for name, test := range map[string]struct{ key, script, service string }{
		"processes":            {key: "processes", script: ten + "; " + ten + "; " + ten + wait},
		"with those of others": {key: "processes", script: ten + wait, service: ten},
		"memory":               {key: "memory_gb", script: `awk 'BEGIN { s = "x"; while (length(s) < 6e7) s = s s; system("sleep 100") }'`},
		"files in memory":      {key: "memory_gb", script: "head -c 60000000 /dev/zero >/tmp/big" + wait},
		"the checkout":         {key: "disk_gb", script: "head -c 60000000 /dev/zero >big" + wait},
		"the cache":            {key: "disk_gb", script: `head -c 60000000 /dev/zero >"$XDG_CACHE_HOME/big"` + wait},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, sandbox.Bubblewrap)
			f.cfg.Limits = config.SandboxLimits{Processes: 24, MemoryGB: 0.04, DiskGB: 0.01}
			f.want("echo modest", "modest")
			if test.service != "" {
				f.open(config.JobService{Run: test.service})
			}
			_, err := f.shell(test.script)
			if limit, ok := errors.AsType[*sandbox.LimitError](err); !ok || limit.Key != test.key {
				t.Errorf("got %v, want the limit %s", err, test.key)
			}
		})
	}
}
