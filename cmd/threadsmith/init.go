package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"threadsmith/config"
	"threadsmith/deploy"
	"threadsmith/internal/checkout"
	"threadsmith/internal/git"
)

// starter is one run of init.
type starter struct {
	*app
	remote string
	stated config.Service
	ci     bool
	job    deploy.Job

	top string
	// steps are what is left for the person to do.
	steps []string
}

func (a *app) initCommand() *cobra.Command {
	s := &starter{app: a}
	command := &cobra.Command{
		Use:   "init",
		Short: "Write a config from this checkout, and create the label",
		Long: "Write a config from this checkout, and create the label.\n\n" +
			"It finds the server, the project, the agent and the likely gates. With no remote, tickets are local files.\n" +
			"It overwrites nothing, so it is safe to run again.",
		Example: `  threadsmith init
  threadsmith init --kind gitea --url https://git.example.com
  threadsmith init --ci --source OWNER/NAME@REF`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return s.run(command.Context()) },
	}
	kinds := []string{checkout.GitHub, checkout.GitLab, checkout.Gitea, config.Local}
	command.PreRunE = func(*cobra.Command, []string) error {
		s.stated.Kind = strings.ToLower(s.stated.Kind)
		if s.stated.Kind != "" && !slices.Contains(kinds, s.stated.Kind) {
			return usagef("--kind must be one of %s; for another tracker, edit the config afterwards", strings.Join(kinds, ", "))
		}
		if !s.ci && s.job.Source != "" {
			return usagef("--source is for --ci")
		}
		return nil
	}
	flags := command.Flags()
	flags.StringVar(&s.remote, "remote", "", "the git remote's `name`, if not origin")
	flags.StringVar(&s.stated.Kind, "kind", "", "the `kind` of server, if it cannot be told: "+strings.Join(kinds, ", "))
	flags.StringVar(&s.stated.URL, "url", "", "the server's web `address`, if the remote does not give it")
	flags.BoolVar(&s.ci, "ci", false, "also write a workflow that scans in the host's CI")
	flags.StringVar(&s.job.Source, "source", "", "where CI finds threadsmith's `source`: OWNER/NAME@REF on the same server, or URL@REF")
	flags.StringVar(&s.job.Bot, "bot", "", "the `login` that CI writes as (on GitHub, github-actions[bot])")
	_ = command.RegisterFlagCompletionFunc("kind", cobra.FixedCompletions(kinds, cobra.ShellCompDirectiveNoFileComp))
	return command
}

func (s *starter) run(ctx context.Context) (err error) {
	s.top, err = checkout.Top(ctx)
	if errors.As(err, new(*git.Error)) {
		return usagef("run init inside a git checkout, or make one with `git init` (%w)", err)
	} else if err != nil {
		return err
	}
	if !s.configNamed {
		s.configFile = fromHere(filepath.Join(s.top, config.DefaultFile))
	}
	draft, err := s.draft(ctx)
	if err != nil {
		return err
	}
	var workflow deploy.Workflow
	if s.ci {
		workflow, err = s.workflow(ctx, draft)
		if err != nil {
			return usageError{err}
		}
	}
	draft.Bot = s.job.Bot
	if err := s.create("config", s.configFile, draft.String()); err != nil {
		return err
	}
	if err := s.loadConfig(); err != nil {
		return err
	}
	var trouble error
	for _, project := range s.config.Projects {
		trouble = errors.Join(trouble, s.introduce(ctx, project))
	}
	if s.ci {
		if err := s.create("workflow", fromHere(filepath.Join(s.top, workflow.Path)), workflow.Text); err != nil {
			return err
		}
		s.steps = append(append(s.steps, workflow.Steps...), "Commit the config and the workflow to the default branch")
	}
	if trouble != nil {
		return trouble
	}
	heading := "Next"
	if len(s.steps) > 0 {
		s.say("\nLeft to do:\n  - %s", strings.Join(s.steps, "\n  - "))
		heading = "Then"
	}
	s.say("\n%s:", heading)
	for _, next := range [][2]string{{"doctor", "check all of it for real"}, {`new "What to change"`, "open a ticket"}, {"scan", "get its plan"}} {
		s.say("  threadsmith %-22s %s", next[0]+s.configArgument(), next[1])
	}
	return nil
}

