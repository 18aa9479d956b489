package setup

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"threadsmith/config"
	"threadsmith/internal/agent"
	"threadsmith/internal/doctor"
	"threadsmith/internal/ghlogin"
	"threadsmith/internal/plaintext"
	"threadsmith/internal/sandbox"
	"threadsmith/tracker"
)

// check reports what a project's settings come to, notes what they still lack, and creates the project's label.
func (in *Init) check(ctx context.Context, project config.Project) error {
	if t := project.Tracker; t.Kind == config.Local {
		in.Report("tickets", "files in "+shorten(t.Path))
	} else {
		in.Report("tickets", fmt.Sprintf("%s on %s (%s)", t.Project, t.URL, t.Kind))
	}
	box, err := sandbox.New(project.Sandbox, sandbox.Options{})
	if err != nil {
		return UsageError{err}
	}
	agents := agent.New(project.Agent, box, in.Secrets)
	in.Report("agent", agents.Describe(agent.Plan))
	if err := agents.Check(ctx, agent.Plan); err != nil {
		in.todo = append(in.todo, "Get the agent running: "+plaintext.Printable(plaintext.OneLine(err.Error())))
	}
	var gates []string
	for _, gate := range project.Gates {
		gates = append(gates, gate.Run)
	}
	in.Report("setup", cmp.Or(project.Setup, "none"))
	in.Report("gates", cmp.Or(strings.Join(gates, "; "), "none"))
	if len(gates) == 0 {
		in.todo = append(in.todo, "List your test command under gates in "+in.Options.ConfigFile)
	}
	if bot := in.Options.Bot; bot != "" && !slices.Contains(project.Trust.Bots, bot) {
		add := fmt.Sprintf("Add %q to trust.bots in %s, so that the reports from CI count everywhere.", bot, in.Options.ConfigFile)
		in.todo = append(in.todo, add+" A bot cannot approve, so it must not be your own account")
	}
	return in.logIn(ctx, project)
}

// logIn is the first use of the project's tokens. To have none yet is no failure.
func (in *Init) logIn(ctx context.Context, settings config.Project) error {
	for _, service := range []config.Service{settings.Tracker, settings.Host} {
		if _, err := ghlogin.Borrow(service, in.Secrets).Token(); err != nil && service.TokenEnv != "" {
			in.Report("token", service.TokenEnv+" is not set")
			in.todo = slices.Insert(in.todo, 0, "Log in: "+doctor.TokenAdvice(service))
			return nil
		}
	}
	project, err := in.Open(settings)
	if err != nil {
		return err
	}
	advice := doctor.TokenAdvice(settings.Tracker)
	identity, err := project.Identify(ctx)
	if err != nil {
		return fmt.Errorf("%w; check the url and the project in %s, and %s", err, in.Options.ConfigFile, advice)
	}
	in.Report("branch", identity.Repo.DefaultBranch)
	if settings.Tracker.Kind != config.Local {
		in.Report("account", identity.Self.Login)
	}
	if labeler, needsLabel := project.Tracker.(tracker.Labeler); needsLabel {
		if err := labeler.CreateLabel(ctx, settings.Label); err != nil {
			return fmt.Errorf("the label %s was not created: %w; %s", settings.Label, err, advice)
		}
		in.Report("label", settings.Label+" enrols a ticket")
	}
	return nil
}
