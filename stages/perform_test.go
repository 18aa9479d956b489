package stages

import (
	"slices"
	"testing"

	"threadsmith/config"
	"threadsmith/stages/decide"
	"threadsmith/stages/prompt"
)

// This test says what is still missing when a job has been added to the table of steps.
func TestEveryStepIsWiredUp(t *testing.T) {
	for _, info := range decide.Steps() {
		name := string(info.Step)
		if stageOf[info.Step] == nil {
			t.Errorf("%s needs a row in stageOf, in stages/perform.go", name)
		}
		if info.RunsAgent && !info.OnlyChecks && !prompt.Exists(name) {
			t.Errorf("%s needs its instructions, in stages/prompt/templates/%[1]s.md", name)
		}
		if info.RunsAgent && !info.OnlyChecks && !slices.Contains(config.JobNames(), name) {
			t.Errorf("%s needs to be named in JobNames, in config/jobs.go", name)
		}
	}
	if len(stageOf) != len(decide.Steps()) {
		t.Error("a stage has no row in the table of steps, in stages/decide/steps.go")
	}
}
