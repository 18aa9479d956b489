// Package doctor tries all that a project needs, and says how to fix what fails.
// It leaves nothing behind but caches in the state folder, and the closed ticket and pull request of a deep checkup.
//
// doctor.go has the order of the checks, and what each builds on. services.go and rights.go check the tracker and the host,
// related.go the related projects, and jobs.go the sandbox, the agents and the gates.
// The trial files hold the steps of a deep checkup.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"threadsmith/config"
	"threadsmith/internal/git"
	"threadsmith/internal/lists"
	"threadsmith/stages/project"
	"threadsmith/stages/toolkit"
	"threadsmith/tracker"
)

// Status is how a check came out.
type Status string

// The statuses. Only Failed stops the bridge from working.
const (
	OK      Status = "ok"
	Warning Status = "warning"
	Failed  Status = "failed"
	Skipped Status = "skipped"
)

// Check is one thing that a project needs, as it was found.
type Check struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitempty"`
	// Log is the end of what a failed command printed.
	Log string `json:"log,omitempty"`
}

func ok(format string, args ...any) Check {
	return Check{Status: OK, Detail: fmt.Sprintf(format, args...)}
}

func failed(err error, fix string) Check {
	detail, log, _ := strings.Cut(strings.TrimSpace(tracker.Describe(err)), "\n")
	return Check{Status: Failed, Detail: detail, Fix: fix, Log: log}
}

// Checkup says which project to check, and who hears of it.
type Checkup struct {
	Options project.Options
	// Unconnected says why the Options have no Tracker and Host. The machine is still checked.
	Unconnected error
	// UsesGHLogin says that the host's token is borrowed from the gh program.
	UsesGHLogin bool
	// Begin hears of each check as it starts, and Report as it ends.
	Begin  func(name string)
	Report func(Check)
	// Deep puts a trial with a scratch ticket and pull request in the place of the agents and the gates, so no model is paid.
	// Announce hears what it will make, before it does.
	Deep     bool
	Announce func(notice string)
}

// NameWidth is the length of the longest name among a project's checks, so that each can be printed in columns as it ends.
func NameWidth(settings config.Project, deep bool) int {
	names := []string{"state folder"}
	for _, related := range settings.Related {
		names = append(names, "related "+related)
	}
	if deep {
		names = append(names, "trial: react in review")
	} else {
		for kind := range settings.Agent.Jobs {
			names = append(names, "agent for "+kind)
		}
		for _, gate := range settings.Gates {
			names = append(names, "gate "+gate.Name)
		}
	}
	return slices.Max(lists.Map(names, utf8.RuneCountInString))
}

// examiner is a Checkup that is under way.
type examiner struct {
	checkup Checkup
	project *project.Project
	// unmet holds the checks that others cannot build on.
	unmet map[string]bool
	// tickets and checkout are what earlier checks left for later ones.
	tickets  []tracker.Ticket
	checkout *toolkit.Checkout
}

// Run returns an error only for a fault in the settings, or when ctx ends.
func (c Checkup) Run(ctx context.Context) error {
	p, err := project.Open(c.Options)
	if err != nil {
		return err
	}
	e := &examiner{checkup: c, project: p, unmet: map[string]bool{}}
	e.try(ctx, "git", checkGit)
	e.try(ctx, "state folder", e.checkStateFolder)
	e.try(ctx, "token", e.checkToken)
	e.try(ctx, "repository", e.checkRepository, "token")
	e.try(ctx, "tickets", e.checkTickets, "repository")
	e.tryPermissions(ctx)
	e.try(ctx, "approvers", e.checkApprovers, "repository")
	e.try(ctx, "label", e.checkLabel, "repository")
	if e.project.Config.WebhookSecretEnv != "" {
		e.try(ctx, "webhooks", e.checkWebhookSecret)
	}
	e.try(ctx, "checkout", e.checkCheckout, "git", "state folder", "repository")
	if e.checkout != nil {
		defer e.checkout.Close()
	}
	e.try(ctx, "push", e.checkPush, "checkout")
	e.try(ctx, "pulls", e.checkPulls, "repository")
	e.try(ctx, "CI", e.checkCI, "checkout")
	e.tryRelated(ctx)
	e.try(ctx, "sandbox", e.checkSandbox, "state folder")
	if c.Deep {
		e.tryDeep(ctx)
	} else {
		e.tryAgents(ctx)
		e.tryGates(ctx)
	}
	return context.Cause(ctx)
}

// try runs one check, unless one of those that it needs has not passed.
func (e *examiner) try(ctx context.Context, name string, check func(context.Context) Check, needs ...string) {
	var found Check
	for _, need := range needs {
		if e.unmet[need] {
			found = Check{Status: Skipped, Detail: fmt.Sprintf("the check %q must pass first", need)}
		}
	}
	if found.Status == "" && ctx.Err() == nil {
		e.checkup.Begin(name)
		found = check(ctx)
	}
	found.Name = name
	found.Detail = e.project.Secrets.Redact(found.Detail)
	found.Log = e.project.Secrets.Redact(found.Log)
	found.Fix = e.project.Secrets.Redact(found.Fix)
	e.unmet[name] = found.Status != OK && found.Status != Warning
	if ctx.Err() == nil {
		e.checkup.Report(found)
	}
}

func checkGit(ctx context.Context) Check {
	if err := git.CheckVersion(ctx); err != nil {
		return failed(err, "install git 2.38 or later")
	}
	return ok("2.38 or later")
}

func (e *examiner) checkStateFolder(context.Context) Check {
	if err := tryWriting(e.project.Dir); err != nil {
		return failed(err, "set state_dir to a folder that this account may write to")
	}
	return ok("%s", e.project.Dir)
}

func tryWriting(folder string) error {
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	trial, err := os.CreateTemp(folder, "trial")
	if err != nil {
		return err
	}
	return errors.Join(trial.Close(), os.Remove(trial.Name()))
}
