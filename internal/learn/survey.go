package learn

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"threadsmith/internal/agent"
	"threadsmith/internal/lessons"
	"threadsmith/internal/lists"
	"threadsmith/internal/plaintext"
	"threadsmith/internal/workspace"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/guidance"
	"threadsmith/stages/job"
	"threadsmith/stages/project"
	"threadsmith/stages/prompt"
)

// GuideFile is what a survey writes, or adds to.
const GuideFile = "AGENTS.md"

// These keep what one survey adds short enough for a person to check, and for every job to read.
const (
	maxAreas       = 12
	maxStack       = 4
	maxConventions = 5
	// maxListed bounds the files of an area that its prompt names.
	maxListed = 400
	// maxFailures is how many agents may fail before the survey stops paying for more.
	maxFailures = 3
)

// SurveyOptions say how far a survey goes.
type SurveyOptions struct {
	// Budget is in dollars, for all its agents together.
	Budget float64
	// Again has it survey the areas that it has surveyed before, too.
	Again bool
}

// Surveyed is what came of a survey.
type Surveyed struct {
	Budget float64 `json:"budget_usd"`
	// Areas are those that were surveyed now, and Earlier those that had been before.
	Areas    []string  `json:"areas"`
	Earlier  []string  `json:"earlier"`
	Skipped  []Skipped `json:"skipped"`
	Commands []Tried   `json:"commands"`
	// Facts counts what was added to the guide.
	Facts int `json:"facts"`
	// Failures counts the areas whose agents failed.
	Failures int `json:"failures"`
}

// Skipped is an area that no agent has surveyed.
type Skipped struct {
	Area string `json:"area"`
	Why  string `json:"why"`
	// isForeign is set for an area that is never surveyed.
	isForeign bool
}

// surveyor is one survey.
type surveyor struct {
	learner *learner
	options SurveyOptions
	report  *Surveyed
	// guide is the file to add to.
	guide *lessons.Guide
	facts []lessons.Fact
	// keys are those of the areas that have been surveyed.
	keys []string
}

// Survey has agents read the repository area by area, runs its commands, and proposes what it finds for the guide.
func Survey(ctx context.Context, p *project.Project, index job.Index, options SurveyOptions) (Result, error) {
	l := newLearner(p, index)
	if err := p.Agents.Check(ctx, agent.Learn); err != nil {
		return l.result, fmt.Errorf("a survey needs an agent: %w", err)
	}
	s := &surveyor{learner: l, options: options}
	s.report = &Surveyed{Budget: options.Budget, Areas: []string{}, Earlier: []string{}, Skipped: []Skipped{}, Commands: []Tried{}}
	return l.finish(l.underLease(ctx, nil, s.run))
}

func (s *surveyor) run(ctx context.Context) error {
	l := s.learner
	l.result.Survey = s.report
	if err := s.readGuide(ctx); err != nil {
		return err
	}
	commands, err := l.findCommands()
	if err != nil {
		return err
	}
	files, err := l.project.Mirror.Files(ctx, l.checkout.Start)
	if err != nil {
		return err
	}
	log := l.openTranscript("a survey was asked for")
	defer log.Close()
	// The commands go first, so that nothing which has been paid for waits for them.
	tried, err := s.tryCommands(ctx, commands, log)
	if err != nil {
		return err
	}
	s.takeCommands(slices.Concat(tried, commands.omitted))
	if err := l.index.Sync(ctx); err != nil {
		return err
	}
	if err := s.surveyAreas(ctx, areasOf(files), log); err != nil {
		return err
	}
	if len(s.report.Areas) == 0 && slices.ContainsFunc(s.report.Skipped, func(skipped Skipped) bool { return !skipped.isForeign }) {
		l.result.Why = "no area could be surveyed"
	}
	return s.push(ctx)
}

// guideAt is empty for a commit that has no guide.
func guideAt(ctx context.Context, p *project.Project, commit string) (string, error) {
	text, err := p.Mirror.File(ctx, commit, GuideFile)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return text, err
}

func guideDiffers(ctx context.Context, p *project.Project, one, other string) (bool, error) {
	first, firstErr := guideAt(ctx, p, one)
	second, err := guideAt(ctx, p, other)
	return first != second, errors.Join(firstErr, err)
}

