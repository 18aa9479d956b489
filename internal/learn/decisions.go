package learn

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"threadsmith/internal/lessons"
	"threadsmith/internal/plaintext"
	"threadsmith/markers"
	"threadsmith/stages/ticket"
)

// This file is the one place that says which words may become a decision. They are an approver's own or the bridge's,
// and no agent rewords them, since the entry names who said them.

// decided is a decision as a thread shows it.
type decided struct {
	Decision lessons.Decision
	// Lesson is the key of the lesson that the same words make, if they make one.
	Lesson string
}

// decisionReader goes through one thread, oldest comment first.
type decisionReader struct {
	ticket *ticket.Whole
	// dealtWith holds the talk that led to a reply or to nothing, which so answered no question and sent no plan back.
	dealtWith map[string]bool

	// plan is the newest plan so far, and planWaits is set until it is approved.
	plan      markers.Event
	planWaits bool
	// question is what the planner has asked and said, until its next plan.
	question string
	// talk is what approvers have said since the newest plan or question.
	talk []markers.Event
	// findings are those that the newest review numbers, and dismissed holds the ids of those that are noted already.
	findings  []markers.Finding
	dismissed map[string]bool

	// open decisions may yet be taken back, since no plan has been approved after them.
	open, settled []decided
}

// observeDecisions returns what has been settled on a ticket that everyone may read.
func observeDecisions(t *ticket.Whole) []decided {
	r := &decisionReader{ticket: t, dealtWith: map[string]bool{}, dismissed: map[string]bool{}}
	for _, event := range t.History.Events {
		if event.Report.Kind == markers.Answer {
			r.dealtWith[event.Record.Heard] = true
		}
		for _, run := range event.Record.Quiet {
			r.dealtWith[run.Heard] = true
		}
	}
	for _, event := range t.History.Events {
		r.read(event)
	}
	if t.Closed || t.State.Cancelled || t.State.Phase == markers.PhaseDone {
		r.settle()
	}
	return slices.Concat(r.settled, r.failedTrials())
}

func (r *decisionReader) read(event markers.Event) {
	switch event.Report.Kind {
	case markers.Planned, markers.Skeleton:
		r.takeTalk(event)
		r.plan, r.planWaits, r.question = event, true, ""
	case markers.Question:
		r.takeTalk(event)
		r.planWaits, r.question = false, ""
		if words := r.wordsOf(event); words != "" {
			r.question = "The planner asked: " + words
		}
	case markers.Answer:
		if words := r.wordsOf(event); r.question != "" && words != "" && event.Record.Heard != "" {
			r.question += " It then said: " + words
		}
	case markers.Forged, markers.Split:
		r.settle()
	case markers.Review:
		r.readReview(event)
	}
	switch {
	case event.Decides(markers.Approve):
		r.settle()
	case event.Decides(markers.Dismiss):
		r.readDismissal(event)
	case event.Decides(markers.Reject) && r.question == "":
		r.talk = nil
		r.planWaits = false
		r.sendBack(event, r.wordsOf(event))
	case event.Decides(markers.Playbook, markers.Skeleton) && r.question == "":
		r.planWaits = false // The next plan comes of the marker, whatever else is said.
	case r.dealtWith[event.Comment.ID]:
		r.talk = nil
	case event.Decides(markers.Reject), isTalk(event):
		r.talk = append(r.talk, event)
	}
}

func isTalk(event markers.Event) bool {
	return event.Comment.Approver && !event.IsReport && len(event.Ignored) == 0 && !markers.UseTheirText(event.Written.Decisions)
}

func (r *decisionReader) settle() {
	r.settled = append(r.settled, r.open...)
	r.open, r.talk, r.planWaits = nil, nil, false
}

// wordsOf gives a comment's own words, without what it hides or quotes. A restricted one has none.
func (r *decisionReader) wordsOf(event markers.Event) string {
	text, err := markers.Visible(decidersText(event))
	if err != nil || r.ticket.IsRestricted(event.Comment.ID) {
		return ""
	}
	return lessons.AllSaid(text)
}

// decidersText is a comment's text. For a note that carries a decision from the pull request, it is the text of that decision.
func decidersText(event markers.Event) string {
	if event.Record.Decided != "" {
		return event.CarriedText()
	}
	return event.Text
}

