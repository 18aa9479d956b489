package markers

import "slices"

// An [EXPERIMENT] is a request for a plan that comes with leave to try the work first. The leave ends with the request,
// or with the report of a trial that failed. The request is then an ordinary one.

// TrialState is what a thread says about its newest experiment.
type TrialState struct {
	// Leave is the [EXPERIMENT] that is yet to be tried, if any.
	Leave Origin
	// Work is the commit that the newest plan was written from, while an approval would adopt it.
	Work string
	// Rejected says that the host may still hold the work of a trial which was sent back.
	Rejected bool
}

// IsTrying reports whether an approver's leave to try the work stands.
func (s State) IsTrying() bool { return s.Trial.Leave.Comment != "" }

// experiment takes an [EXPERIMENT]. One that cannot be trusted to give leave still withdraws an approval.
func (f *foldState) experiment(e *entry, m Marker) {
	f.withdraw(e, m)
	switch {
	case !e.Approver:
	case !e.Edited.IsZero() && !f.wasTried(e):
		f.hint(e, m, "its comment was edited, and anyone with write access can do that; ask for it in a new comment")
	default:
		f.requestPlan(e)
		f.Trial.Leave = e.origin()
	}
}

// wasTried reports whether a report has ended the leave that a comment gave, so that an edit can no longer start anything.
func (f *foldState) wasTried(e *entry) bool {
	if f.tried == nil {
		f.tried = map[string]bool{}
		for _, other := range f.entries {
			if other.Record != nil && other.Reports(other.Reading) {
				f.tried[other.Record.Trial] = true
			}
		}
	}
	return f.tried[e.ID]
}

// passOverExperiment keeps the meaning of a comment in format 1, which had no such marker. The note that says so ends that format.
func (f *foldState) passOverExperiment(e *entry) {
	e.Misses = slices.DeleteFunc(e.Misses, func(miss Miss) bool { return miss.Kind == Experiment })
	if Has(e.Decisions, Experiment) {
		e.Decisions = slices.DeleteFunc(e.Decisions, func(m Marker) bool { return m.Kind == Experiment })
		f.hint(e, Marker{Kind: Experiment}, "an earlier release had posted the last report; send it again")
	}
}

// rejectTrial gives up the work of a trial, whether that has ended or not.
func (f *foldState) rejectTrial() {
	if f.IsTrying() || f.Trial.Work != "" {
		f.Trial.Rejected = f.HasKeptWork
	}
	f.Trial.Work = ""
}

// followTrial takes what a report means for the trial and its work.
func (f *foldState) followTrial(e *entry, record Record) {
	if record.Trial != "" && record.Trial == f.Trial.Leave.Comment {
		f.Trial.Leave = Origin{}
	}
	f.Trial.Rejected = f.Trial.Rejected && f.HasKeptWork && record.Kept == ""
	isPlan := e.Report.Kind.IsPlan()
	switch {
	case isPlan && record.Trial != "":
		f.Trial.Work = record.Kept
	case isPlan, e.Report.Kind == Forged, record.Discarded:
		f.Trial.Work = ""
	}
}
