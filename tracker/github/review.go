package github

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	sdk "github.com/google/go-github/v66/github"

	"threadsmith/internal/plaintext"
	"threadsmith/tracker"
	"threadsmith/tracker/internal/httpapi"
)

// PostReview implements tracker.Reviews. GitHub refuses a whole review, and
// posts nothing, for one remark outside the diff. Such remarks then go in the body.
func (g *GitHub) PostReview(ctx context.Context, id string, review tracker.Review) error {
	number, err := numberOf(id)
	if err != nil {
		return err
	}
	err = g.submit(ctx, number, review, nil)
	if refused(err, http.StatusUnprocessableEntity, "pending review") {
		// Someone has begun a review with this account. It is theirs to submit, and until then the account can make no other.
		return g.Post(ctx, id, withRemarks(review.Body, review.Remarks))
	}
	if !httpapi.HasStatus(err, http.StatusUnprocessableEntity) || len(review.Remarks) == 0 {
		return err
	}
	files, err := allPages(func(page sdk.ListOptions) ([]*sdk.CommitFile, *sdk.Response, error) {
		return g.rest.PullRequests.ListFiles(ctx, g.repo.Owner(), g.repo.Base(), number, &page)
	})
	if err != nil {
		return err
	}
	inBody := slices.DeleteFunc(slices.Clone(review.Remarks), func(remark tracker.Remark) bool { return inDiff(files, remark) })
	if len(inBody) > 0 && len(inBody) < len(review.Remarks) {
		// This can still fail, when the branch has moved on from the commit under review.
		if err := g.submit(ctx, number, review, inBody); !httpapi.HasStatus(err, http.StatusUnprocessableEntity) {
			return err
		}
	}
	return g.submit(ctx, number, review, review.Remarks)
}

// submit posts the review. The remarks in inBody go in its body, and the others on their lines.
func (g *GitHub) submit(ctx context.Context, number int, review tracker.Review, inBody []tracker.Remark) error {
	request := &sdk.PullRequestReviewRequest{CommitID: &review.Commit, Event: new("COMMENT"), Body: new(withRemarks(review.Body, inBody))}
	for _, remark := range review.Remarks {
		if !slices.Contains(inBody, remark) {
			request.Comments = append(request.Comments, &sdk.DraftReviewComment{
				Path: &remark.Path,
				Line: &remark.Line,
				Side: new("RIGHT"),
				Body: &remark.Body,
			})
		}
	}
	_, err := checked(g.rest.PullRequests.CreateReview(ctx, g.repo.Owner(), g.repo.Base(), number, request))
	return err
}

// withRemarks adds remarks to a review's body while they fit. It adds only whole ones, since a cut could turn code into a mention.
func withRemarks(body string, inBody []tracker.Remark) string {
	const more = "\n\nRemarks that did not fit: %d."
	for i, remark := range inBody {
		path := plaintext.OneLine(strings.ReplaceAll(remark.Path, "`", "'"))
		longer := fmt.Sprintf("%s\n\n---\n\n`%s:%d`\n\n%s", body, path, remark.Line, remark.Body)
		if note := fmt.Sprintf(more, len(inBody)-i); !fits(longer + note) {
			if fits(body + note) {
				body += note
			}
			break
		}
		body = longer
	}
	return body
}

var hunkHeader = regexp.MustCompile(`(?m)^@@ -\S+ \+(\d+)(?:,(\d+))? @@`)

func inDiff(files []*sdk.CommitFile, remark tracker.Remark) bool {
	for _, file := range files {
		if file.GetFilename() != remark.Path {
			continue
		}
		for _, hunk := range hunkHeader.FindAllStringSubmatch(file.GetPatch(), -1) {
			start, _ := strconv.Atoi(hunk[1])
			length, err := strconv.Atoi(hunk[2])
			if err != nil {
				length = 1 // A diff leaves that count out.
			}
			if start <= remark.Line && remark.Line < start+length {
				return true
			}
		}
	}
	return false
}
