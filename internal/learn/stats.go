package learn

import (
	"context"

	"threadsmith/internal/lists"
	"threadsmith/internal/stats"
	"threadsmith/stages/project"
)

// Stats sums up the project's tickets. unread says why some are left out, by id.
func Stats(ctx context.Context, p *project.Project) (summary stats.Summary, unread map[string]string, err error) {
	a, _, err := readArchive(ctx, p)
	if err != nil {
		return summary, nil, err
	}
	a.save(p)
	return stats.Sum(lists.Map(a.ids(), func(id string) stats.Ticket { return a.Tickets[id].Stats })), a.Unread, nil
}
