package job

import (
	"slices"
	"strings"

	"threadsmith/internal/agent"
	"threadsmith/internal/lessons"
	"threadsmith/stages/decide"
	"threadsmith/stages/prompt"
)

// NewPrompt starts an agent's prompt with what the repository tells it, and the lessons and merges that bear on the ticket.
func (j *Job) NewPrompt(kind agent.Job) prompt.Prompt {
	return j.Tools.NewPrompt(kind, j.need()).With(j.merges...).With(j.uses...)
}

// Paths are those that the ticket is known to concern.
func (j *Job) Paths() []string { return j.need().Paths }

// Lessons are those in the job's prompts.
func (j *Job) Lessons() []lessons.Lesson { return j.Tools.Lessons(j.need()) }

// need goes by the step and the paths. A planner has yet to find its paths, so it is told of the others too.
func (j *Job) need() lessons.Need {
	t := j.Ticket
	need := lessons.Need{Paths: slices.Clone(t.Files), Roaming: len(t.Files) == 0}
	switch step := j.Action.Step.Info(); {
	case step.ReadsDiscussion, step.Step == decide.Experiment:
		need.Paths = append(need.Paths, pathsIn(t.Title+" "+t.Source.Description)...)
		need.Roaming = true
	case step.WritesCode:
		need.Kind = lessons.Tactical
	}
	if j.Action.Step == decide.Address {
		for _, request := range t.Said.Requests {
			if request.Discussion.Path != "" {
				need.Paths = append(need.Paths, request.Discussion.Path)
			}
		}
	}
	return need
}

// pathsIn returns the first words of a text that look like paths.
func pathsIn(text string) (found []string) {
	const most = 50
	for word := range strings.FieldsSeq(text) {
		word = strings.Trim(word, "`'\"()*,.:;!?")
		if strings.ContainsAny(word, "/.") && len(word) < 200 && len(found) < most {
			found = append(found, word)
		}
	}
	return found
}
