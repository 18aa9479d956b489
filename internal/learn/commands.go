package learn

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"

	"threadsmith/config"
	"threadsmith/internal/lessons"
	"threadsmith/internal/lists"
	"threadsmith/internal/setup/recipe"
	"threadsmith/stages/gates"
	"threadsmith/stages/toolkit"
)

// maxCommands bounds those that one survey runs, besides setup.
const maxCommands = 12

// Tried is a command that a survey has come across.
type Tried struct {
	Command string `json:"command"`
	// Passed says that it has been run, and that it passed. Otherwise Why says what became of it.
	Passed bool   `json:"passed"`
	Why    string `json:"why,omitempty"`
}

// commandList is how a repository is prepared and checked.
type commandList struct {
	setup  string
	checks []string
	// omitted are those of its CI that cannot run here.
	omitted []Tried
}

// findCommands takes the config's commands, and those of the base's CI and build files. An agent's are never run:
// no person has approved them, and what runs on the base may fill the cache that every ticket trusts.
func (l *learner) findCommands() (found commandList, err error) {
	root, err := os.OpenRoot(l.checkout.Files.Sandbox(false).Dir)
	if err != nil {
		return found, err
	}
	defer root.Close()
	read := recipe.Find(recipe.Repository{Files: root.FS(), DefaultBranch: l.checkout.DefaultBranch, Installed: func(program string) bool {
		_, err := exec.LookPath(program)
		return err == nil
	}})
	found.setup = strings.TrimSpace(l.project.Config.Setup)
	if found.setup == "" {
		found.setup = strings.Join(recipe.Runs(read.Setup), " && ")
	}
	configured := lists.Map(l.project.Config.Gates, func(gate config.Gate) string { return gate.Run })
	for _, command := range slices.Concat(configured, recipe.Runs(read.Gates)) {
		command = strings.TrimSpace(command)
		if !slices.Contains(found.checks, command) {
			found.checks = append(found.checks, command)
		}
	}
	for _, omission := range read.Omissions {
		found.omitted = append(found.omitted, Tried{Command: omission.Run, Why: "not run, because " + omission.Why})
	}
	return found, nil
}

func commandFact(command string) lessons.Fact {
	return lessons.Fact{Topic: lessons.Commands, Text: command}
}

// tryCommands runs those that the guide lacks, as a forge would run them. It has a checkout of its own, since that needs the services.
func (s *surveyor) tryCommands(ctx context.Context, found commandList, log io.Writer) (tried []Tried, err error) {
	p := s.learner.project
	isNew := func(command string) bool { return command != "" && s.isNew(commandFact(command)) }
	checks := lists.Keep(found.checks, isNew)
	if len(checks) == 0 && !isNew(found.setup) {
		return nil, nil
	}
	checkout, err := toolkit.Prepare(ctx, p, toolkit.Wanted{})
	if err != nil {
		return nil, err
	}
	defer checkout.Close()
	if err := checkout.Files.Session.TakeTurn(ctx); err != nil {
		return nil, err
	}
	runner := checkout.Runner(p, log)
	if runner.Setup == "" {
		runner.Setup, runner.SetupInputs = found.setup, nil
	}
	check, err := runner.Prepare(ctx, checkout.Start)
	setup := s.outcome(found.setup, check, err)
	if isNew(found.setup) || !setup.Passed && found.setup != "" {
		tried = append(tried, setup)
	}
	for i, command := range checks {
		switch {
		case !setup.Passed:
			tried = append(tried, Tried{Command: command, Why: "not run, because setup failed"})
		case i >= maxCommands:
			tried = append(tried, Tried{Command: command, Why: "not run, because it is left for the next survey"})
		default:
			check, err := runner.Run(ctx, gates.Check{Name: command, Command: command})
			tried = append(tried, s.outcome(command, check, err))
		}
	}
	return tried, context.Cause(ctx)
}

// outcome takes any error for the command's own, so that what agents have found is not lost to it.
func (s *surveyor) outcome(command string, check gates.Check, err error) Tried {
	switch {
	case errors.Is(err, gates.ErrTimeout):
		return Tried{Command: command, Why: "it did not end within limits.job_timeout"}
	case err != nil:
		s.learner.project.Log.Warn("a command could not be run", "error", err)
		return Tried{Command: command, Why: "it could not be run"}
	case check.Result != gates.Passed:
		return Tried{Command: command, Why: "it failed"}
	}
	return Tried{Command: command, Passed: true}
}
