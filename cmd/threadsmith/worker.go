package main

import (
	"context"
	"log/slog"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"threadsmith/internal/fleet"
	"threadsmith/scanner"
)

func (a *app) workerCommand() *cobra.Command {
	var queue string
	command := &cobra.Command{
		Use:   "worker",
		Short: "Run the jobs that serve hands to a fleet, until stopped",
		Long: "Run the jobs that serve hands to a fleet, until stopped. It needs fleet.temporal in the config.\n\n" +
			"SIGTERM lets the running jobs finish. An interrupt, or a second signal, ends them at once.",
		Example: "  threadsmith worker\n  threadsmith worker --queue macos --json 2>> threadsmith.log",
		Args:    cobra.NoArgs,
		RunE:    func(command *cobra.Command, _ []string) error { return a.work(command.Context(), queue) },
	}
	command.Flags().BoolVar(&a.json, "json", false, "log as JSON")
	command.Flags().StringVar(&queue, "queue", "", "the task_queue to serve, by `name`, if the projects have several")
	return command
}

// logRecords is for the commands whose output is a log.
func (a *app) logRecords() {
	a.log = slog.New(slog.NewTextHandler(a.stderr, nil))
	if a.json {
		a.log = slog.New(slog.NewJSONHandler(a.stderr, nil))
	}
}

func (a *app) work(ctx context.Context, queue string) error {
	a.logRecords()
	if err := a.loadConfig(); err != nil {
		return err
	}
	if a.config.Fleet.Temporal == "" {
		return usagef("%s has no fleet: set fleet.temporal to a Temporal server's host:port, or use serve, which then runs the jobs itself", a.configFile)
	}
	queue, err := a.chooseQueue(queue)
	if err != nil {
		return err
	}
	// A worker needs the tokens of its own projects alone.
	s := &scanner.Scanner{Concurrency: a.config.Concurrency, Draining: a.draining, OnTurn: a.logTurn}
	for _, project := range a.config.Projects {
		if project.TaskQueue != queue {
			continue
		}
		board, err := a.open(project)
		if err != nil {
			return usagef("%s: project %s: %w", a.configFile, project.Name, err)
		}
		s.Boards = append(s.Boards, board)
	}
	s.Chores = a.chores(s.Boards)
	client, err := fleet.Open(a.config.Fleet)
	if err != nil {
		return usageError{err}
	}
	defer client.Close()
	a.drains.Store(true)
	a.log.Info("waiting for jobs", "worker", client.Name, "queue", queue, "concurrency", s.Concurrency)
	defer a.log.Info("stopped")
	s.Work(ctx, client, queue, a.log)
	return nil
}

func (a *app) chooseQueue(asked string) (string, error) {
	var queues []string
	for _, project := range a.config.Projects {
		if !slices.Contains(queues, project.TaskQueue) {
			queues = append(queues, project.TaskQueue)
		}
	}
	switch {
	case slices.Contains(queues, asked):
		return asked, nil
	case asked != "":
		return "", usagef("no project in %s has the task_queue %q; they have %s", a.configFile, asked, strings.Join(queues, ", "))
	case len(queues) > 1:
		return "", usagef("the projects have the task queues %s; choose one with --queue", strings.Join(queues, ", "))
	}
	return queues[0], nil
}
