// Package setup is the work behind `threadsmith init`: it writes a first config from a person's clone.
//
// setup.go runs the steps in order. remote.go reads the clone's remote, and service.go finds out what kind of server
// that is. Package recipe finds the setup, the services and the gates, and signoff.go looks for DCO lines.
// draft.go writes all that as YAML, and check.go tries each project of the result. ci.go adds the workflows for --ci.
// paths.go finds the clone's top folder, and the config in it.
package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"threadsmith/config"
	"threadsmith/deploy"
	"threadsmith/internal/git"
	"threadsmith/internal/secrets"
	"threadsmith/internal/setup/recipe"
	"threadsmith/stages/project"
)

// Options are what the person said on the command line. All of them may be empty.
type Options struct {
	// ConfigFile is where the config goes if ConfigNamed is set. Otherwise it goes at the top of the clone.
	ConfigFile  string
	ConfigNamed bool
	// Remote names the git remote to take the project from.
	Remote string
	// Stated holds the server's kind and URL, where they are not to be found out.
	Stated config.Service
	// CI asks for a workflow too. Source is where that finds threadsmith's code, and Bot is the account that it writes as.
	CI          bool
	Source, Bot string
}

// Init is one run of init.
type Init struct {
	Options Options
	Secrets *secrets.Set
	// Load reads a config, and Open connects one of its projects. Only the command knows the adapters that both need.
	Load func(file string) (*config.Config, error)
	Open func(config.Project) (*project.Project, error)
	// Report shows one thing that was found or done.
	Report func(topic, detail string)
	// Ask returns the person's answer, or nothing if there is nobody to ask.
	Ask func(ctx context.Context, question string) string

	// top is the clone's top folder.
	top string
	// existing is the first project of a config that was there before, if any.
	existing *config.Project
	// todo is what is left for the person to do.
	todo []string
}

// UsageError is a fault in the options or the clone, as opposed to a failure along the way.
type UsageError struct{ Err error }

func (e UsageError) Error() string { return e.Err.Error() }

// Run writes the files that do not exist yet, and tries the config. It returns what is left for the person to do.
func (in *Init) Run(ctx context.Context) (todo []string, err error) {
	in.top, err = topFolder(ctx)
	if errors.As(err, new(*git.Error)) {
		const outside = "init must run inside a git checkout; go to a clone of your repository, or make one with `git init` (%w)"
		return nil, UsageError{fmt.Errorf(outside, err)}
	} else if err != nil {
		return nil, err
	}
	if !in.Options.ConfigNamed {
		in.Options.ConfigFile = shorten(filepath.Join(in.top, config.DefaultFile))
	}
	draft, err := in.draft(ctx)
	if err != nil {
		return nil, err
	}
	// The workflow is made before anything is written, so that a bad answer leaves no files behind.
	var installation deploy.Installation
	if in.Options.CI {
		installation, err = in.planCI(ctx, draft)
		if err != nil {
			return nil, UsageError{err}
		}
	}
	draft.Bot = in.Options.Bot
	if err := in.create("config", in.Options.ConfigFile, draft.String()); err != nil {
		return nil, err
	}
	loaded, err := in.Load(in.Options.ConfigFile)
	if err != nil {
		return nil, err
	}
	var failures error
	for _, project := range loaded.Projects {
		failures = errors.Join(failures, in.check(ctx, project, draft.Recipe))
	}
	if in.Options.CI {
		if err := in.writeCI(installation); err != nil {
			return nil, err
		}
	}
	return in.todo, failures
}

// draft is what the clone suggests. If a config exists, it holds only what a workflow needs to know of that config.
func (in *Init) draft(ctx context.Context) (Draft, error) {
	draft := Draft{Agent: installedAgent()}
	if _, err := os.Lstat(in.Options.ConfigFile); err == nil {
		existing, err := in.Load(in.Options.ConfigFile)
		if err != nil {
			return draft, err
		}
		project := existing.Projects[0]
		in.existing = &project
		draft.Tracker = project.Host
		draft.Agent = cmp.Or(programOf(project.Agent.Agent), draft.Agent)
		return draft, nil
	}
	draft.Recipe = recipe.Find(recipe.Repository{Files: os.DirFS(in.top), DefaultBranch: in.defaultBranch(ctx), Installed: isInstalled})
	draft.Signoff = historySignsOff(ctx)
	var err error
	draft.Tracker, err = in.findTracker(ctx)
	if err != nil {
		return draft, UsageError{err}
	}
	if draft.Tracker.Kind == config.Local && filepath.Dir(in.configFromTop()) != "." {
		draft.Repository = in.top
	}
	return draft, nil
}

// findTracker gives the server of the clone's remote, or local files if there is none or the person asked for those.
func (in *Init) findTracker(ctx context.Context) (config.Service, error) {
	stated := in.Options.Stated
	if stated.Kind != config.Local {
		remote, err := FindRemote(ctx, in.Options.Remote)
		if err != nil {
			return config.Service{}, err
		}
		if remote != (Remote{}) {
			return remote.Service(ctx, stated)
		}
	}
	if stated.URL != "" || stated.Kind != "" && stated.Kind != config.Local {
		const problem = "this checkout has no remote on a server to take the project from"
		return config.Service{}, errors.New(problem + "; add one with `git remote add origin URL`")
	}
	return config.Service{Kind: config.Local}, nil
}

// installedAgent returns the first agent's program that is on PATH, or nothing.
func installedAgent() string {
	for _, agent := range deploy.Agents() {
		if isInstalled(agent.Program) {
			return agent.Program
		}
	}
	return ""
}

func isInstalled(program string) bool {
	_, err := exec.LookPath(program)
	return err == nil
}

// defaultBranch is the remote's as the clone last heard it, or else the branch that is checked out.
func (in *Init) defaultBranch(ctx context.Context) string {
	remote := "refs/remotes/" + cmp.Or(in.Options.Remote, "origin") + "/"
	if ref, err := (git.Runner{}).Run(ctx, "symbolic-ref", "--quiet", remote+"HEAD"); err == nil {
		return strings.TrimPrefix(ref, remote)
	}
	// With no branch, only the workflows that run for every branch are read.
	current, _ := git.Runner{}.Run(ctx, "branch", "--show-current")
	return current
}

func programOf(agent config.Agent) string {
	if agent.Kind == "acp" && len(agent.Command) > 0 {
		return filepath.Base(agent.Command[0])
	}
	return agent.Kind
}

// configFromTop is the config's path from the top of the clone.
func (in *Init) configFromTop() string {
	path := in.Options.ConfigFile
	if !filepath.IsAbs(path) {
		path = filepath.Join(workingFolder(), path)
	}
	if within, err := filepath.Rel(in.top, path); err == nil {
		return within
	}
	return path
}

// create writes a file unless it exists, which makes init safe to run again.
func (in *Init) create(topic, path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		in.Report(topic, path+" exists, and is left as it is")
		return nil
	} else if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	if err := cmp.Or(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	in.Report(topic, "wrote "+path)
	return nil
}
