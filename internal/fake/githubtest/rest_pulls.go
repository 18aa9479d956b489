package githubtest

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"threadsmith/tracker"
)

func onPull(handle func(*Server, call, *issue) reply) operation {
	return func(s *Server, c call) reply {
		if i := s.issueAt(c.number("pull_number")); i != nil && i.pull != nil {
			return handle(s, c, i)
		}
		return notFound()
	}
}

func (s *Server) listPulls(c call) reply {
	// GitHub ignores a head without an owner.
	head := c.query("head")
	filtered := strings.Contains(head, ":")
	pulls := where(s.state.issues, func(i *issue) bool {
		return i.pull != nil && c.wants(i) && (!filtered || head == owner+":"+i.pull.branch)
	})
	return byNumber(c, arranged(c, pulls, "desc"), s.pullJSON)
}

func (s *Server) createPull(c call) reply {
	in := input[struct {
		Title, Body, Head, Base string
		Draft                   bool
	}](c)
	switch {
	case in.Draft && s.quirks.NoDrafts:
		return invalid("Draft pull requests are not supported in this repository.")
	case utf8.RuneCountInString(in.Title) > 256 || tooLong(in.Body):
		return invalid("title or body is too long")
	}
	i, err := s.propose(c.by, tracker.Proposal{Title: in.Title, Body: in.Body, Branch: in.Head, Base: in.Base}, in.Draft)
	if err != nil {
		return invalid(err.Error())
	}
	return created(s.wholePullJSON(i))
}

// getPull starts the trial merge, whose result only the next request sees.
func (s *Server) getPull(_ call, i *issue) reply {
	shown := s.wholePullJSON(i)
	if p := i.pull; p.mergeable == nil && i.isOpen() {
		if branches := s.Repository.Branches(); branches[p.branch] != "" && branches[p.base] != "" {
			p.mergeable = new(!s.Repository.Conflicts(p.branch, p.base))
		}
	}
	return ok(shown)
}

func (s *Server) editPull(c call, i *issue) reply {
	in := input[struct{ Title, Body, State *string }](c)
	if in.Body != nil && tooLong(*in.Body) {
		return invalid("body is too long (maximum is 65536 characters)")
	}
	if in.State != nil && *in.State == "closed" {
		s.close(i)
	}
	if in.Title != nil {
		i.title = *in.Title
	}
	if in.Body != nil {
		i.body = *in.Body
	}
	s.touch(i, "edited")
	return ok(s.wholePullJSON(i))
}

type patch struct{ path, hunks string }

func (s *Server) patches(p *pull, commit string) (patches []patch) {
	span := "refs/heads/" + p.base + "..." + commit
	paths := s.Repository.Git("diff", "--no-renames", "--name-only", "-z", span)
	for path := range strings.FieldsFuncSeq(paths, func(r rune) bool { return r == 0 }) {
		diff := s.Repository.Git("diff", span, "--", ":(literal)"+path)
		found := patch{path: path}
		if _, hunks, isText := strings.Cut(diff, "\n@@"); isText {
			found.hunks = "@@" + hunks
		}
		patches = append(patches, found)
	}
	return patches
}

// shows reports whether a line of the new file is in a hunk.
func (p patch) shows(path string, wanted int) bool {
	number := 0
	for line := range strings.Lines(p.hunks) {
		switch line[0] {
		case '@':
			_, _ = fmt.Sscanf(line[strings.Index(line, "+"):], "+%d", &number) // Git wrote it.
		case ' ', '+':
			number++
			if number-1 == wanted {
				return p.path == path
			}
		}
	}
	return false
}

func (s *Server) listFiles(c call, i *issue) reply {
	return byNumber(c, s.patches(i.pull, i.pull.head), func(p patch) object {
		return s.links(s.Page(), "blob", "contents", "raw").with(object{
			"filename": p.path, "patch": p.hunks, "sha": nil, "status": "modified", "additions": 0, "deletions": 0, "changes": 0,
		})
	})
}

func (s *Server) createReview(c call, i *issue) reply {
	in := input[struct {
		Commit      string `json:"commit_id"`
		Event, Body string
		Comments    []tracker.Remark
	}](c)
	unprocessable := func(why string) reply {
		r := refusal(http.StatusUnprocessableEntity, "Unprocessable Entity")
		r.body.(object)["errors"] = []string{why}
		return r
	}
	switch {
	case in.Event != "COMMENT" && in.Event != "" && c.by == i.author:
		return unprocessable("Can not approve or request changes on your own pull request")
	case slices.ContainsFunc(i.pull.reviews, func(review *comment) bool { return review.author == c.by && review.state == pending }):
		return unprocessable("User can only have one pending review per pull request")
	case tooLong(in.Body):
		return unprocessable("Body is too long (maximum is 65536 characters)")
	case !slices.Contains(strings.Fields(s.Repository.Git("rev-list", i.pull.head)), in.Commit):
		return unprocessable("The commitOID is not part of the pull request")
	}
	patches := s.patches(i.pull, in.Commit)
	for _, remark := range in.Comments {
		if !slices.ContainsFunc(patches, func(p patch) bool { return p.shows(remark.Path, remark.Line) }) {
			return unprocessable("Line could not be resolved")
		}
	}
	states := map[string]string{"": pending, "COMMENT": commented, "APPROVE": approved, "REQUEST_CHANGES": changesRequested}
	review := s.review(c.by, i, states[in.Event], in.Body, in.Comments...)
	review.commit = in.Commit
	return ok(s.reviewJSON(review))
}

func (s *Server) reviewJSON(review *comment) object {
	return s.textJSON("PRR", review.authoredText).with(object{
		"state": review.state, "commit_id": review.commit, "html_url": s.commentPage(review), "pull_request_url": s.pageOf(review.on),
		"_links": hrefs(s.pageOf(review.on), "html", "pull_request"),
	})
}

func (s *Server) getReview(c call, i *issue) reply {
	if review := withID(i.pull.reviews, c.number("review_id")); review != nil {
		return ok(s.reviewJSON(review))
	}
	return notFound()
}
