package writer

import (
	"slices"

	"threadsmith/internal/agent"
	"threadsmith/internal/plaintext"
	"threadsmith/stages/gates"
)

// Change is what has become of a task so far.
type Change struct {
	// From is the tree or commit that the task began with.
	From string
	// Tree is the work, which is within bounds but for the files in Beyond. It is empty when nothing changed.
	Tree string
	// Words tell of the whole change, and Said is the last answer of all.
	Words Words
	Said  agent.ForgeAnswer
	// Title is one that an agent has proposed for the pull request.
	Title   string
	Lessons []string
	// Disputes are the findings that its agents have objected to.
	Disputes []agent.Dispute
	// Results are set once the work is proved.
	Results gates.Results
	// needs are the files that agents have asked for, and Beyond those that only a wider plan would allow.
	needs  []agent.Need
	Beyond []string
	// Waits says that the work cannot be finished until there is such a plan.
	Waits bool
	// leftOut holds the files beyond the bounds that were dropped, since the gates write them.
	leftOut []string
	// Ignored holds the files that were made for the work, and that an ignore rule keeps out of it.
	Ignored []string
	// sentBack is what an agent was last given together with the log of what fails on it.
	sentBack version
	// Warned says that the agent has had its one chance to undo what is out of bounds.
	Warned bool
	// Refused says that the error which came with it is the bridge's refusal of the work.
	Refused bool
}

// maxLessons bounds what one change reports.
const maxLessons = 10

func (c *Change) learn(lessons ...string) {
	for _, lesson := range lessons {
		lesson = plaintext.Clip(plaintext.OneLine(lesson), 500)
		if lesson != "" && !slices.Contains(c.Lessons, lesson) && len(c.Lessons) < maxLessons {
			c.Lessons = append(c.Lessons, lesson)
		}
	}
}
