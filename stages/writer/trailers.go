package writer

import (
	"encoding/json"
	"strings"

	"threadsmith/internal/agent"
	"threadsmith/internal/digest"
	"threadsmith/internal/workspace"
	"threadsmith/stages/job"
)

// These trailers are written and read by this package alone. Package job has those that other stages read too.
// They are for work that is not proved yet, whose commit is never on a branch.
const (
	// draftTrailer holds a DraftState.
	draftTrailer = "Threadsmith-Draft"
	// needsTrailer holds the files that the agent asked for, as JSON.
	needsTrailer = "Threadsmith-Needs"
	// disputesTrailer holds its objections to findings, as JSON.
	disputesTrailer = "Threadsmith-Disputes"
	// notesTrailer holds what the agent of a trial has said for its plan, as JSON.
	notesTrailer = "Threadsmith-Notes"
)

// DraftState says how far unpublished work has come. It is empty in a commit that was ready for its push.
// The finished work of a forge, a repair or a trial has the state that finishedFor gives.
type DraftState string

const (
	// Unfinished work of any job needs an agent.
	Unfinished DraftState = "unfinished"
	// Ready work on a review comment needs none. The batch's own commits, which have no state, are ready too.
	Ready DraftState = "ready"
	// StayedRed work on a review comment was answered with no commit, and waits for a follow-up in its thread.
	StayedRed DraftState = "red"
)

// finishedFor is the state of work that an agent finished when people had said this much besides the plan.
func finishedFor(wishes []string) DraftState { return DraftState(digest.Of(wishes...)) }

// DraftStateIn reads the state from a commit's trailer.
func DraftStateIn(commit workspace.Commit) DraftState {
	return DraftState(commit.Trailer(draftTrailer))
}

// Trailer writes the state for DraftStateIn to read.
func (s DraftState) Trailer() workspace.Trailer {
	return workspace.Trailer{Key: draftTrailer, Value: string(s)}
}

// keptWork is what the next try at a forge, a repair or a trial needs, besides the files and the words.
type keptWork struct {
	state DraftState
	// repaired is the commit that a repair is for.
	repaired string
	needs    []agent.Need
	disputes []agent.Dispute
	// notes is nil unless the work is a trial's.
	notes *agent.TrialNotes
}

// trailers ignores the errors of encoding, since strings, numbers and flags always have a JSON form.
func (k keptWork) trailers() []workspace.Trailer {
	trailers := []workspace.Trailer{k.state.Trailer()}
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
	k := keptWork{state: DraftStateIn(commit), repaired: commit.Trailer(job.RepairTrailer)}
	_ = json.Unmarshal([]byte(commit.Trailer(needsTrailer)), &k.needs)
	_ = json.Unmarshal([]byte(commit.Trailer(disputesTrailer)), &k.disputes)
	notes := new(agent.TrialNotes)
	if json.Unmarshal([]byte(commit.Trailer(notesTrailer)), notes) == nil {
		k.notes = notes
	}
	return k
}
