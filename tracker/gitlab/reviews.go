package gitlab

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	sdk "github.com/xanzy/go-gitlab"

	"threadsmith/tracker"
	"threadsmith/tracker/internal/httpapi"
)

const (
	pullNoteFields = noteFields + ` resolvable resolved resolvedBy { id username bot } discussion { id }
		position { newPath newLine oldLine diffRefs { headSha } }`

	pullNotesQuery = `query($project: ID!, $iid: String!, $after: String) { project(fullPath: $project) {
		found: mergeRequest(iid: $iid) { webUrl
			notes(first: 100, after: $after) { nodes { ` + pullNoteFields + ` } ` + nextPage + ` } } } }`
)

// Feedback implements tracker.Reviews.
func (g *GitLab) Feedback(ctx context.Context, id string) (tracker.Feedback, error) {
	r := g.newReader()
	iid := strconv.Itoa(numberOf(id))
	request, err := query[withNotes](ctx, r, pullNotesQuery, httpapi.Variables{"iid": iid})
	if err != nil {
		return tracker.Feedback{}, err
	}
	if request == nil {
		return tracker.Feedback{}, fmt.Errorf("merge request %s of %s: %w", id, g.repo.String(), tracker.ErrNotFound)
	}
	notes, err := r.allNotes(ctx, pullNotesQuery, iid, request.Notes)
	if err != nil {
		return tracker.Feedback{}, err
	}
	return toFeedback(notes, request.WebURL), nil
}

// PostReview implements tracker.Reviews. It avoids draft notes, since publishing
// them would also publish any that the token's owner has not finished.
func (g *GitLab) PostReview(ctx context.Context, id string, review tracker.Review) error {
	versions, err := g.versions(ctx, id)
	if err != nil {
		return err
	}
	var reviewed *sdk.MergeRequestDiffVersion
	if i := slices.IndexFunc(versions, func(v *sdk.MergeRequestDiffVersion) bool { return v.HeadCommitSHA == review.Commit }); i >= 0 {
		reviewed = versions[i]
	}
	for _, remark := range review.Remarks {
		if err := g.postRemark(ctx, id, reviewed, remark); err != nil {
			return err
		}
	}
	return g.Reply(ctx, id, tracker.Discussion{}, review.Body)
}

// postRemark starts a discussion on the remark's line. Where GitLab has no diff for the commit
// yet, or finds no such line in it, the discussion is a general one whose text names the line.
func (g *GitLab) postRemark(ctx context.Context, id string, diff *sdk.MergeRequestDiffVersion, postRemark tracker.Remark) error {
	start := func(body string, position *sdk.PositionOptions) error {
		options := &sdk.CreateMergeRequestDiscussionOptions{Body: new(toGitLab(body)), Position: position}
		return errorOf(g.api.Discussions.CreateMergeRequestDiscussion(g.repo.String(), numberOf(id), options, sdk.WithContext(ctx)))
	}
	if diff != nil {
		position := &sdk.PositionOptions{
			PositionType: new("text"),
			BaseSHA:      &diff.BaseCommitSHA,
			StartSHA:     &diff.StartCommitSHA,
			HeadSHA:      &diff.HeadCommitSHA,
			OldPath:      &postRemark.Path,
			NewPath:      &postRemark.Path,
			NewLine:      &postRemark.Line,
		}
		if err := start(postRemark.Body, position); !httpapi.HasStatus(err, http.StatusBadRequest) {
			return err
		}
	}
	place := strings.NewReplacer("`", "'", "\n", " ", "\r", " ").Replace(postRemark.Path)
	return start(fmt.Sprintf("On `%s:%d`:\n\n%s", place, postRemark.Line, postRemark.Body), nil)
}

// Reply implements tracker.Reviews.
func (g *GitLab) Reply(ctx context.Context, id string, in tracker.Discussion, body string) error {
	text := new(toGitLab(body))
	if in.ID == "" {
		options := &sdk.CreateMergeRequestNoteOptions{Body: text}
		return errorOf(g.api.Notes.CreateMergeRequestNote(g.repo.String(), numberOf(id), options, sdk.WithContext(ctx)))
	}
	options := &sdk.AddMergeRequestDiscussionNoteOptions{Body: text}
	return errorOf(g.api.Discussions.AddMergeRequestDiscussionNote(g.repo.String(), numberOf(id), in.ID, options, sdk.WithContext(ctx)))
}
