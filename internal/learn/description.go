package learn

import (
	"cmp"
	"threadsmith/internal/lessons"
	"threadsmith/internal/lists"
	"threadsmith/internal/plaintext"
	"threadsmith/markers/markdown"
	"threadsmith/stages/guidance"
	"threadsmith/stages/pulltext"
)

// surveyFrame holds what the last survey skipped and ran, which the files do not show. Other runs leave it as it is.
const surveyFrame pulltext.Frame = "survey"

func (pr *proposal) title() string {
	switch {
	case pr.changesGuide:
		return "Context and lessons for agents"
	case len(pr.addedDecisions()) > 0:
		return "Decisions and lessons from tickets"
	}
	return "Lessons from finished tickets"
}

// describe renews the bridge's parts of the pull request's description.
func (l *learner) describe(old string) string {
	description := pulltext.Describe(l.project, old, l.proposal.description())
	if l.result.Survey == nil {
		return description
	}
	return surveyFrame.Renew(l.project, description, markdown.WithoutClosing(l.result.Survey.report(l.result.Usage)))
}

func (pr *proposal) description() markdown.Text {
	const (
		opening = "This is what threadsmith has learned. Agents are given it once it is merged into %s."
		closing = "Edit %s on this branch as you like. What you delete, retire or close with this pull request is not proposed again."
	)
	var (
		files []string
		guide markdown.Text
	)
	if len(pr.added())+len(pr.attested()) > 0 {
		files = append(files, guidance.LessonsFile)
	}
	if len(pr.addedDecisions()) > 0 {
		files = append(files, guidance.DecisionsFile)
	}
	if pr.changesGuide {
		files = append(files, GuideFile)
		guide = markdown.Sprintf("### Context\n\nThe additions to %s are what agents made of the code, so check them. "+
			"Each command in them has been run, and passed.", markdown.Code(GuideFile))
	}
	return markdown.WithoutClosing(markdown.Paragraphs(
		markdown.Sprintf(opening, markdown.Code(pr.base.Branch)),
		listUnder("### New lessons", pr.added(), describeLesson),
		listUnder("### Lessons with more evidence", pr.attested(), describeLesson),
		listUnder("### Decisions", pr.addedDecisions(), describeDecision),
		guide,
		markdown.Sprintf(closing, cmp.Or(markdown.Codes(files), "the files"))))
}

func listUnder[T any](heading markdown.Text, all []T, describe func(T) markdown.Text) markdown.Text {
	if len(all) == 0 {
		return ""
	}
	lines := lists.Map(lists.First(all, maxProposed), describe)
	if more := len(all) - len(lines); more > 0 {
		lines = append(lines, "and "+markdown.Count(more, "other"))
	}
	return markdown.Paragraphs(heading, markdown.Bullets(lines))
}

// describeLesson writes tickets as code, since a link would leave a trace on each, or lead to the host's own ticket of that number.
func describeLesson(lesson lessons.Lesson) markdown.Text {
	text := markdown.Line(plaintext.Clip(lesson.Text, 300))
	return markdown.Sprintf("%s (%s; tickets %s)", text, markdown.Text(lesson.Confidence().String()), markdown.Codes(lesson.Tickets))
}

func describeDecision(decision lessons.Decision) markdown.Text {
	text := markdown.Line(plaintext.Clip(decision.Text, 200))
	if decision.Ticket == "" {
		return text
	}
	return markdown.Sprintf("%s (ticket %s)", text, markdown.Codes([]string{decision.Ticket}))
}
