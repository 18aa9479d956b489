package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"threadsmith/internal/doctor"
	"threadsmith/internal/fleet"
	"threadsmith/scanner"
)

func (a *app) hasFleet() bool { return a.config.Fleet.Temporal != "" }

// roster is nil without a fleet. A failure to read it ends no command, since the tickets are still worth showing.
func (a *app) roster(ctx context.Context, projects []*scanner.Project) *fleet.Roster {
	if !a.hasFleet() {
		return nil
	}
	roster := fleet.ReadRoster(ctx, a.config.Fleet, projects)
	if roster.Error != "" {
		a.log.Warn("the fleet's jobs are not shown", "error", roster.Error)
	}
	return roster
}

// rosterTable has a line of tab-separated cells for each worker, and one for what waits for a worker.
func rosterTable(roster *fleet.Roster) []string {
	list := func(jobs []fleet.Job) string {
		var names []string
		for _, job := range jobs {
			name := strings.TrimSpace(ticketName(job.Project, job.Ticket) + " " + oneLine(string(job.Step)))
			if !job.Since.IsZero() {
				name += fmt.Sprintf(" (%s)", time.Since(job.Since).Round(time.Second))
			}
			names = append(names, name)
		}
		if len(names) == 0 {
			return "idle"
		}
		return strings.Join(names, ", ")
	}
	lines := []string{"WORKER\tQUEUE\tJOBS"}
	for _, worker := range roster.Workers {
		lines = append(lines, oneLine(worker.Name)+"\t"+worker.Queue+"\t"+list(worker.Jobs))
	}
	if len(roster.Offered) > 0 {
		lines = append(lines, "(the next free)\t-\t"+list(roster.Offered))
	}
	return lines
}

// checkFleet asks Temporal for the workers of a project's queue.
func (a *app) checkFleet(ctx context.Context, queue string) doctor.Check {
	var workers []fleet.Worker
	client, err := fleet.Open(a.config.Fleet)
	if err == nil {
		defer client.Close()
		workers, err = client.Workers(ctx, []string{queue})
	}
	check := doctor.Check{Name: "fleet"}
	switch {
	case err != nil:
		check.Status = doctor.Failed
		check.Detail = err.Error()
		check.Fix = "start Temporal, or correct fleet in the config"
	case len(workers) == 0:
		check.Status = doctor.Warning
		check.Detail = "no worker polls the queue " + queue
		check.Fix = "run: threadsmith worker --queue " + queue
	default:
		check.Status = doctor.OK
		check.Detail = fmt.Sprintf("workers on the queue %s: %d", queue, len(workers))
	}
	return check
}
