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
		Short: "Write a config from this checkout, and create the label",
		Long: "Write a config from this checkout, and create the label.\n\n" +
			"It finds the server, the project, the agent and the likely gates. With no remote, tickets are local files.\n" +
			"It overwrites nothing, so it is safe to run again.",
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
			return usagef("--source is for --ci")
		}
		return nil
	}
	flags := command.Flags()
	flags.StringVar(&options.Remote, "remote", "", "the git remote's `name`, if not origin")
	flags.StringVar(&options.Stated.Kind, "kind", "", "the `kind` of server, if it cannot be told: "+strings.Join(kinds, ", "))
	flags.StringVar(&options.Stated.URL, "url", "", "the server's web `address`, if the remote does not give it")
	flags.BoolVar(&options.CI, "ci", false, "also write a workflow that scans in the host's CI")
	flags.StringVar(&options.Source, "source", "",
		"where CI finds threadsmith's `source` and releases: OWNER/NAME@REF on the same server, or URL@REF")
	flags.StringVar(&options.Bot, "bot", "", "the `login` that CI writes as (on GitHub, github-actions[bot])")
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
	suggest("doctor", "check all of it for real")
	suggest(`new "What to change"`, "open a ticket")
	suggest("scan", "get its plan")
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
