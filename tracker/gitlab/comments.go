package gitlab

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	sdk "github.com/xanzy/go-gitlab"

	"threadsmith/tracker"
	"threadsmith/tracker/internal/httpapi"
)

// Edit implements tracker.Tracker. GitLab notifies only those whom the new text mentions for the first time.
func (g *GitLab) Edit(ctx context.Context, id, comment, body string) error {
	options := &sdk.UpdateIssueNoteOptions{Body: new(toGitLab(body))}
	return errorOf(g.api.Notes.UpdateIssueNote(g.repo.String(), numberOf(id), numberOf(comment), options, sdk.WithContext(ctx)))
}

// React implements tracker.Reactor.
func (g *GitLab) React(ctx context.Context, id, comment string) error {
	return g.react(ctx, "issues", id, comment)
}

// ReactOnPull implements tracker.PullReactor.
func (g *GitLab) ReactOnPull(ctx context.Context, pull, comment string) error {
	err := g.react(ctx, "merge_requests", pull, comment)
	if errors.Is(err, tracker.ErrNotFound) {
		return nil // So GitLab answers for the system note that stands for a request without words.
	}
	return err
}

// react makes its own request, since the library drops the reason for a 404, which is also GitLab's answer to a repeated reaction.
func (g *GitLab) react(ctx context.Context, kind, id, comment string) error {
	if g.editsAreUnclear.Load() {
		return nil
	}
	const form = "%s/api/v4/projects/%s/%s/%d/notes/%d/award_emoji?name=%s"
	address := fmt.Sprintf(form, g.url, sdk.PathEscape(g.repo.String()), kind, numberOf(id), numberOf(comment), tracker.Eyes)
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, address, nil)
	if err != nil {
		return err
	}
	resp, err := g.http.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	reason, err := io.ReadAll(resp.Body)
	if err != nil || resp.StatusCode < http.StatusMultipleChoices || strings.Contains(string(reason), "already been taken") {
		return err
	}
	return httpapi.Explain(resp, errors.New(string(reason)))
}

// Resolve implements tracker.Reviews.
func (g *GitLab) Resolve(ctx context.Context, id string, in tracker.Discussion) error {
	options := &sdk.ResolveMergeRequestDiscussionOptions{Resolved: new(true)}
	return errorOf(g.api.Discussions.ResolveMergeRequestDiscussion(g.repo.String(), numberOf(id), in.ID, options, sdk.WithContext(ctx)))
}
