package tracker

import "strings"

// StateLabelPrefix starts the name of each label that shows a ticket's state.
const StateLabelPrefix = "threadsmith:"

// LabelStyle is how a label looks that an adapter creates.
type LabelStyle struct {
	// Color is of the form #5319e7.
	Color string
	// Description fits GitHub's limit of 100 characters.
	Description string
}

// The labels of the states in which a person must act are yellow, orange or red, and those in which the bridge works are blue.
var stateStyles = map[string]LabelStyle{
	"idle":      {"#ededed", "threadsmith has not started on this ticket"},
	"planning":  {"#c5def5", "threadsmith is writing a plan"},
	"asking":    {"#ff9f1c", "threadsmith asked a question, and waits for the answer"},
	"planned":   {"#fbca04", "The plan waits for approval"},
	"approved":  {"#1d76db", "The plan is approved, and threadsmith is carrying it out"},
	"forged":    {"#2da44e", "A pull request is open"},
	"split":     {"#006b75", "The work goes on in smaller tickets"},
	"blocked":   {"#d73a4a", "threadsmith cannot go on without a person; its last comment says why"},
	"paused":    {"#d4c5f9", "Paused until an approver resumes it"},
	"rejected":  {"#e99695", "The plan was rejected"},
	"cancelled": {"#6e7781", "Cancelled; threadsmith does nothing more here"},
	"done":      {"#0e5a2b", "The work is merged"},
}

// EnrolStyle is the style of the enrol label, whatever name the config gives it.
func EnrolStyle(string) LabelStyle {
	return LabelStyle{"#5319e7", "Hands the ticket to threadsmith, which plans it and waits for approval"}
}

// StyleOf returns the style that a label's name calls for. One that is not the bridge's own is plain.
func StyleOf(label string) LabelStyle {
	state, showsState := strings.CutPrefix(strings.ToLower(label), StateLabelPrefix)
	if style, known := stateStyles[state]; showsState && known {
		return style
	}
	if strings.EqualFold(label, "threadsmith") {
		return EnrolStyle(label)
	}
	return LabelStyle{Color: "#d0d7de"}
}
