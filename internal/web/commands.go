package web

import (
	"fmt"
	"path/filepath"
	"slices"

	"al.essio.dev/pkg/shellescape"

	"threadsmith/config"
	"threadsmith/markers"
	"threadsmith/scanner"
	"threadsmith/stages/decide"
	"threadsmith/stages/ticket"
)

// command is a line to copy into a shell, for what has no page on a tracker or a host.
type command struct{ Purpose, Line string }

// commandsFor lists what the reader can run to move a ticket on.
func (s *site) commandsFor(c card, scanned *scanner.Project) []command {
	program := []string{"threadsmith"}
	if s.options.ConfigFile != "" {
		program = append(program, "--config", s.options.ConfigFile)
	}
	run := func(purpose, verb string, args ...string) command {
		return command{purpose, shellescape.QuoteCommand(slices.Concat(program, []string{verb, "--project", c.Project}, args))}
	}
	if c.On == decide.OnOperator {
		if step := stepByHand(c.Facts, scanned); step.RunsAgent() {
			return []command{run("Start the job", string(step), c.ID)}
		}
		return []command{run("Find the cause", "doctor")}
	}
	if c.On != decide.OnPerson || scanned.Project.Config.Tracker.Kind != config.Local {
		return nil
	}
	post := func(purpose string, words ...string) command {
		return run(purpose, "post", append([]string{c.ID}, words...)...)
	}
	replan := post("Ask for another plan", "reject", "What to change")
	cancel := post("Give the ticket up", "cancel")
	switch {
	case c.Name == markers.PhasePlanned, c.Name == markers.PhaseForged && !c.Pull.IsOpen():
		return []command{post("Approve the plan", "approve", fmt.Sprint("v", c.State.Plan.Version)), replan}
	case c.Name == markers.PhaseAsking:
		return []command{post("Answer, in your own words", "Your answer")}
	case c.Name == markers.PhaseBlocked, c.Name == markers.PhasePaused:
		return []command{post("Go on", "resume"), cancel}
	case c.Name == markers.PhaseForged:
		return []command{replan}
	case c.State.MissingPlaybook != "":
		return []command{post("Look for the playbook again", "resume"), post("Plan without it", "start")}
	}
	return []command{run("See what it needs", "explain", c.ID)}
}

// stepByHand is the job that would start if the project's autonomy were not off.
func stepByHand(f *ticket.Facts, scanned *scanner.Project) decide.Step {
	policy := scanned.Project.Policy()
	if policy.Config.Autonomy != config.AutonomyOff {
		return decide.Wait
	}
	settings := *policy.Config
	settings.Autonomy = config.AutonomyYolo
	policy.Config = &settings
	return decide.Next(f, policy, scanned.Outlook()).Step
}

// mergeCommand merges a pull request of the local host, whose git folder is gitDir.
func mergeCommand(gitDir string, pull *ticket.Pull) command {
	git := func(args ...string) string { return shellescape.QuoteCommand(append([]string{"git"}, args...)) }
	if filepath.Base(gitDir) == ".git" {
		dir := filepath.Dir(gitDir)
		return command{"Merge it", git("-C", dir, "switch", pull.Base) + " && " + git("-C", dir, "merge", "--no-edit", pull.Branch)}
	}
	pullFrom := func(branch string) string { return git("pull", "--no-rebase", "--no-edit", gitDir, branch) }
	steps := []any{git("switch", pull.Base), pullFrom(pull.Base), pullFrom(pull.Branch), git("push", gitDir, pull.Base)}
	return command{"Merge it, in a clone", fmt.Sprintf("%s && %s && %s && %s", steps...)}
}
