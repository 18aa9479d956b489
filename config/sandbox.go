package config

import (
	"cmp"
	"fmt"
	"strings"

	"threadsmith/internal/egress"
)

// The values of sandbox.network.
const (
	// NetworkPrivate gives each job a network whose only way out is to the allowed hosts.
	NetworkPrivate = "private"
	// NetworkShared gives jobs the machine's own network.
	NetworkShared = "shared"
)

// SandboxLimits bound what all the commands of one job may use together, and the project's build cache.
type SandboxLimits struct {
	Processes int     `yaml:"processes"`
	MemoryGB  float64 `yaml:"memory_gb"`
	DiskGB    float64 `yaml:"disk_gb"`
	CacheGB   float64 `yaml:"cache_gb"`
}

// JobService is a server that each job starts for itself, such as a database for its tests.
type JobService struct {
	Name string `yaml:"name"`
	Run  string `yaml:"run"`
	// Ready is a command that succeeds once the server can be used.
	Ready string `yaml:"ready"`
}

// checkHosts checks an allow list.
func checkHosts(at location, entries []string) {
	for i, entry := range entries {
		if _, err := egress.ParseRule(entry); err != nil {
			const fix = `write a host such as cdn.example.com, "*.example.com" or "127.0.0.1:5432", or "*" for any public host`
			at.item(i).fail(fmt.Sprintf("has an entry that cannot be used, since %v", err), fix)
		}
	}
}

func checkSandboxLimits(at location, limits SandboxLimits) {
	const fewestProcesses = 16
	atLeast(at.key("processes"), limits.Processes, fewestProcesses)
	positive := func(key string, gigabytes float64) {
		if gigabytes <= 0 {
			at.key(key).fail(fmt.Sprintf("is %v, which allows no work and does not mean unlimited", gigabytes),
				"give a number of gigabytes")
		}
	}
	positive("memory_gb", limits.MemoryGB)
	positive("disk_gb", limits.DiskGB)
	positive("cache_gb", limits.CacheGB)
}

func nameServices(at location, services []JobService) {
	seen := map[string]bool{}
	for i, service := range services {
		if strings.TrimSpace(service.Run) == "" {
			at.item(i).key("run").fail("is missing", "give the command that starts the server, such as run: redis-server")
		}
		firstLine, _, _ := strings.Cut(service.Run, "\n")
		name := cmp.Or(service.Name, firstLine)
		if seen[name] {
			at.item(i).fail(fmt.Sprintf("has two entries named %q", name), "give each its own name")
		}
		services[i].Name = name
		seen[name] = true
	}
}