// takeTalk notes the talk that has led to a new plan or question, with one decision for each person.
func (r *decisionReader) takeTalk(outcome markers.Event) {
	// Only in format 2 does talk send a plan back, and only the planner's own plans come of it.
	cameOfTalk := outcome.Record.Format >= markers.Format && outcome.Record.Widens == "" && outcome.Record.Trial == ""
	var speakers []markers.Event
	said := map[string]string{}
	for _, event := range r.talk {
		words := r.wordsOf(event)
		if words == "" || event.Written.Pleasantry && r.question == "" {
			continue
		}
		author := event.Comment.Author.Login
		if said[author] == "" {
			speakers = append(speakers, event)
		}
		said[author] = strings.TrimSpace(said[author] + " " + words)
	}
	r.talk = nil
	for _, first := range speakers {
		switch words := said[first.Comment.Author.Login]; {
		case r.question != "":
			r.open = append(r.open, decided{Decision: r.decision(first, words, r.question)})
		case r.planWaits && cameOfTalk:
			r.sendBack(first, words)
		}
	}
}

func (r *decisionReader) sendBack(event markers.Event, reason string) {
	if teachesNothing.MatchString(reason) {
		return
	}
	why := "It was the reason for sending a plan back."
	if goal := r.goal(); goal != "" {
		why = "It was the reason for sending back the plan: " + goal
	}
	r.open = append(r.open, decided{Decision: r.decision(event, reason, why), Lesson: lessons.Key(lessons.Said(decidersText(event)))})
}

func (r *decisionReader) goal() string {
	if r.ticket.IsRestricted(r.plan.Comment.ID) {
		return ""
	}
	return plaintext.OneLine(markers.ParsePlan(r.plan.Text).Goal)
}

// decision is about the folder of the ticket's newest plan.
func (r *decisionReader) decision(event markers.Event, text, why string) lessons.Decision {
	d := lessons.Decision{Text: text, Why: why, By: cmp.Or(event.Record.By, event.Comment.Author.Login), Ticket: r.ticket.ID}
	d.ID = r.idOf(event.Comment.ID)
	if !r.ticket.PlanIsRestricted() {
		d.Paths = lessons.SharedFolder(r.ticket.Files)
	}
	return d
}

// idOf goes by where a decision was made, so that an edit of its comment does not bring back one that a person has deleted.
func (r *decisionReader) idOf(source string) string { return lessons.Key(r.ticket.ID + " " + source) }

// readReview notes the findings that were dismissed by resolving their threads, of which only a verdict's record tells.
func (r *decisionReader) readReview(event markers.Event) {
	for _, finding := range r.findings {
		if slices.Contains(event.Record.Dismissed, finding.ID) {
			r.dismiss(finding, event.Record.Dismisser(finding.ID), "Its thread on the pull request was resolved.")
		}
	}
	switch {
	case r.ticket.IsRestricted(event.Comment.ID):
		r.findings = nil
	case !event.Record.Follows:
		r.findings = event.Findings()
	}
}

func (r *decisionReader) readDismissal(event markers.Event) {
	if r.ticket.IsRestricted(event.Comment.ID) {
		return
	}
	for _, marker := range event.Decisions {
		for text := range strings.SplitSeq(marker.Argument, ", ") {
			number, _ := strconv.Atoi(text) // What is no number names no finding.
			if marker.Kind == markers.Dismiss && number >= 1 && number <= len(r.findings) {
				why := cmp.Or(r.wordsOf(event), "No reason was given.")
				r.dismiss(r.findings[number-1], cmp.Or(event.Record.By, event.Comment.Author.Login), why)
			}
		}
	}
}

func (r *decisionReader) dismiss(finding markers.Finding, by, why string) {
	if r.dismissed[finding.ID] {
		return
	}
	r.dismissed[finding.ID] = true
	d := r.decision(markers.Event{}, "This finding of a review was dismissed: "+lessons.AllSaid(finding.Text), why)
	d.ID, d.By = r.idOf(finding.ID), cmp.Or(by, "an approver")
	if finding.Located {
		d.Paths = []string{finding.Path}
	}
	r.settled = append(r.settled, decided{Decision: d})
}

// failedTrials leaves out one that showed nothing, as when its agent crashed.
func (r *decisionReader) failedTrials() (found []decided) {
	history := r.ticket.History
	for _, trial := range history.FailedTrials() {
		if r.ticket.IsRestricted(trial.Report.Comment) || len(trial.RuledOut) == 0 && trial.Gate == "" {
			continue
		}
		leave := history.Event(trial.Leave.Comment)
		why := "A trial failed."
		if trial.Gate != "" {
			why = "A trial failed at the gate " + trial.Gate + "."
		}
		ruledOut := strings.Join(trial.RuledOut, " ")
		if asked := r.wordsOf(leave); asked != "" {
			why += " It was asked for with: " + asked
			ruledOut = cmp.Or(ruledOut, asked)
		}
		if ruledOut == "" {
			continue
		}
		d := r.decision(leave, "Ruled out: "+lessons.AllSaid(ruledOut), why)
		d.ID = r.idOf(trial.Report.Comment)
		found = append(found, decided{Decision: d})
	}
	return found
}
