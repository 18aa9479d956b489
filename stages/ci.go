package stages

import (
	"context"
	"regexp"
	"slices"
	"time"

	"threadsmith/config"
	"threadsmith/internal/scope"
	"threadsmith/tracker"
)

// CI sums up the checks on a commit. The empty value means that there are none to wait for.
type CI string

// The states of CI.
const (
	CIUnstarted CI = "unstarted"
	CIPending   CI = "pending"
	CIPassed    CI = "passed"
	CIFailed    CI = "failed"
	// CISilent is what a verdict rests on when the wait ran out.
	CISilent CI = "silent"
)

// PollCI returns the facts with fresh checks, and nothing else read again.
func (r *Reader) PollCI(ctx context.Context, f *Facts) (*Facts, error) {
	next, pull := *f, *f.Pull
	next.Pull, next.Read = &pull, r.Started
	_, reviewed := f.State.Pull.ReviewOf(pull.Head)
	return &next, r.readChecks(ctx, &pull, reviewed)
}

func (r *Reader) readChecks(ctx context.Context, pull *Pull, reviewed bool) (err error) {
	pull.Checks, err = r.Host.Checks(ctx, pull.Head)
	if err != nil {
		return err
	}
	switch {
	case len(pull.checksIn(tracker.CheckPending)) > 0:
		pull.CI = CIPending
	case len(pull.checksIn(tracker.CheckFailed)) > 0:
		pull.CI = CIFailed
	case len(pull.Checks) > 0:
		pull.CI = CIPassed
	case !reviewed && pull.CI != CIUnstarted:
		var expected bool
		expected, err = r.hasCI(ctx, pull.Base)
		if expected {
			pull.CI = CIUnstarted
		}
	}
	return err
}

func (p *Pull) checksIn(state tracker.CheckState) []tracker.Check {
	return slices.DeleteFunc(slices.Clone(p.Checks), func(check tracker.Check) bool { return check.State != state })
}

// AwaitsCI reports whether checks may still arrive in time, and so are worth polling.
// Hosts start none on a branch that conflicts.
func (p *Pull) AwaitsCI(limit time.Duration, now time.Time) bool {
	return p.IsOpen() && (p.CI == CIPending || p.CI == CIUnstarted && !p.Conflicted) && now.Before(p.Updated.Add(limit))
}

// settledCI is what a verdict rests on, once the wait is over.
func (p *Pull) settledCI() CI {
	switch {
	case len(p.checksIn(tracker.CheckFailed)) > 0:
		return CIFailed
	case p.CI == CIPending || p.CI == CIUnstarted:
		return CISilent
	}
	return p.CI
}

// ciFinding says whether a base had CI at one commit.
type ciFinding struct {
	commit string
	has    bool
}

var (
	pipelines = []string{".gitlab-ci.yml", ".circleci/config.yml", ".drone.yml", ".woodpecker", ".woodpecker.yml", ".buildkite", ".travis.yml", "Jenkinsfile", "azure-pipelines.yml"}
	workflows = []string{".github/workflows", ".gitea/workflows", ".forgejo/workflows"}
	// A workflow that runs only on a schedule or on comments says nothing about a commit.
	onCommits = regexp.MustCompile(`(?m)^["']?on["']?:[^#\n]*\b(push|pull_request)|^[ \t-]+["']?(push|pull_request\w*)["']?(:[ \t]*(\{.*|null|~)?)?[ \t]*(#.*)?\r?$`)
)

// hasCI reports whether a base has statuses, or a file that sets CI up.
func (r *Reader) hasCI(ctx context.Context, base string) (bool, error) {
	if r.Config.Host.Kind == config.Local {
		return false, nil
	}
	tips, err := r.Mirror.Fetch(ctx, heads+base)
	tip := tips[heads+base]
	if err != nil || tip == "" {
		return false, err
	}
	r.Project.mu.Lock()
	known := r.ciByBase[base]
	r.Project.mu.Unlock()
	if known.commit != tip {
		known.has, err = r.configuresCI(ctx, tip)
		if err != nil {
			return false, err
		}
		r.Project.mu.Lock()
		r.ciByBase[base] = ciFinding{tip, known.has}
		r.Project.mu.Unlock()
	}
	if known.has {
		return true, nil
	}
	checks, err := r.Host.Checks(ctx, tip)
	return len(checks) > 0, err
}

func (r *Reader) configuresCI(ctx context.Context, commit string) (bool, error) {
	files, err := r.Mirror.Files(ctx, commit, slices.Concat(pipelines, workflows)...)
	if err != nil {
		return false, err
	}
	for _, file := range files {
		if !scope.Any(workflows, file) {
			return true, nil
		}
		text, err := r.Mirror.File(ctx, commit, file)
		if err != nil || onCommits.MatchString(text) {
			return err == nil, err
		}
	}
	return false, nil
}

func (p *Pull) failing() []string {
	var names []string
	for _, check := range p.checksIn(tracker.CheckFailed) {
		names = append(names, check.Name)
	}
	return names
}
