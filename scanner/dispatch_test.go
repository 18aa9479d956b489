package scanner

import (
	"strings"
	"testing"
)

// refusing is a pool that has no room for one project, as a fleet has none on a task queue with an offer.
type refusing struct {
	pool
	refused *Project
}

func (r refusing) Admits(project *Project, underWay []*Task) bool {
	return project != r.refused && r.pool.Admits(project, underWay)
}

// A ticket's name starts with the letter of its project, and ends with ! if it is urgent.
func TestProjectsShareSlotsFairly(t *testing.T) {
	for name, c := range map[string]struct {
		slots int
		// finished and running were started earlier, in that order.
		finished, running, waiting string
		refused                    byte
		want                       string
	}{
		"in turns":                      {slots: 5, waiting: "a1 a2 a3 b1 b2 c1", want: "a1 b1 c1 a2 b2"},
		"one project may have them all": {slots: 3, waiting: "b1 b2 b3 b4", want: "b1 b2 b3"},
		"the fewest slots first":        {slots: 6, running: "a1 a2 b1", waiting: "a3 b2 b3", want: "b2 a3 b3"},
		"then the longest wait":         {slots: 1, finished: "a1 c1 b1 a2", waiting: "a3 b2 c2", want: "c2"},
		"urgent before fair":            {slots: 4, running: "b1", waiting: "a1 b2! b3! b4", want: "b2! b3! a1"},
		"fair among the urgent":         {slots: 3, waiting: "a1! a2! b1! c1", want: "a1! b1! a2!"},
		"urgent evicts nothing":         {slots: 1, running: "a1", waiting: "b1!"},
		"a refusal holds up no other":   {slots: 2, refused: 'a', waiting: "a1! b1", want: "b1"},
	} {
		projects := []*Project{{}, {}, {}}
		byLetter := map[byte]*Project{'a': projects[0], 'b': projects[1], 'c': projects[2]}
		l := newLane(refusing{pool: pool{slots: c.slots}, refused: byLetter[c.refused]})
		for _, id := range strings.Fields(c.finished) {
			task := &Task{Project: byLetter[id[0]]}
			l.add(task)
			l.remove(task)
		}
		for _, id := range strings.Fields(c.running) {
			l.add(&Task{Project: byLetter[id[0]]})
		}
		waiting := map[*Project][]Candidate{}
		for _, id := range strings.Fields(c.waiting) {
			f := toPlan(id)
			f.State.Urgent = strings.HasSuffix(id, "!")
			waiting[byLetter[id[0]]] = append(waiting[byLetter[id[0]]], Candidate{Facts: f})
		}

		var started []Candidate
		for project := l.pick(projects, waiting); project != nil; project = l.pick(projects, waiting) {
			started = append(started, waiting[project][0])
			waiting[project] = waiting[project][1:]
			l.add(&Task{Project: project})
		}
		if got := ids(started); got != c.want {
			t.Errorf("%s: started %q, want %q", name, got, c.want)
		}
	}
}
