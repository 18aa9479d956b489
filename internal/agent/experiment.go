package agent

import "threadsmith/markers"

// ExperimentAnswer ends a trial. It is a forge's answer, and may add what the plan is to say.
type ExperimentAnswer struct {
	ForgeAnswer
	TrialNotes
}

// TrialNotes are an agent's word on a trial. The bridge finds the files and runs the checks itself.
type TrialNotes struct {
	markers.Plan
	Learned  []string `json:"learned,omitempty" jsonschema:"what trying it showed that reading the code would not have, one line each"`
	RuledOut []string `json:"ruled_out,omitempty" jsonschema:"each approach that you tried and that does not work, with the reason"`
}

// Validate implements Answer.
func (a ExperimentAnswer) Validate() error {
	// Plan.Validate demands a goal, but a trial may leave it out, since the bridge has one to fall back on.
	// So this copy of the answer gets a stand-in.
	a.Goal = "optional"
	if err := a.Plan.Validate(); err != nil || len(a.RuledOut) > 0 && len(a.Needs) == 0 {
		return err
	}
	return a.ForgeAnswer.Validate()
}
