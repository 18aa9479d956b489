package scanner

import (
	"testing"
	"time"
)

func TestJobsThatWaitLongAreToldOnceAndOneAtATime(t *testing.T) {
	project := &Project{Queue: newQueue()}
	jobs := map[*Project][]Candidate{project: {{Facts: toPlan("1")}, {Facts: toPlan("2")}}}
	var waiting waitingJobs
	for _, step := range []struct {
		seconds time.Duration
		want    string
	}{{0, ""}, {14, ""}, {15, "1"}, {16, ""}, {20, "2"}, {60, ""}} {
		got := ""
		if task := waiting.next(jobs, noon.Add(step.seconds*time.Second)); task != nil {
			got = task.Facts.ID
		}
		if got != step.want {
			t.Errorf("after %d s, it tells %q", step.seconds, got)
		}
	}
	if waiting.lookAgain() != nil {
		t.Error("it looks again with nobody left to tell")
	}
}
