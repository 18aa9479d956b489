package main

import (
	"context"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"

	"threadsmith/internal/fleet"
	"threadsmith/internal/server"
	"threadsmith/scanner"
)

func (a *app) serveCommand() *cobra.Command {
	var hosts []string
	command := &cobra.Command{
		Use:   "serve",
		Short: "Scan on the schedule and on webhooks, and show the board, until stopped",
		Long: "Scan on the schedule and on webhooks, and show the board, until stopped.\n\n" +
			"SIGTERM lets the running jobs finish. An interrupt, or a second signal, ends them at once.",
		Example: "  threadsmith serve\n  threadsmith serve --json 2>> threadsmith.log\n  threadsmith serve --allow-host board.example.com",
		Args:    cobra.NoArgs,
		RunE:    func(command *cobra.Command, _ []string) error { return a.serve(command.Context(), hosts) },
	}
	command.Flags().BoolVar(&a.json, "json", false, "log as JSON")
	command.Flags().StringSliceVar(&hosts, "allow-host", nil, "a host `name` under which holders of the token reach the board")
	return a.projectFlag(command)
}

func (a *app) serve(ctx context.Context, hosts []string) error {
	a.logRecords()
	s, err := a.newScanner(nil)
	if err != nil {
		return err
	}
	s.Chores = a.chores(s.Projects)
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
		a.logTurn(turn)
	}
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(20) // A server's heap is mostly tickets that stay, and it has time to spare.
	}
	a.expectJobs()
	defer a.log.Info("stopped")
	return s.Serve(ctx)
}

func (a *app) logTurn(turn scanner.Turn) {
	log := a.log.With("project", turn.Project)
	if turn.Ticket != "" {
		log = log.With("ticket", turn.Ticket)
	}
	for _, posted := range turn.Outcome.Did {
		log.Info("posted", "marker", posted.Marker, "gist", posted.Gist, "failed", posted.Failed)
	}
	if turn.Err != nil {
		log.Error("left for a later scan", "error", turn.Err.Error())
	}
}
