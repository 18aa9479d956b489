package read

import (
	"context"
	"regexp"
	"slices"

	"threadsmith/config"
	"threadsmith/internal/git"
	"threadsmith/internal/scope"
	"threadsmith/stages/ticket"
)

// PollCI returns a copy of the facts with fresh checks, and nothing else read again.
func (r *Reader) PollCI(ctx context.Context, f *ticket.Facts) (*ticket.Facts, error) {
	polled := *f
	polled.Pull = new(*f.Pull)
	polled.ReadAt = r.Started
	_, reviewed := f.State.Pull.ReviewOf(f.Pull.Head)
	return &polled, r.addChecks(ctx, polled.Pull, reviewed)
}

// addChecks reads the checks on the head commit. If there are none and the commit has no verdict yet,
// it finds out whether any are to be expected.
func (r *Reader) addChecks(ctx context.Context, pull *ticket.Pull, reviewed bool) error {
	checks, err := r.project.Host.Checks(ctx, pull.Head)
	if err != nil {
		return err
	}
	pull.SetChecks(checks)
	if len(checks) > 0 || reviewed || pull.CI == ticket.CIUnstarted {
		return nil
	}
	expected, err := r.hasCI(ctx, pull.Base)
	if expected {
		pull.CI = ticket.CIUnstarted
	}
	return err
}

// hasCI reports whether a base has a file that sets CI up, or has statuses on its newest commit.
func (r *Reader) hasCI(ctx context.Context, base string) (bool, error) {
	if r.project.Config.Host.Kind == config.Local {
		return false, nil
	}
	tips, err := r.project.Mirror.Fetch(ctx, git.Heads+base)
	tip := tips[git.Heads+base]
	if err != nil || tip == "" {
		return false, err
	}
	hasFiles, known := r.project.HasCIFiles.Get(tip)
	if !known {
		hasFiles, err = r.hasCIFiles(ctx, tip)
		if err != nil {
			return false, err
		}
		r.project.HasCIFiles.Add(tip, hasFiles)
	}
	if hasFiles {
		return true, nil
	}
	checks, err := r.project.Host.Checks(ctx, tip)
	return len(checks) > 0, err
}

var (
	pipelineFiles = []string{
		".gitlab-ci.yml", ".circleci/config.yml", ".drone.yml", ".woodpecker", ".woodpecker.yml",
		".buildkite", ".travis.yml", "Jenkinsfile", "azure-pipelines.yml",
	}
	workflowFolders = []string{".github/workflows", ".gitea/workflows", ".forgejo/workflows"}
	// runsOnCommits finds the trigger on the line of "on:", or as a key or an item below it.
	// A workflow that runs only on a schedule or on comments says nothing about a commit.
	runsOnCommits = regexp.MustCompile(`(?m)^["']?on["']?:[^#\n]*\b(push|pull_request)` +
		`|^[ \t-]+["']?(push|pull_request\w*)["']?(:[ \t]*(\{.*|null|~)?)?[ \t]*(#.*)?\r?$`)
)

func (r *Reader) hasCIFiles(ctx context.Context, commit string) (bool, error) {
	files, err := r.project.Mirror.Files(ctx, commit, slices.Concat(pipelineFiles, workflowFolders)...)
	if err != nil {
		return false, err
	}
	for _, file := range files {
		if !scope.Any(workflowFolders, file) {
			return true, nil
		}
		text, err := r.project.Mirror.File(ctx, commit, file)
		if err != nil {
			return false, err
		}
		if runsOnCommits.MatchString(text) {
			return true, nil
		}
	}
	return false, nil
}
