package stages

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"threadsmith/internal/git"
	"threadsmith/tracker"
)

// Health is how a check came out.
type Health string

// The outcomes of a check. Only Broken stops the bridge from working.
const (
	Sound     Health = "ok"
	Doubtful  Health = "warning"
	Broken    Health = "failed"
	Unchecked Health = "skipped"
)

// Check is one thing that a project needs, as it was found.
type Check struct {
	Name   string `json:"name"`
	Status Health `json:"status"`
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitempty"`
	// Log is the end of what a failed command printed.
	Log string `json:"log,omitempty"`
}

func sound(format string, args ...any) Check {
	return Check{Status: Sound, Detail: fmt.Sprintf(format, args...)}
}

func broken(err error, fix string) Check {
	detail, log, _ := strings.Cut(strings.TrimSpace(err.Error()), "\n")
	return Check{Status: Broken, Detail: detail, Fix: fix, Log: log}
}

// Checkup tries all that a project needs. It leaves nothing behind but caches in the state folder.
type Checkup struct {
	Setup
	// Unconnected says why the Setup has no Tracker and Host. The machine is still checked.
	Unconnected error
	// Begin hears of each check as it starts, and Report as it ends.
	Begin  func(name string)
	Report func(Check)
}

type checkup struct {
	*Project
	begin  func(string)
	report func(Check)
	// unmet holds the checks that others cannot build on.
	unmet map[string]bool
	seen  []tracker.Ticket
	site  *site
}

// Run returns an error only for a fault in the settings, or when ctx ends.
func (c Checkup) Run(ctx context.Context) error {
	if c.Unconnected != nil {
		c.Host = struct{ Host }{} // Every check that would call it is skipped.
	}
	p, err := Open(c.Setup)
	if err != nil {
		return err
	}
	k := &checkup{Project: p, begin: c.Begin, report: c.Report, unmet: map[string]bool{}}
	k.try(ctx, "git", checkGit)
	k.try(ctx, "state folder", k.stateFolder)
	k.try(ctx, "token", func(ctx context.Context) Check { return k.token(ctx, c.Unconnected) })
	k.try(ctx, "repository", k.repository, "token")
	k.try(ctx, "tickets", k.tickets, "repository")
	k.try(ctx, "approvers", k.approvers, "repository")
	k.try(ctx, "label", k.label, "repository")
	k.try(ctx, "checkout", k.checkout, "git", "state folder", "repository")
	defer k.site.close()
	k.try(ctx, "push", k.push, "checkout")
	k.try(ctx, "sandbox", k.sandbox, "state folder")
	k.tryAgents(ctx)
	k.tryGates(ctx)
	return context.Cause(ctx)
}

func (k *checkup) try(ctx context.Context, name string, check func(context.Context) Check, needs ...string) {
	var found Check
	for _, need := range needs {
		if k.unmet[need] {
			found = Check{Status: Unchecked, Detail: "needs: " + need}
		}
	}
	if found.Status == "" && ctx.Err() == nil {
		k.begin(name)
		found = check(ctx)
	}
	found.Name, k.unmet[name] = name, found.Status != Sound && found.Status != Doubtful
	if ctx.Err() == nil {
		k.report(found)
	}
}

func checkGit(ctx context.Context) Check {
	if err := git.CheckVersion(ctx); err != nil {
		return broken(err, "install git 2.38 or later")
	}
	return sound("2.38 or later")
}

func (k *checkup) stateFolder(context.Context) Check {
	err := os.MkdirAll(k.Dir, 0o700)
	if err == nil {
		var trial *os.File
		trial, err = os.CreateTemp(k.Dir, "trial")
		if err == nil {
			err = errors.Join(trial.Close(), os.Remove(trial.Name()))
		}
	}
	if err != nil {
		return broken(err, "set state_dir to a folder that this account may write to")
	}
	return sound("%s", k.Dir)
}
