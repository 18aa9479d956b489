package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"threadsmith/config"
	"threadsmith/internal/agent"
	"threadsmith/internal/doctor"
	"threadsmith/internal/ghlogin"
	"threadsmith/internal/lists"
	"threadsmith/internal/plaintext"
	"threadsmith/internal/sandbox"
	"threadsmith/internal/setup/recipe"
	"threadsmith/tracker"
)

// check reports what a project's settings come to, notes what they still lack, and creates the project's label.
func (in *Init) check(ctx context.Context, project config.Project, found recipe.Recipe) error {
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
	in.reportCommands(project, found)
	if len(project.Gates) == 0 {
		todo := "List your test command under gates in " + in.Options.ConfigFile
		if len(found.Omissions) > 0 {
			todo += ". If it was left out because a program is missing, install that, delete the config and run init again"
		}
		in.todo = append(in.todo, todo)
	}
	if bot := in.Options.Bot; bot != "" && !slices.Contains(project.Trust.Bots, bot) {
		add := fmt.Sprintf("Add %q to trust.bots in %s, so that the reports from CI count everywhere.", bot, in.Options.ConfigFile)
		in.todo = append(in.todo, add+" A bot cannot approve, so it must not be your own account")
	}
	return in.logIn(ctx, project)
}

// reportCommands shows the project's commands, with the origin of each one that init has just found.
func (in *Init) reportCommands(project config.Project, found recipe.Recipe) {
	origins := map[string]string{}
	services := lists.Map(found.Services, func(s recipe.Service) recipe.Entry { return s.Entry })
	for _, entry := range slices.Concat(found.Setup, services, found.Gates) {
		origins[entry.Run] = " (from " + entry.From + ")"
	}
	for line := range strings.SplitSeq(strings.TrimSpace(cmp.Or(project.Setup, "none")), "\n") {
		in.Report("setup", line+origins[line])
	}
	for _, service := range project.Services {
		in.Report("service", service.Run+origins[service.Run])
	}
	for _, gate := range project.Gates {
		in.Report("gate", gate.Run+origins[gate.Run])
	}
	for _, omission := range found.Omissions {
		in.Report("left out", omission.String())
	}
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
	if errors.Is(err, tracker.ErrNotFound) {
		return err // It gives the advice already.
	}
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
		in.Report("label", "put the label "+settings.Label+" on a ticket to hand it over")
	}
	return nil
}
