package markers

import "threadsmith/internal/plaintext"

// What a trial has shown is kept only in its report. This file writes those lists and reads them back.

const (
	learnedTitle  = "What the trial showed"
	ruledOutTitle = "Ruled out"
)

// LearnedPassage lists, for the plan that a trial ends in, what was learned from it.
func LearnedPassage(learned []string) Passage {
	return Passage{Title: learnedTitle, Text: plaintext.Bullets(learned), Open: true}
}

// RuledOutPassage lists, for the report of a failed trial, what does not work.
func RuledOutPassage(ruledOut []string) Passage {
	return Passage{Title: ruledOutTitle, Text: plaintext.Bullets(ruledOut), Open: true}
}

// Learned returns what the plan of a trial lists as learned, each as Markdown.
func (e Event) Learned() []string {
	if e.Record.Trial == "" {
		return nil
	}
	return e.listUnder(learnedTitle)
}

// EndsFailedTrial reports whether the comment is the report of an experiment that came to no plan.
func (e Event) EndsFailedTrial() bool { return e.Report.Kind == Failed && e.Record.Trial != "" }

// FailedTrial is an experiment that came to no plan.
type FailedTrial struct {
	// Report is the [FAILED] that tells of it.
	Report Origin
	// Leave is the [EXPERIMENT], and Asked its text. If that comment was deleted, only its id is known.
	Leave Origin
	Asked string
	// Gate names the gate that stayed red, if that is why it failed.
	Gate string
	// RuledOut is what does not work, each as Markdown.
	RuledOut []string
}

// FailedTrials lists those of the whole thread, oldest first. It does not ask who may read their comments.
func (h History) FailedTrials() []FailedTrial {
	var trials []FailedTrial
	for _, event := range h.Events {
		if !event.EndsFailedTrial() {
			continue
		}
		leave := h.Event(event.Record.Trial)
		trials = append(trials, FailedTrial{
			Report:   Origin{Comment: event.Comment.ID, Author: event.Comment.Author.Login, At: event.Comment.Created},
			Leave:    Origin{Comment: event.Record.Trial, Author: leave.Comment.Author.Login, At: leave.Comment.Created},
			Asked:    leave.Text,
			Gate:     event.Record.Gate,
			RuledOut: event.listUnder(ruledOutTitle),
		})
	}
	return trials
}
