package config

import (
	"runtime"
	"time"
)

// DefaultSchedule is how often a project is scanned unless the config says otherwise.
const DefaultSchedule = "@every 5s"

const (
	// DefaultFile is where commands look for the config.
	DefaultFile = "threadsmith.yaml"

	sandboxVariable = "THREADSMITH_SANDBOX"
	ticketFolder    = ".threadsmith/tickets"
)

func defaultConfig() *Config {
	return &Config{Schedule: DefaultSchedule, Concurrency: 4, Listen: "127.0.0.1:7788", Fleet: Fleet{Namespace: "default"}}
}

func defaultProject(schedule string) Project {
	sandbox := "bubblewrap"
	if runtime.GOOS == "darwin" {
		sandbox = "seatbelt"
	}
	return Project{
		Schedule:    schedule,
		TaskQueue:   "threadsmith",
		Label:       "threadsmith",
		StateLabels: true,
		Autonomy:    AutonomyOn,
		Forge:       ForgeAgent,
		Sandbox: Sandbox{
			Kind: sandbox, Network: NetworkPrivate, Limits: SandboxLimits{Processes: 4096, MemoryGB: 32, DiskGB: 50, CacheGB: 20},
		},
		Scope:  Scope{Always: lockFiles()},
		Branch: DefaultBranchPattern,
		Limits: Limits{
			JobTimeout:   30 * time.Minute,
			Lease:        2 * time.Minute,
			Backoff:      30 * time.Second,
			CIWait:       30 * time.Minute,
			Plans:        5,
			Repairs:      3,
			Runs:         30,
			PlanSize:     20,
			SmallPlan:    5,
			Context:      200_000,
			TicketUSD:    20,
			TicketTokens: 20_000_000,
			DailyUSD:     200,
		},
	}
}

// alwaysProtected holds what CI runs with the repository's secrets, and the bridge's own files.
func alwaysProtected() []string {
	return []string{
		".github/workflows/**", ".github/actions/**", ".gitea/workflows/**", ".forgejo/workflows/**",
		".gitlab-ci.yml", ".gitlab/ci/**", ".circleci/**", ".buildkite/**", ".woodpecker/**", ".woodpecker.{yml,yaml}",
		".ci/**", ".drone.yml", ".travis.yml", ".teamcity/**", "azure-pipelines.yml", "bitbucket-pipelines.yml", "**/Jenkinsfile",
		".threadsmith/**", DefaultFile,
	}
}

func lockFiles() []string {
	names := []string{
		"go.sum", "go.work.sum",
		"package-lock.json", "npm-shrinkwrap.json", "yarn.lock", "pnpm-lock.yaml", "bun.lock", "bun.lockb", "deno.lock",
		"Cargo.lock", "poetry.lock", "uv.lock", "pdm.lock", "Pipfile.lock", "Gemfile.lock", "composer.lock", "mix.lock", "pubspec.lock",
		"Podfile.lock", "Package.resolved", "packages.lock.json", "gradle.lockfile", "flake.lock",
	}
	for i, name := range names {
		names[i] = "**/" + name
	}
	return names
}