// readGuide refuses, before anything is spent, a guide that could not be added to.
func (s *surveyor) readGuide(ctx context.Context) error {
	p, pr := s.learner.project, s.learner.proposal
	fork, err := p.Mirror.MergeBase(ctx, pr.base.Tip, pr.head())
	if err != nil {
		return err
	}
	isStale, err := guideDiffers(ctx, p, fork, pr.base.Tip)
	if err != nil {
		return err
	}
	if isStale {
		return fmt.Errorf("%s has changed on %s since %s began; merge that branch's pull request, or merge %[2]s into it, and survey then",
			GuideFile, pr.base.Branch, pr.branch)
	}
	text, err := guideAt(ctx, p, pr.head())
	if err != nil {
		return err
	}
	s.guide, err = lessons.ParseGuide(GuideFile, text)
	if err != nil {
		return err
	}
	// A link that leads out of the repository shows only when the file is written.
	if _, err := s.learner.treeWith(ctx, pr.head(), map[string]string{GuideFile: text}); err != nil {
		return err
	}
	return s.learner.checkout.Files.Reset(ctx, s.learner.checkout.Start)
}

func (s *surveyor) isNew(fact lessons.Fact) bool {
	isRepeat := slices.ContainsFunc(s.facts, func(other lessons.Fact) bool { return other.Key() == fact.Key() })
	return fact.Text != "" && !isRepeat && !s.learner.proposal.offered[fact.Key()] && !s.guide.Has(fact)
}

func (s *surveyor) add(fact lessons.Fact) {
	if s.isNew(fact) {
		s.facts = append(s.facts, fact)
	}
}

func (s *surveyor) takeCommands(tried []Tried) {
	known := s.learner.project.Secrets
	for _, each := range tried {
		if known.Leaks(each.Command) {
			each = Tried{Command: known.Redact(each.Command), Why: "it holds a secret"}
		}
		if each.Passed {
			s.add(commandFact(each.Command))
		}
		s.report.Commands = append(s.report.Commands, each)
	}
}

func (s *surveyor) surveyAreas(ctx context.Context, areas []area, log io.Writer) error {
	// stop says why no more agents are started.
	stop := ""
	for _, a := range areas {
		why := stop
		switch {
		case a.foreign:
			why = "it holds other people's code or test data"
		case s.learner.proposal.offered[a.key()] && !s.options.Again:
			s.report.Earlier = append(s.report.Earlier, a.folder)
			continue
		case stop == "":
			why, stop = s.surveyArea(ctx, a, log)
		}
		if why != "" {
			s.report.Skipped = append(s.report.Skipped, Skipped{Area: a.folder, Why: why, isForeign: a.foreign})
		}
	}
	return context.Cause(ctx)
}

// surveyArea says why the area is skipped if it is, and why the later ones are if they are.
func (s *surveyor) surveyArea(ctx context.Context, a area, log io.Writer) (why, stop string) {
	const overBudget = "the budget is spent"
	l := s.learner
	spent := l.result.Usage.Charged()
	// An agent that is cut off has been paid for nothing, so none starts with less than the others took.
	if done := len(s.report.Areas); done > 0 && s.options.Budget-spent < spent/float64(done+s.report.Failures) {
		return overBudget, overBudget
	}
	l.project.Log.Info("surveying", "area", a.folder, "files", len(a.files))
	answer, err := ask[agent.SurveyAnswer](ctx, l, s.prompt(a), s.options.Budget, log)
	outage, _ := agent.Outage(err)
	switch {
	case err == nil:
		s.take(a, answer)
		if len(s.report.Areas) == maxAreas {
			stop = fmt.Sprintf("one survey takes %d areas", maxAreas)
		}
		return "", stop
	case errors.Is(err, agent.ErrDay):
		return "the day's limit is reached", "the day's limit is reached"
	case errors.Is(err, agent.ErrBudget):
		return overBudget, overBudget
	}
	l.project.Log.Warn("an area was not surveyed", "area", a.folder, "error", err)
	s.report.Failures++
	if outage != "" || ctx.Err() != nil || s.report.Failures == maxFailures {
		stop = "agents were failing"
	}
	return "its agent failed", stop
}

