package main

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/spf13/cobra"

	"threadsmith/internal/learn"
	"threadsmith/internal/lists"
	"threadsmith/internal/plaintext"
	"threadsmith/scanner"
)

func (a *app) learnCommands() []*cobra.Command {
	var (
		playbook, skill, share string
		survey                 bool
		options                learn.SurveyOptions
	)
	command := &cobra.Command{
		Use:   "learn",
		Short: "Open a pull request with what past tickets can teach later agents",
		Long: "Open a pull request with what past tickets can teach later agents.\n\n" +
			"It adds advice to .threadsmith/lessons.md, and what people decided to .threadsmith/decisions.md.\n\n" +
			"With --context, agents read the repository, and the pull request proposes an AGENTS.md or additions to yours.\n" +
			"With --share, it adds one lesson to the file that projects share. learn offers a lesson for that, with its ID,\n" +
			"once the lesson has proved reliable in two projects.\n" +
			"With --playbook, it prints a recipe for similar tickets, drafted from a finished ticket that was split into parts.\n" +
			"With --skill, it writes the merged lessons, or the playbook that --playbook names, to DIR/SKILL.md.",
		Example: "  threadsmith learn\n  threadsmith learn --context --budget 5\n" +
			"  threadsmith learn --playbook 12 > .threadsmith/playbooks/endpoint.md\n" +
			"  threadsmith learn --skill .claude/skills/shop-lessons\n" +
			"  threadsmith learn --skill .claude/skills/endpoint --playbook endpoint",
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			switch given := command.Flags().Changed; {
			case given("skill") && skill == "", given("playbook") && playbook == "", given("share") && share == "":
				return usagef("--share, --skill and --playbook each need a value")
			case survey && share != "", (survey || share != "") && skill+playbook != "":
				return usagef("--context and --share cannot be used together, or with --skill or --playbook")
			case !survey && (given("budget") || given("again")):
				return usagef("--budget and --again need --context")
			case given("budget") && (!(options.Budget > 0) || math.IsInf(options.Budget, 1)):
				return usagef("--budget must be a number of dollars above 0")
			case survey:
				return a.survey(command.Context(), options)
			case share != "":
				return a.share(command.Context(), share)
			case skill != "":
				return a.exportSkill(command.Context(), skill, playbook)
			case playbook != "":
				return a.draftPlaybook(command.Context(), playbook)
			}
			return a.learn(command.Context())
		},
	}
	const playbookHelp = "draft a playbook from this `TICKET`; with --skill, this may be a playbook's name instead"
	flags := command.Flags()
	flags.BoolVar(&survey, "context", false, "survey the repository, and propose an AGENTS.md or additions to it")
	flags.Float64Var(&options.Budget, "budget", 0, "with --context, spend at most this many `DOLLARS` (default limits.ticket_usd)")
	flags.BoolVar(&options.Again, "again", false, "with --context, also survey the areas that were surveyed before")
	flags.StringVar(&share, "share", "", "add the offered lesson with this `ID` to the file that learn.shared names")
	flags.StringVar(&playbook, "playbook", "", playbookHelp)
	flags.StringVar(&skill, "skill", "", "export an agent skill into this `DIR`, whose name becomes the skill's")
	return []*cobra.Command{a.jsonFlag(a.projectFlag(command)), a.statsCommand()}
}

// chores has a server learn on each project's own schedule.
func (a *app) chores(projects []*scanner.Project) (chores []scanner.Chore) {
	for _, p := range projects {
		if p.Project.Config.Learn.Schedule == "" {
			continue
		}
		// Offers are about all the projects, so one chore makes them, even if its own project could not learn.
		isFirst := len(chores) == 0
		gather := func(ctx context.Context) error {
			err := learnAndLog(ctx, p)
			if isFirst && ctx.Err() == nil {
				a.logOffers(ctx, projects)
			}
			return err
		}
		chores = append(chores, scanner.Chore{Project: p.Name(), Schedule: p.Project.Config.Learn.Schedule, Do: gather})
	}
	return chores
}

func learnAndLog(ctx context.Context, p *scanner.Project) error {
	log := p.Project.Log
	learned, err := learn.Run(ctx, p.Project, p)
	if learned.Proposed() {
		log.Info("proposed lessons", "pr", learned.Pull, "added", len(learned.Added), "attested", learned.Attested,
			"decided", len(learned.Decided))
	}
	if learned.Withheld != "" {
		log.Warn("some lessons or decisions were not proposed", "why", learned.Withheld)
	}
	if len(learned.Unread) > 0 {
		log.Warn("some tickets could not be read, and taught nothing", "count", len(learned.Unread))
	}
	if err != nil {
		return fmt.Errorf("learn: %w", err)
	}
	return nil
}

type learnedJSON struct {
	Project string `json:"project"`
	learn.Result
	// Offers are the project's lessons that could go into its shared file.
	Offers []learn.Offer `json:"offers,omitempty"`
}

func (a *app) learn(ctx context.Context) error {
	outliveReader()
	projects, err := a.openChosen()
	if err != nil {
		return err
	}
	var reports []learnedJSON
	found := a.newResults()
	for _, p := range projects {
		name := p.Name()
		learned, err := learn.Run(ctx, p.Project, p)
		found.fail(name, learned.Unread, err)
		if err != nil {
			continue
		}
		reports = append(reports, learnedJSON{Project: name, Result: learned})
		if !a.json {
			a.printLearned(name, learned)
		}
	}
	offered := a.offersOrWarn(ctx, projects)
	for i, report := range reports {
		reports[i].Offers = lists.Keep(offered, func(offer learn.Offer) bool { return slices.Contains(offer.Projects, report.Project) })
	}
	if !a.json {
		a.printOffers(offered)
	}
	return endProjects(ctx, found, reports)
}

func (a *app) printLearned(project string, learned learn.Result) {
	switch {
	case learned.Proposed():
		counts := fmt.Sprintf("new lessons: %d; with more evidence: %d", len(learned.Added), learned.Attested)
		if len(learned.Decided) > 0 {
			counts += fmt.Sprintf("; decisions: %d", len(learned.Decided))
		}
		a.say("%s  %s %s from %s (%s)", project, learned.Did, learned.Pull, oneLine(learned.Branch), counts)
	case learned.Pull != "":
		a.say("%s  no lessons to add to %s: %s", project, learned.Pull, oneLine(learned.Why))
	default:
		a.say("%s  no lessons to propose: %s", project, oneLine(learned.Why))
	}
	for _, text := range learned.Added {
		a.say("  + %s", oneLine(text))
	}
	for _, text := range learned.Decided {
		a.say("  + decided: %s", oneLine(plaintext.Clip(text, 200)))
	}
	if learned.Withheld != "" {
		a.say("  some lessons or decisions were not proposed: %s", oneLine(learned.Withheld))
	}
	if learned.Usage.Runs > 0 {
		a.say("  %s", learned.Usage)
	}
}
