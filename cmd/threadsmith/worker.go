package main

import (
	"context"
	"log/slog"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"threadsmith/config"
	"threadsmith/internal/fleet"
	"threadsmith/scanner"
)

func (a *app) workerCommand() *cobra.Command {
	var queue string
	command := &cobra.Command{
		Use:   "worker",
		Short: "Run jobs for a `threadsmith serve` on another machine, until stopped",
		Long: "Run jobs for a `threadsmith serve` on another machine, until stopped.\n\n" +
			"The jobs come through a Temporal server, whose address is fleet.temporal in the config.\n\n" + signalsHelp,
		Example: "  threadsmith worker\n  threadsmith worker --queue macos --json 2>> threadsmith.log",
		Args:    cobra.NoArgs,
		RunE:    func(command *cobra.Command, _ []string) error { return a.work(command.Context(), queue) },
	}
	command.Flags().BoolVar(&a.json, "json", false, "log as JSON")
	command.Flags().StringVar(&queue, "queue", "", "take jobs from the task_queue of this `name`, if the projects have several")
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
	if !a.hasFleet() {
		const advice = "set fleet.temporal to a Temporal server's host:port, or use serve, which then runs the jobs itself"
		return usagef("%s has no fleet: %s", a.configFile, advice)
	}
	queue, err := a.chooseQueue(queue)
	if err != nil {
		return err
	}
	// Only the queue's own projects are opened, so that a worker needs no tokens for the others.
	onQueue := slices.DeleteFunc(slices.Clone(a.config.Projects), func(p config.Project) bool { return p.TaskQueue != queue })
	projects, err := a.openAll(onQueue)
	if err != nil {
		return err
	}
	s := &scanner.Scanner{
		Projects:    projects,
		Concurrency: a.config.Concurrency,
		Chores:      a.chores(projects),
		Draining:    a.draining,
		OnTurn:      a.logFailure,
		OnPost:      a.logPosted,
	}
	client, err := fleet.Open(a.config.Fleet)
	if err != nil {
		return usageError{err}
	}
	defer client.Close()
	a.expectJobs()
	a.log.Info("waiting for jobs", "worker", client.Name, "queue", queue, "concurrency", s.Concurrency)
	defer a.log.Info("stopped")
	client.Work(ctx, s, queue, a.log)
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
