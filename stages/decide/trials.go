package decide

import (
	"threadsmith/markers"
)

// trying is what an approver's leave to try calls for.
func (d decider) trying() Action {
	leave := d.state.Trial.Leave
	if d.policy.agentsWrite() {
		return Action{Step: Experiment, Why: leave.Author + " asked for an experiment"}
	}
	return note("it asks for an experiment, and no agent of threadsmith's writes code here", markers.Report{
		Gist:   "No experiment is run, since this project has `forge: external`, and so only its CI bot writes code.",
		Next:   "nothing; a plan follows that was not tried.",
		Record: markers.Record{Trial: leave.Comment},
	})
}

func trialDropped(state *markers.State) Action {
	return note("the work of its experiment was sent back", markers.Report{
		Gist: "The work of the experiment is dropped, since it was sent back.",
		Next: state.Advice(),
	})
}