func (a *app) configArgument() string {
	if !a.configNamed {
		return ""
	}
	return " --config " + a.configFile
}

func (s *starter) found(what, format string, args ...any) {
	s.say("%-9s %s", what, oneLine(fmt.Sprintf(format, args...)))
}

// draft is what the checkout suggests, or else what the config that exists says of CI.
func (s *starter) draft(ctx context.Context) (draft checkout.Draft, err error) {
	if at := slices.IndexFunc(deploy.Agents(), func(a deploy.Agent) bool { _, err := exec.LookPath(a.Program); return err == nil }); at >= 0 {
		draft.Agent = deploy.Agents()[at].Program
	}
	if _, err := os.Lstat(s.configFile); err == nil {
		if err := s.loadConfig(); err != nil {
			return draft, err
		}
		project := s.config.Projects[0]
		draft.Tracker, draft.Agent = project.Host, cmp.Or(programOf(project.Agent.Agent), draft.Agent)
		return draft, nil
	}
	draft.Build = checkout.GuessBuild(os.DirFS(s.top))
	var remote checkout.Remote
	if s.stated.Kind != config.Local {
		remote, err = checkout.FindRemote(ctx, s.remote)
	}
	switch {
	case err != nil:
	case remote != checkout.Remote{}:
		draft.Tracker, err = remote.Service(ctx, s.stated)
	case s.stated.URL != "" || s.stated.Kind != "" && s.stated.Kind != config.Local:
		err = errors.New("this checkout has no remote on a server to take the project from; add one with `git remote add origin URL`")
	default:
		draft.Tracker.Kind = config.Local
		if filepath.Dir(s.configPath()) != "." {
			draft.Repository = s.top
		}
	}
	if err != nil {
		return draft, usageError{err}
	}
	return draft, nil
}

func programOf(agent config.Agent) string {
	if agent.Kind == "acp" && len(agent.Command) > 0 {
		return filepath.Base(agent.Command[0])
	}
	return agent.Kind
}

// configPath is the config's path from the top of the checkout.
func (s *starter) configPath() string {
	path := s.configFile
	if !filepath.IsAbs(path) {
		path = filepath.Join(here(), path)
	}
	if within, err := filepath.Rel(s.top, path); err == nil {
		return within
	}
	return path
}

func (s *starter) workflow(ctx context.Context, draft checkout.Draft) (deploy.Workflow, error) {
	agents := deploy.Agents()
	at := slices.IndexFunc(agents, func(a deploy.Agent) bool { return a.Program == draft.Agent })
	s.job.Host, s.job.Agent, s.job.Config = draft.Tracker, agents[max(at, 0)], filepath.ToSlash(s.configPath())
	if at < 0 {
		s.steps = append(s.steps, "The workflow installs "+s.job.Agent.Program+": change that line if CI is to run another agent")
	}
	if s.job.Host.Kind == checkout.GitHub {
		s.job.Bot = cmp.Or(s.job.Bot, "github-actions[bot]")
	}
	if s.job.Host.Kind != config.Local {
		s.ask(ctx, &s.job.Source, "CI builds threadsmith from source. Where is that, as OWNER/NAME@REF on this server or URL@REF?")
		s.ask(ctx, &s.job.Bot, "Which account's token will CI hold?")
	}
	return s.job.Workflow()
}

// ask fills in an empty answer, if there is a person to give it.
func (s *starter) ask(ctx context.Context, answer *string, question string) {
	if *answer != "" || !isTerminal(s.stdin) || ctx.Err() != nil {
		return
	}
	_, _ = io.WriteString(s.stderr, question+" ")
	typed := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(s.stdin).ReadString('\n') // No answer is refused like a bad one.
		typed <- strings.TrimSpace(line)
	}()
	select {
	case *answer = <-typed:
	case <-ctx.Done():
	}
}
