package stages

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"threadsmith/markers"
	"threadsmith/stages/project"
	"threadsmith/stages/pulltext"
	"threadsmith/stages/read"
	"threadsmith/stages/ticket"
	"threadsmith/tracker"
)

// PostMessage posts a marker through a tracker, which may be logged in as someone other than the bridge.
// It refuses one that would not count, and returns the state that follows.
func PostMessage(ctx context.Context, p *project.Project, through tracker.Tracker, id string, m markers.Message) (markers.State, error) {
	reader, err := read.New(ctx, p)
	if err != nil {
		return markers.State{}, err
	}
	t, err := reader.Thread(ctx, id)
	if err != nil {
		return markers.State{}, err
	}
	comment := markers.Comment{Comment: tracker.Comment{ID: "new", Created: time.Now()}}
	comment.Author, err = through.Self(ctx)
	if err != nil {
		return t.State, err
	}
	comment.Role, err = reader.Role(ctx, comment.Author)
	if err != nil {
		return t.State, err
	}
	if m.Marker.Kind == markers.Forged {
		named := strings.Fields(m.Text)[0]
		pull, err := findOrOpenPull(ctx, p, t, reader.Identity.Repo, named)
		if err != nil {
			return t.State, fmt.Errorf("nothing was posted: %s: %w", named, err)
		}
		m.Text = pull.URL + strings.TrimPrefix(m.Text, named)
	}
	m.Text = p.Secrets.Redact(m.Text)
	comment.Body, err = m.Render(through.Traits())
	if err != nil {
		return t.State, err
	}
	t.Thread.Comments = append(t.Thread.Comments, comment)
	after, err := markers.Fold(t.Thread)
	if err != nil {
		return t.State, err
	}
	if ignored := after.Event(comment.ID).Ignored; len(ignored) > 0 {
		return t.State, fmt.Errorf("nothing was posted: %s from %s would not count, as %s", ignored[0].Marker, comment.Author.Login,
			ignored[0].Why)
	}
	return after.State, through.Post(ctx, id, comment.Body)
}

// findOrOpenPull takes a pull request's URL, or its branch.
func findOrOpenPull(ctx context.Context, p *project.Project, t *ticket.Whole, repo tracker.Repo, named string) (tracker.Pull, error) {
	if id, _, isPull := markers.PullIn(named, repo.URL); isPull {
		return p.Host.Pull(ctx, id)
	}
	if strings.Contains(named, "://") {
		return tracker.Pull{}, fmt.Errorf("it is not a pull request of %s", repo.URL)
	}
	pull, err := p.Host.FindPull(ctx, named)
	if !errors.Is(err, tracker.ErrNotFound) {
		return pull, err
	}
	title, err := pulltext.PullTitle(ctx, p, t)
	if err != nil {
		return pull, err
	}
	return p.Host.OpenPull(ctx, tracker.Proposal{
		Title: title, Body: string(pulltext.TicketLink(p, t)), Branch: named, Base: t.ApprovedBase(),
	})
}
