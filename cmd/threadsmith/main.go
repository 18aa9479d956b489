// Command threadsmith turns tickets into reviewed draft pull requests, with a person's approval in between.
//
// This package holds flags, output and the table of adapters (adapters.go), and leaves the work to the packages that it
// calls. main.go lists the commands and turns errors into exit codes. app.go holds what they all share, and projects.go
// opens the config's projects. output.go, screen.go and results.go print, and wording.go puts steps and errors into
// words. signals.go ends the program, and unload_linux.go keeps an idle server small.
// Each other file is one command, or a few that belong together.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"threadsmith/config"
)

// The exit codes.
const (
	exitFailed = 1
	exitUsage  = 2
	exitJobDue = 3
)

// errReported ends a command whose failures have been printed already.
var errReported = errors.New("something failed")

// errJobDue ends a scan that left a job undone because it was to run no agent.
var errJobDue = errors.New("a job is due")

// usageError is a fault in how a command was called or set up.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

func main() {
	// Any value switches colour off, but the library heeds only those that spell true.
	if os.Getenv("NO_COLOR") != "" {
		_ = os.Setenv("NO_COLOR", "1")
	}
	ctx, abort := context.WithCancelCause(context.Background())
	a := newApp(os.Stdin, os.Stdout, os.Stderr)
	go a.handleSignals(abort)
	os.Exit(a.run(ctx, os.Args[1:]))
}

func (a *app) run(ctx context.Context, args []string) int {
	root := a.rootCommand()
	// An error before any command has started is one in the arguments.
	started := false
	root.PersistentPreRun = func(command *cobra.Command, _ []string) {
		started = true
		a.findConfig(command)
	}
	root.SetArgs(args)
	command, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errReported):
		return exitFailed
	case errors.Is(err, errJobDue):
		return exitJobDue
	}
	a.warn("threadsmith: %s", errorText(err))
	if !started {
		a.warn("Run '%s --help' for usage.", command.CommandPath())
	}
	if !started || errors.As(err, new(usageError)) || errors.As(err, new(*config.Error)) {
		return exitUsage
	}
	return exitFailed
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "threadsmith",
		Short: "Turn tickets into reviewed draft pull requests, with a person's approval in between",
		Long: "threadsmith turns tickets into reviewed draft pull requests.\n\n" +
			"A coding agent writes a plan as a comment on the ticket. Once a person approves it, the agent builds it, and\n" +
			"threadsmith runs your tests, opens a draft pull request and has it reviewed. It never merges.",
		Example: `  threadsmith demo                  watch a sample ticket, with no account or key
  threadsmith init                  set up the repository that you are in
  threadsmith new "Fix the cart"    open a ticket
  threadsmith scan                  plan, build and review whatever is due`,
		Version: version(), SilenceUsage: true, SilenceErrors: true,
	}
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	const configHelp = "the config `file`; the default is looked for here, then at the top of the checkout"
	root.PersistentFlags().StringVar(&a.configFile, "config", config.DefaultFile, configHelp)
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, command := range commands {
			command.GroupID = title
			explainArguments(command)
			root.AddCommand(command)
		}
	}
	cobra.EnableCommandSorting = false
	group("Get started:", a.demoCommand(), a.initCommand(), a.doctorCommand(), a.newCommand())
	group("Work on tickets:", a.scanCommand(), a.serveCommand(), a.workerCommand(), a.postCommand())
	group("Run one job now:", a.withSpinner(a.jobCommands())...)
	group("See what is happening:", a.statusCommand(), a.explainCommand(), a.handoffCommand(), a.logsCommand(), a.replayCommand())
	group("Learn from past tickets:", a.learnCommands()...)
	schema := a.schemaCommand()
	explainArguments(schema)
	root.AddCommand(schema)
	a.addCompletion(root)
	return root
}

// withSpinner has each command show on a terminal that it is at work.
func (a *app) withSpinner(commands []*cobra.Command) []*cobra.Command {
	for _, command := range commands {
		run := command.RunE
		command.RunE = func(command *cobra.Command, args []string) error {
			var current soleActivity
			current.begin(command.Name() + " " + strings.Join(args, " "))
			stop := a.screen.follow(current.list)
			defer stop()
			return run(command, args)
		}
	}
	return commands
}
