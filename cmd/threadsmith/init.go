package main

import (
	"bufio"
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"threadsmith/config"
	"threadsmith/internal/setup"
)

func (a *app) initCommand() *cobra.Command {
	var options setup.Options
	command := &cobra.Command{
		Use:   "init",
		Short: "Write a config for the repository that you are in",
		Long: "Write a config for the repository that you are in.\n\n" +
			"It takes the server and the project from the git remote, and looks for a coding agent and for the commands that\n" +
			"test a change (the gates). It also creates the label that hands a ticket to threadsmith. If the repository has\n" +
			"no remote, tickets are kept as local files. It overwrites nothing, so it is safe to run again.",
		Example: `  threadsmith init
  threadsmith init --kind gitea --url https://git.example.com
  threadsmith init --ci --source OWNER/NAME@REF`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return a.runInit(command.Context(), options) },
	}
	kinds := []string{setup.GitHub, setup.GitLab, setup.Gitea, config.Local}
	command.PreRunE = func(*cobra.Command, []string) error {
		options.Stated.Kind = strings.ToLower(options.Stated.Kind)
		if options.Stated.Kind != "" && !slices.Contains(kinds, options.Stated.Kind) {
			return usagef("--kind must be one of %s; for another tracker, edit the config afterwards", strings.Join(kinds, ", "))
		}
		if !options.CI && options.Source != "" {
			return usagef("--source needs --ci")
		}
		return nil
	}
	flags := command.Flags()
	flags.StringVar(&options.Remote, "remote", "", "the git remote's `name`, if not origin")
	flags.StringVar(&options.Stated.Kind, "kind", "", "the `kind` of server, if init cannot tell: "+strings.Join(kinds, ", "))
	flags.StringVar(&options.Stated.URL, "url", "", "the server's web `address`, if the remote does not give it")
	flags.BoolVar(&options.CI, "ci", false, "also write a CI workflow that runs threadsmith, so that it needs no server")
	flags.StringVar(&options.Source, "source", "",
		"where CI finds threadsmith's `source` and releases: OWNER/NAME@REF on the same server, or URL@REF")
	flags.StringVar(&options.Bot, "bot", "", "the `login` of the account that CI comments as (on GitHub, github-actions[bot])")
	_ = command.RegisterFlagCompletionFunc("kind", cobra.FixedCompletions(kinds, cobra.ShellCompDirectiveNoFileComp))
	return command
}

func (a *app) runInit(ctx context.Context, options setup.Options) error {
	options.ConfigFile = a.configFile
	options.ConfigNamed = a.configNamed
	run := setup.Init{
		Options: options,
		Secrets: a.secrets,
		Load: func(file string) (*config.Config, error) {
			a.configFile = file
			err := a.loadConfig()
			return a.config, err
		},
		Open:   a.openAlone,
		Report: func(topic, detail string) { a.say("%-9s %s", topic, oneLine(detail)) },
		Ask:    a.ask,
	}
	todo, err := run.Run(ctx)
	if errors.As(err, new(setup.UsageError)) {
		return usageError{err}
	} else if err != nil {
		return err
	}
	a.printNextSteps(todo)
	return nil
}

func (a *app) printNextSteps(todo []string) {
	heading := "Next"
	if len(todo) > 0 {
		a.say("\nLeft to do:\n  - %s", strings.Join(todo, "\n  - "))
		heading = "Then"
	}
	a.say("\n%s:", heading)
	suggest := func(command, purpose string) {
		if a.configNamed {
			command += " --config " + a.configFile
		}
		a.say("  threadsmith %-22s %s", command, purpose)
	}
	suggest("doctor", "check that everything works")
	suggest(`new "What to change"`, "open a ticket")
	suggest("scan", "have the agent write its plan")
}

// ask returns a person's answer. It is empty if there is no terminal, and the caller refuses that like a bad one.
func (a *app) ask(ctx context.Context, question string) string {
	if !isTerminal(a.stdin) || ctx.Err() != nil {
		return ""
	}
	_, _ = io.WriteString(a.stderr, question+" ")
	// A read cannot be interrupted, so it has a goroutine of its own.
	typed := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(a.stdin).ReadString('\n')
		typed <- strings.TrimSpace(line)
	}()
	select {
	case answer := <-typed:
		return answer
	case <-ctx.Done():
		return ""
	}
}