func (s *surveyor) take(a area, answer agent.SurveyAnswer) {
	s.report.Areas = append(s.report.Areas, a.folder)
	s.keys = append(s.keys, a.key())
	add := func(topic lessons.Topic, label, words string) {
		// The answer was masked as it came, but what is invisible could have hidden a secret from that.
		words = s.learner.project.Secrets.Redact(lessons.AllSaid(words))
		if words == "" {
			return
		}
		// A convention of the whole repository need not be repeated for an area.
		if topic != lessons.Conventions || s.isNew(lessons.NewFact(topic, words)) {
			s.add(lessons.NewFact(topic, label+words))
		}
	}
	folder := string(markdown.Code(a.folder))
	add(lessons.Layout, folder+": ", answer.Layout)
	for _, words := range lists.First(answer.Stack, maxStack) {
		add(lessons.Stack, "", words)
	}
	where := "In " + folder + ": "
	if a.folder == top {
		where = ""
	}
	for _, words := range lists.First(answer.Conventions, maxConventions) {
		add(lessons.Conventions, where, words)
	}
}

func (s *surveyor) prompt(a area) prompt.Prompt {
	briefing := s.learner.checkout.Briefing
	files := strings.Join(lists.First(a.files, maxListed), "\n")
	if more := len(a.files) - maxListed; more > 0 {
		files += "\nand " + plaintext.Plural(more, "other")
	}
	proposed := s.guide.With(s.facts)
	if len(s.facts) == 0 && !s.learner.proposal.changesGuide {
		proposed = "" // It is among the conventions.
	}
	return prompt.Prompt{
		Template: "survey", Additions: briefing.Additions, Conventions: briefing.Conventions.For(guidance.Need{Paths: []string{a.folder}}),
	}.With(
		prompt.Section{Title: "the guide as it is proposed so far", Text: proposed, Rank: prompt.Useful},
		prompt.Section{Title: "the files of your area", From: a.folder, Text: files, Rank: prompt.Useful},
		prompt.Section{Title: "your area", Text: a.folder, Rank: prompt.Essential})
}

// push notes the areas with the facts, so that a run which adopts the commit does not pay for them again.
func (s *surveyor) push(ctx context.Context) error {
	l := s.learner
	if len(s.facts) == 0 {
		l.entry.entries = append(l.entry.entries, s.keys...)
		return nil
	}
	text := s.guide.With(s.facts)
	if _, err := lessons.ParseGuide(GuideFile, text); err != nil {
		return err
	}
	err := l.push(ctx, edit{
		subject: "Propose context for agents", files: map[string]string{GuideFile: text},
		proposes: journalEntry{entries: append(lists.Map(s.facts, lessons.Fact.Key), s.keys...)},
		trailers: []workspace.Trailer{{Key: guideTrailer, Value: markers.ShortCommit(l.checkout.Start)}},
	})
	if err != nil {
		return err
	}
	s.report.Facts = len(s.facts)
	l.proposal.changesGuide = true
	return nil
}

// report is for the pull request's description.
func (s *Surveyed) report(usage markers.Usage) markdown.Text {
	clipped := func(text string) markdown.Text { return markdown.Code(plaintext.Clip(plaintext.OneLine(text), 150)) }
	summary := markdown.Line(fmt.Sprintf("The last survey had a budget of $%.2f, and took %s.", s.Budget, usage))
	if areas := slices.Concat(s.Areas, s.Earlier); len(areas) > 0 {
		summary += markdown.Sprintf(" Agents have read %s.", markdown.Codes(areas))
	}
	leftOut := lists.Keep(s.Commands, func(tried Tried) bool { return !tried.Passed })
	return markdown.Paragraphs(summary,
		listUnder("### Areas that were skipped", s.Skipped, func(skipped Skipped) markdown.Text {
			return clipped(skipped.Area) + ": " + markdown.Line(skipped.Why)
		}),
		listUnder("### Commands that were left out", lists.First(leftOut, 2*maxCommands), func(tried Tried) markdown.Text {
			return clipped(tried.Command) + ": " + markdown.Line(plaintext.Clip(tried.Why, 150))
		}))
}
