// Package decide picks the next action for a ticket. It does no I/O and reads no clock, so scans, dry runs,
// `explain` and the board all show the same action for the same facts.
//
// Next, in next.go, is the way in. It takes the ticket's facts, the operator's Policy and an Outlook over the project's
// other tickets (outlook.go), and returns an Action (action.go). steps.go describes each kind of step once.
//
//   - pull.go has the rules for an open pull request, and requests.go those for the comments on it.
//   - trials.go has the rules for experiments, and limits.go those that hold a job back.
//   - notices.go has the reports that need no work.
//   - carry.go brings decisions from a pull request to its ticket, and from a ticket to its parts.
//   - merges.go finds what other tickets have merged into a ticket's files.
//   - interrupt.go says when a running job must stop.
//   - labels.go says which labels show a state, and status.go what the status comment says.
package decide

import (
	"threadsmith/config"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/ticket"
)

// Party is who or what a ticket waits on.
type Party string

// The parties.
const (
	OnPerson   Party = "person"
	OnOperator Party = "operator"
	OnBot      Party = "bot"
	OnCI       Party = "ci"
	OnTicket   Party = "ticket"
	OnTime     Party = "time"
)

// Action is what comes next for a ticket, and why.
type Action struct {
	Step Step   `json:"action"`
	Why  string `json:"why"`
	// On is set for Wait.
	On Party `json:"waiting_on,omitempty"`
	// Report is what a step that needs no work posts.
	Report markers.Report `json:"-"`
	// OnPull goes with that report.
	OnPull OnPull `json:"-"`
	// Hold is what the status comment says of a wait, if anything.
	Hold Hold `json:"-"`
	// StatusIsStale is set when nothing is due but to renew the status comment.
	StatusIsStale bool `json:"-"`
}

// OnPull is what is done on a ticket's open pull request along with a note.
type OnPull struct {
	// Say is posted there, and the comment Heard gets a reaction.
	Say   markdown.Text
	Heard string
}

// Due reports whether the bridge has something to do.
func (a Action) Due() bool { return a.Step != Rest && a.Step != Wait }

func rest(why string) Action           { return Action{Step: Rest, Why: why} }
func wait(on Party, why string) Action { return Action{Step: Wait, Why: why, On: on} }

// Policy is what the operator has settled.
type Policy struct {
	Config *config.Project
	// Siblings are the projects that share the tracker, this one included, in the config's order.
	Siblings []config.Project
	// Only is the job that a person asked for by command, if any.
	Only Step
}

// Owns reports whether this is the project that looks after a ticket.
// A ticket that no single project takes falls to the first, so that it gets exactly one note.
func (p Policy) Owns(f *ticket.Facts) bool {
	if len(f.Routes) == 1 {
		return f.Routes[0] == p.Config.Name
	}
	return p.Siblings[0].Name == p.Config.Name
}

// Wants is false for any job but the one that was asked for by command.
func (p Policy) Wants(step Step) bool { return p.Only == "" || p.Only == step }

func (p Policy) byHand() bool { return p.Only != "" }

// agentsWrite reports whether the bridge's own agents change code, which a CI bot may do instead.
func (p Policy) agentsWrite() bool {
	return p.Config.Forge != config.ForgeExternal || p.Only.Info().WritesCode
}
