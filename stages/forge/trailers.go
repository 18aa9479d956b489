package forge

import (
	"encoding/json"
	"strings"

	"threadsmith/internal/agent"
	"threadsmith/internal/digest"
	"threadsmith/internal/workspace"
	"threadsmith/stages/job"
)

// These trailers are written and read by this package alone. Package job has those that other stages read too.
// All but askedTrailer and paidTrailer are for work that is not proved yet, whose commit is never on a branch.
const (
	// draftTrailer holds a draftState.
	draftTrailer = "Threadsmith-Draft"
	// needsTrailer holds the files that the agent asked for, as JSON.
	needsTrailer = "Threadsmith-Needs"
	// disputesTrailer holds its objections to findings, as JSON.
	disputesTrailer = "Threadsmith-Disputes"
	// notesTrailer holds what the agent of a trial has said for its plan, as JSON.
	notesTrailer = "Threadsmith-Notes"
	// askedTrailer holds the requestKey, so that the work on a comment is not taken for done once that has been edited.
	askedTrailer = "Threadsmith-Asked"
	// paidTrailer marks kept work that a forge published with no agent run, so that whoever adopts it counts none.
	paidTrailer = "Threadsmith-Paid"
)

// draftState says how far unpublished work has come. It is empty in a commit that was ready for its push.
// The finished work of a forge, a repair or a trial has the state that finishedFor gives.
type draftState string

const (
	// unfinished work of any job needs an agent.
	unfinished draftState = "unfinished"
	// ready work on a review comment needs none. The batch's own commits, which have no state, are ready too.
	ready draftState = "ready"
	// stayedRed work on a review comment was answered with no commit, and waits for a follow-up in its thread.
	stayedRed draftState = "red"
)

// finishedFor is the state of work that an agent finished when people had said this much besides the plan.
func finishedFor(wishes []string) draftState { return draftState(digest.Of(wishes...)) }

func draftStateIn(commit workspace.Commit) draftState {
	return draftState(commit.Trailer(draftTrailer))
}

func (s draftState) trailer() workspace.Trailer {
	return workspace.Trailer{Key: draftTrailer, Value: string(s)}
}

// keptWork is what the next try at a forge, a repair or a trial needs, besides the files and the words.
type keptWork struct {
	state draftState
	// repaired is the commit that a repair is for.
	repaired string
	needs    []agent.Need
	disputes []agent.Dispute
	// notes is nil unless the work is a trial's.
	notes *agent.TrialNotes
}

// trailers ignores the errors of encoding, since strings, numbers and flags always have a JSON form.
func (k keptWork) trailers() []workspace.Trailer {
	trailers := []workspace.Trailer{k.state.trailer()}
	if k.repaired != "" {
		trailers = append(trailers, workspace.Trailer{Key: job.RepairTrailer, Value: k.repaired})
	}
	if len(k.needs) > 0 {
		needs, _ := json.Marshal(k.needs)
		trailers = append(trailers, workspace.Trailer{Key: needsTrailer, Value: string(needs)})
	}
	if len(k.disputes) > 0 {
		disputes, _ := json.Marshal(k.disputes)
		trailers = append(trailers, workspace.Trailer{Key: disputesTrailer, Value: string(disputes)})
	}
	if k.notes != nil {
		notes, _ := json.Marshal(k.notes)
		// A trailer would make one space of two, also in a check.
		trailers = append(trailers, workspace.Trailer{Key: notesTrailer, Value: strings.ReplaceAll(string(notes), "  ", ` \u0020`)})
	}
	return trailers
}

// keptWorkIn ignores the errors of decoding, since most commits lack most of these trailers.
func keptWorkIn(commit workspace.Commit) keptWork {
	k := keptWork{state: draftStateIn(commit), repaired: commit.Trailer(job.RepairTrailer)}
	_ = json.Unmarshal([]byte(commit.Trailer(needsTrailer)), &k.needs)
	_ = json.Unmarshal([]byte(commit.Trailer(disputesTrailer)), &k.disputes)
	notes := new(agent.TrialNotes)
	if json.Unmarshal([]byte(commit.Trailer(notesTrailer)), notes) == nil {
		k.notes = notes
	}
	return k
}
