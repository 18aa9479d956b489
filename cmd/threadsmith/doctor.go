package main

import (
	"cmp"
	"context"
	"strings"
	"unicode/utf8"

	"charm.land/lipgloss/v2"
	"github.com/spf13/cobra"

	"threadsmith/config"
	"threadsmith/internal/doctor"
	"threadsmith/internal/ghlogin"
	"threadsmith/internal/plaintext"
)

func (a *app) doctorCommand() *cobra.Command {
	var deep bool
	command := a.jsonFlag(a.projectFlag(&cobra.Command{
		Use:   "doctor",
		Short: "Try everything that a project needs, and say how to fix what fails",
		Long: "Try everything that a project needs, and say how to fix what fails.\n\n" +
			"It logs in, reads tickets, pushes a temporary git ref and deletes it again, asks the agent for one word, and\n" +
			"runs your setup and gates in the sandbox. Only caches are left behind. It exits with 1 if any check fails.\n\n" +
			"With --deep, it opens a test ticket and a draft pull request, and tries on them all that threadsmith does to real\n" +
			"ones. It runs neither your agent nor your gates, and merges nothing. It closes both, even if it is interrupted.",
		Example: "  threadsmith doctor\n  threadsmith doctor --project shop --json",
		Args:    cobra.NoArgs,
		RunE:    func(command *cobra.Command, _ []string) error { return a.doctor(command.Context(), deep) },
	}))
	command.Flags().BoolVar(&deep, "deep", false, "open and close a test ticket and pull request on the real service, with no agent")
	return command
}

type checkJSON struct {
	Project string `json:"project"`
	doctor.Check
}

func (a *app) doctor(ctx context.Context, deep bool) error {
	projects, err := a.chosenProjects()
	if err != nil {
		return err
	}
	var (
		checks   []checkJSON
		failures int
	)
	// An interrupt still gives a report, since that names anything which a trial has left behind.
	var interrupted error
	for _, project := range projects {
		if !a.json {
			a.say("%s", a.styled(lipgloss.NewStyle().Bold(true), project.Name))
		}
		err := a.examine(ctx, project, deep, func(check doctor.Check) {
			checks = append(checks, checkJSON{project.Name, check})
			if check.Status == doctor.Failed {
				failures++
			}
		})
		if err != nil && (ctx.Err() == nil || !a.json) {
			return err
		}
		if err != nil {
			interrupted = err
			break
		}
	}
	switch {
	case a.json:
		err = a.printJSON(struct {
			OK     bool        `json:"ok"`
			Checks []checkJSON `json:"checks"`
		}{failures == 0 && interrupted == nil, checks})
	case failures == 0:
		a.say("\nNo check failed.")
	default:
		a.say("\n%d of %d checks failed.", failures, len(checks))
	}
	if err == nil && failures > 0 {
		err = errReported
	}
	return cmp.Or(interrupted, err)
}

func (a *app) examine(ctx context.Context, project config.Project, deep bool, record func(doctor.Check)) error {
	var current soleActivity
	stop := a.screen.follow(current.list)
	defer stop()
	nameWidth := doctor.NameWidth(project, deep)
	checkup := doctor.Checkup{Begin: current.begin, Report: func(check doctor.Check) {
		record(check)
		if !a.json {
			a.printCheck(check, nameWidth)
		}
	}}
	checkup.Deep = deep
	checkup.UsesGHLogin = !ghlogin.Borrow(project.Host, a.secrets).Equal(project.Host)
	checkup.Announce = func(notice string) { a.warn("%s", notice) }
	checkup.Options, checkup.Unconnected = a.options(project)
	err := checkup.Run(ctx)
	if err != nil && ctx.Err() == nil {
		return usagef("%s: project %s: %w", a.configFile, project.Name, err)
	}
	if err == nil && a.hasFleet() {
		checkup.Report(a.checkFleet(ctx, project.TaskQueue))
	}
	return err
}

// printCheck keeps the details in one column. A name that is too long for that gets a line of its own.
func (a *app) printCheck(check doctor.Check, nameWidth int) {
	const shownLines, widestName = 15, 32
	nameWidth = min(nameWidth, widestName)
	status := lipgloss.NewStyle().Width(len(doctor.Skipped))
	switch check.Status {
	case doctor.OK:
		status = status.Foreground(lipgloss.Green)
	case doctor.Warning:
		status = status.Foreground(lipgloss.Yellow)
	case doctor.Failed:
		status = status.Foreground(lipgloss.Red).Bold(true)
	default:
		status = status.Faint(true)
	}
	label, name := a.styled(status, string(check.Status)), oneLine(check.Name)
	if utf8.RuneCountInString(name) > nameWidth {
		a.say("  %s  %s", label, name)
		label, name = strings.Repeat(" ", len(doctor.Skipped)), ""
	}
	a.say("  %s  %-*s  %s", label, nameWidth, name, oneLine(check.Detail))
	log := strings.FieldsFunc(plaintext.Printable(check.Log), func(r rune) bool { return r == '\n' })
	for _, line := range log[max(len(log)-shownLines, 0):] {
		a.say("           | %s", line)
	}
	if check.Fix != "" {
		a.say("           fix: %s", check.Fix)
	}
}
