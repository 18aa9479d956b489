package testneed

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"text/tabwriter"
)

// suite is a group of tests that run only when all of its programs are on PATH and all of its variables are set.
type suite struct {
	name      string
	programs  []string
	variables []string
}

func suites() []suite {
	all := []suite{
		{name: "nearly everything", programs: []string{"go", "git"}},
		{name: "real Gitea: the whole loop, the adapter, leases", programs: []string{"gitea"}},
		{name: "the sandbox, and agents inside it", programs: []string{"bwrap"}},
		{name: "toolchains inside the sandbox", programs: []string{"bwrap", "npm", "python3"}},
		{name: "a job's network", programs: []string{"bwrap", "curl"}},
		{name: "services of a job", programs: []string{"bwrap", "redis-server", "redis-cli", "initdb", "postgres", "psql"}},
		{name: "real agent programs", programs: []string{"bwrap", "node"}, variables: []string{"THREADSMITH_TEST_AGENTS"}},
		{name: "the fleet", programs: []string{"temporal"}},
		{name: "the board in a browser", programs: []string{"chromium"}},
		{name: "Git LFS", programs: []string{"git-lfs"}},
		{name: "conventional commits", programs: []string{"gitea", "commitlint"}},
		{name: "the guide", programs: []string{"gitea", "bwrap", "make"}},
		{name: "signed commits", programs: []string{"ssh-keygen", "gpg"}},
		{name: "the fakes against GitHub's and GitLab's clients", programs: []string{"gh", "glab"}},
		{name: "the generated CI workflows", programs: []string{"actionlint", "shellcheck"}},
		{
			name: "the workflows under act and gitlab-ci-local", programs: []string{"bwrap", "node", "curl"},
			variables: []string{"THREADSMITH_TEST_RUNNERS", "THREADSMITH_TEST_AGENTS"},
		},
		{name: "GitHub's published schemas", variables: []string{"THREADSMITH_TEST_OCTOKIT"}},
		{name: "Atlassian's published schemas (not in CI)", variables: []string{"THREADSMITH_TEST_SPECS"}},
	}
	for _, service := range []string{"Gitea", "GitHub", "GitLab", "Jira", "YouTrack"} {
		variable := "THREADSMITH_LIVE_" + strings.ToUpper(service) + "_URL"
		all = append(all, suite{name: "a live " + service + " (not in CI)", variables: []string{variable}})
	}
	return all
}

func (s suite) lacks() (missing []string) {
	for _, program := range s.programs {
		if _, err := exec.LookPath(program); err != nil {
			missing = append(missing, program+" on PATH")
		}
	}
	for _, variable := range s.variables {
		if os.Getenv(variable) == "" {
			missing = append(missing, "$"+variable)
		}
	}
	return missing
}

// Notice lists the suites that cannot run on this machine, and what each lacks. It is empty if all can run.
func Notice() string {
	var rows strings.Builder
	table := tabwriter.NewWriter(&rows, 0, 0, 2, ' ', 0)
	for _, s := range suites() {
		if missing := s.lacks(); missing != nil {
			fmt.Fprintf(table, "  %s\tneeds %s\n", s.name, strings.Join(missing, ", "))
		}
	}
	_ = table.Flush() // A Builder takes every write.
	if rows.Len() == 0 {
		return ""
	}
	return "SKIPPED on this machine (CONTRIBUTING.md says how to run them):\n" + rows.String()
}
