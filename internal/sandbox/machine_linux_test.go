package sandbox

import (
	"os"
	"path/filepath"
	"testing"

	"threadsmith/config"
)

func TestTheMemoryLimitStaysBelowWhatTheMachineHas(t *testing.T) {
	const (
		twenty = "MemTotal: 20971520 kB\nSwapTotal: 0 kB\n"
		ten    = "10737418240\n"
	)
	type files map[string]string
	for name, test := range map[string]struct {
		files files
		want  LimitError
	}{
		"unknown": {files{}, LimitError{"memory_gb", "32 GB of memory"}},
		"small":   {files{"proc/meminfo": twenty}, LimitError{Used: "18 GB of memory"}},
		"with swap": {
			files{"proc/meminfo": "MemTotal: 20971520 kB\nSwapTotal: 20971520 kB\n"}, LimitError{"memory_gb", "32 GB of memory"},
		},
		"a service under a slice": {files{
			"proc/meminfo": twenty, "proc/self/cgroup": "0::/a/b\n",
			"sys/fs/cgroup/a/b/memory.max": "max\n", "sys/fs/cgroup/a/memory.max": ten,
		}, LimitError{Used: "9 GB of memory"}},
		"a container on the first version": {files{
			"proc/meminfo": twenty, "proc/self/cgroup": "5:cpu:/\n4:memory:/docker/1\n", "sys/fs/cgroup/memory/memory.limit_in_bytes": ten,
		}, LimitError{Used: "9 GB of memory"}},
	} {
		root := t.TempDir()
		for path, text := range test.files {
			if err := os.MkdirAll(filepath.Dir(filepath.Join(root, path)), 0o700); err != nil {
				t.Fatal(err)
			}
			if err := os.WriteFile(filepath.Join(root, path), []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		u := usage{limits: config.SandboxLimits{MemoryGB: 32}, machineMemory: func() int64 { return memoryUnder(root) }}
		if _, got := u.memoryLimit(); *got != test.want {
			t.Errorf("%s: got %v, want %v", name, got, &test.want)
		}
	}
}
