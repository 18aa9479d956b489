package main

import (
	"context"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"

	"threadsmith/internal/fleet"
	"threadsmith/internal/server"
	"threadsmith/markers/markdown"
	"threadsmith/scanner"
	"threadsmith/stages"
)

func (a *app) serveCommand() *cobra.Command {
	var hosts []string
	command := &cobra.Command{
		Use:   "serve",
		Short: "Keep scanning until stopped, and show the tickets on a web page",
		Long: "Keep scanning until stopped, and show the tickets on a web page.\n\n" +
			"It scans on the config's schedule, and whenever a webhook arrives. The web page, called the board, is at\n" +
			"http://127.0.0.1:7788 unless listen in the config names another address.\n\n" + signalsHelp,
		Example: "  threadsmith serve\n  threadsmith serve --json 2>> threadsmith.log\n  threadsmith serve --allow-host board.example.com",
		Args:    cobra.NoArgs,
		RunE:    func(command *cobra.Command, _ []string) error { return a.serve(command.Context(), hosts) },
	}
	command.Flags().BoolVar(&a.json, "json", false, "log as JSON")
	command.Flags().StringSliceVar(&hosts, "allow-host", nil, "also serve the board under this host `name`, to holders of its token")
	return a.projectFlag(command)
}

func (a *app) serve(ctx context.Context, hosts []string) error {
	a.logRecords()
	s, err := a.newScanner(nil)
	if err != nil {
		return err
	}
	s.Chores = a.chores(s.Projects)
	s.OnPost = a.logPosted
	options := server.Options{
		Listen:      a.config.Listen,
		HooksListen: a.config.HooksListen,
		Projects:    s.Projects,
		ConfigFile:  a.config.File,
		Secrets:     a.secrets,
		Log:         a.log,
	}
	if a.hasFleet() {
		client, err := fleet.Open(a.config.Fleet)
		if err != nil {
			return usageError{err}
		}
		defer client.Close()
		dispatcher := client.Join(ctx, s, a.log)
		defer dispatcher.Leave()
		options.Roster = dispatcher.Roster
	}
	options.Access, err = server.NewAccess(a.config, a.configFile, hosts)
	if err != nil {
		return usageError{err}
	}
	listening, err := server.Start(ctx, options)
	if err != nil {
		return err
	}
	defer listening.Close()
	s.OnTurn = func(turn scanner.Turn) {
		listening.Count(turn)
		a.logFailure(turn)
	}
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(20) // A server's heap is mostly tickets that stay, and it has time to spare.
	}
	s.OnStarted = unloadProgram
	a.expectJobs()
	defer a.log.Info("stopped")
	return s.Serve(ctx)
}

// logPosted is printPosted for the commands whose output is a log.
func (a *app) logPosted(project, id string, posted stages.Posted) {
	log := a.log.With("project", project, "ticket", id)
	gist := markdown.Words(posted.Gist)
	if posted.Quiet {
		log.Info("finished with no comment", "gist", gist)
		return
	}
	log.Info("posted", "marker", posted.Marker, "gist", gist, "failed", posted.Failed)
}

func (a *app) logFailure(turn scanner.Turn) {
	if turn.Err == nil {
		return
	}
	log := a.log.With("project", turn.Project)
	if turn.Ticket != "" {
		log = log.With("ticket", turn.Ticket)
	}
	log.Error("this failed, and a later scan will try again", "error", turn.Err.Error())
}
