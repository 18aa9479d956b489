package guidance

import (
	"context"

	"threadsmith/internal/lessons"
	"threadsmith/stages/project"
)

// DecisionsFile is where a repository keeps what has been settled on its tickets.
const DecisionsFile = Folder + "/decisions.md"

// Decisions returns those that are in force.
func (b *Base) Decisions(ctx context.Context) ([]lessons.Decision, error) {
	if !b.has(DecisionsFile) {
		return nil, nil
	}
	file, err := DecisionsAt(ctx, b.project, b.Tip)
	if err != nil {
		return nil, err
	}
	return file.InForce(), nil
}

// DecisionsAt reads the decisions file of a commit, which need not have one.
func DecisionsAt(ctx context.Context, p *project.Project, commit string) (*lessons.Decisions, error) {
	return parseAt(ctx, p, commit, DecisionsFile, "decisions", lessons.ParseDecisions)
}
