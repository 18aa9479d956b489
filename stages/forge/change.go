package forge

import (
	"slices"

	"threadsmith/internal/agent"
	"threadsmith/internal/plaintext"
	"threadsmith/stages/gates"
)

// change is what has become of a task so far.
type change struct {
	// from is the tree or commit that the task began with.
	from string
	// tree is the work, which is within bounds but for the files in beyond. It is empty when nothing changed.
	tree string
	// words tell of the whole change, and said is the last answer of all.
	words words
	said  agent.ForgeAnswer
	// title is one that an agent has proposed for the pull request.
	title   string
	lessons []string
	// disputes are the findings that its agents have objected to.
	disputes []agent.Dispute
	// results are set once the work is proved.
	results gates.Results
	// needs are the files that agents have asked for, and beyond those that only a wider plan would allow.
	needs  []agent.Need
	beyond []string
	// waits says that the work cannot be finished until there is such a plan.
	waits bool
	// leftOut holds the files beyond the bounds that were dropped, since the gates write them.
	leftOut []string
	// ignored holds the files that were made for the work, and that an ignore rule keeps out of it.
	ignored []string
	// sentBack is what an agent was last given together with the log of what fails on it.
	sentBack version
	// warned says that the agent has had its one chance to undo what is out of bounds.
	warned bool
	// refused says that the error which came with it is the bridge's refusal of the work.
	refused bool
}

// maxLessons bounds what one change reports.
const maxLessons = 10

func (c *change) learn(lessons ...string) {
	for _, lesson := range lessons {
		lesson = plaintext.Clip(plaintext.OneLine(lesson), 500)
		if lesson != "" && !slices.Contains(c.lessons, lesson) && len(c.lessons) < maxLessons {
			c.lessons = append(c.lessons, lesson)
		}
	}
}
