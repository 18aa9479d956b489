package doctor

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"threadsmith/config"
	"threadsmith/internal/plaintext"
	"threadsmith/tracker"
)

// checkPulls writes to a pull request that does not exist, as tryCommenting does to a ticket.
func (e *examiner) checkPulls(ctx context.Context) Check {
	host := e.project.Host
	const fix = "switch on the project's pull requests"
	if _, err := host.PullChanges(ctx, ""); err != nil {
		return failedOn(e.project.Config.Host, fmt.Errorf("the token may not read pull requests: %w", err), fix)
	}
	if e.project.Config.Host.Kind == config.Local {
		return ok("pull requests are local files")
	}
	if _, err := host.Pull(ctx, noTicket); errors.Is(err, tracker.ErrNotFound) {
		if err := host.DescribePull(ctx, noTicket, "A trial."); !errors.Is(err, tracker.ErrNotFound) && err != nil {
			return failedOn(e.project.Config.Host, fmt.Errorf("the token may not write pull requests: %w", err), fix)
		}
	}
	found := ok("the token may read and write pull requests")
	inspector, inspects := host.(tracker.PullInspector)
	if !inspects {
		return found
	}
	obstacles, err := inspector.InspectPulls(ctx)
	if err != nil {
		return failed(err, fix)
	}
	return unless(obstacles, found)
}

// checkCI reads the results on the base's tip. In a private repository, that takes rights of its own.
func (e *examiner) checkCI(ctx context.Context) Check {
	checks, err := e.project.Host.Checks(ctx, e.checkout.Start)
	if err != nil {
		return failed(fmt.Errorf("the token may not read CI, so no review would come: %w", err), TokenAdvice(e.project.Config.Host))
	}
	found := ok("read %s on the branch %s", plaintext.Plural(len(checks), "result"), e.checkout.Base.Branch)
	inspector, inspects := e.project.Host.(tracker.CIInspector)
	if !inspects {
		return found
	}
	obstacles, err := inspector.InspectCI(ctx)
	if err != nil {
		return failed(err, TokenAdvice(e.project.Config.Host))
	}
	return unless(obstacles, found)
}

// tryPermissions asks a tracker whose projects have permissions and screens of their own.
func (e *examiner) tryPermissions(ctx context.Context) {
	inspector, inspects := e.project.Tracker.(tracker.TicketInspector)
	if !inspects {
		return
	}
	e.try(ctx, "permissions", func(ctx context.Context) Check {
		obstacles, err := inspector.InspectTickets(ctx, e.tickets)
		if err != nil {
			return failed(err, TokenAdvice(e.project.Config.Tracker))
		}
		return unless(obstacles, ok("no missing permission or required field was found"))
	}, "repository")
}

// unless reports the obstacles if there are any, and otherwise the check that passed.
func unless(obstacles []tracker.Obstacle, passed Check) Check {
	if len(obstacles) == 0 {
		return passed
	}
	status := Warning
	var details, fixes []string
	for _, obstacle := range obstacles {
		details = append(details, obstacle.What)
		fixes = append(fixes, obstacle.Fix)
		if !obstacle.Minor {
			status = Failed
		}
	}
	return Check{Status: status, Detail: strings.Join(details, "; "), Fix: strings.Join(fixes, "; ")}
}
