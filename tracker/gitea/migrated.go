package gitea

import (
	"context"
	"strings"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"threadsmith/tracker"
)

// migrationTime is when a repository came from another server, or zero if it did not.
func migrationTime(repo *sdk.Repository) *time.Time {
	if repo.OriginalURL == "" || strings.HasPrefix(repo.OriginalURL, strings.TrimSuffix(repo.HTMLURL, repo.FullName)) {
		return &time.Time{}
	}
	return &repo.Created
}

// clearMigratedAuthors makes the author unknown for comments that were written on another server.
// The API credits them to whoever migrated them, and so a stranger's marker would count as that person's.
func (g *Gitea) clearMigratedAuthors(ctx context.Context, comments []tracker.Comment) error {
	if len(comments) > 0 && g.migratedAt.Load() == nil {
		if _, err := g.checkRepo(ctx); err != nil {
			return err
		}
	}
	for i := range comments {
		if comments[i].Created.Before(*g.migratedAt.Load()) {
			comments[i].Author = unknownAccount()
		}
	}
	return nil
}

// toTicketWithAuthor is toTicket, but makes the author unknown if the ticket itself was migrated.
func (g *Gitea) toTicketWithAuthor(ctx context.Context, issue *sdk.Issue, comments []tracker.Comment) (tracker.Ticket, error) {
	ticket := toTicket(issue, comments)
	description := []tracker.Comment{{Author: ticket.Author, Created: issue.Created}}
	if err := g.clearMigratedAuthors(ctx, description); err != nil {
		return tracker.Ticket{}, err
	}
	ticket.Author = description[0].Author
	return ticket, nil
}
