package githubtest

import (
	"fmt"
	"html"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"threadsmith/tracker/trackertest"
)

// Attach implements trackertest.Uploader.
func (s *Server) Attach(who trackertest.Person, id, name string, content []byte) string {
	var number int
	s.do(func() {
		s.state.files = append(s.state.files, content)
		number = len(s.state.files)
	})
	return s.Comment(who, id, fmt.Sprintf("[%s](%s/user-attachments/files/%d/%[1]s)", name, s.URL, number))
}

// AttachOnPull implements trackertest.PullUploader.
func (s *Server) AttachOnPull(who trackertest.Person, id, name string, content []byte) {
	s.Attach(who, id, name, content)
}

// redirectToFile sends someone who may see the private repository to the store.
func (s *Server) redirectToFile(w http.ResponseWriter, req *http.Request) {
	var who *account
	s.do(func() { who = s.logins.authenticate(req) })
	if who == nil {
		http.NotFound(w, req)
		return
	}
	http.Redirect(w, req, s.storage.URL+"/file?number="+req.PathValue("number"), http.StatusFound)
}

func (s *Server) serveFile(w http.ResponseWriter, req *http.Request) {
	number, _ := strconv.Atoi(req.URL.Query().Get("number"))
	s.do(func() { _, _ = w.Write(s.state.files[number-1]) })
}

var markdownLink = regexp.MustCompile(`\]\(([^)]+)\)`)

// getComment renders nothing of a comment but its links.
func (s *Server) getComment(c call) reply {
	found := withID(s.state.comments, c.number("comment_id"))
	if found == nil {
		return notFound()
	}
	var links []string
	for _, match := range markdownLink.FindAllStringSubmatch(found.body, -1) {
		links = append(links, `<a target="_blank" href="`+html.EscapeString(match[1])+`">a link</a>`)
	}
	return ok(s.commentJSON(found).with(object{"body_html": strings.Join(links, " ")}))
}

// Block implements trackertest.Blocker.
func (s *Server) Block(id, blocker string) {
	s.t.Helper()
	number, _ := strconv.ParseInt(blocker, 10, 64)
	s.on(id, func(i *issue) { i.blockers = append(i.blockers, s.issueAt(number)) })
}

func (s *Server) listBlockers(c call, i *issue) reply { return byNumber(c, i.blockers, s.issueJSON) }

func (s *Server) getParent(call, *issue) reply {
	return refusal(http.StatusNotFound, "No parent issue found")
}

// timeline lists one kind of event: deleted comments, new titles, or mentions by pull requests.
func (s *Server) timeline(i *issue) resolver {
	return func(given arguments) any {
		events := func(kind string, times []time.Time) any {
			return connection(times, func(at time.Time) object { return object{"__typename": kind, "createdAt": at} })(given)
		}
		switch fmt.Sprint(given["itemTypes"]) {
		case "[COMMENT_DELETED_EVENT]":
			return events("CommentDeletedEvent", i.deletions)
		case "[RENAMED_TITLE_EVENT]":
			return events("RenamedTitleEvent", i.renames)
		}
		mention := fmt.Sprint("#", i.number)
		return connection(s.state.issues, func(from *issue) object {
			if from.pull == nil || !strings.Contains(from.body, mention) {
				return nil
			}
			return object{
				"__typename": "CrossReferencedEvent", "isCrossRepository": false,
				"willCloseTarget": strings.HasSuffix(closingReference.FindString(from.body), mention),
				"source":          object{"__typename": "PullRequest", "number": from.number, "state": strings.ToUpper(from.stateName())},
			}
		})(given)
	}
}

func (s *Server) requestReviewers(c call, i *issue) reply {
	for _, login := range input[struct{ Reviewers []string }](c).Reviewers {
		if login == i.author.login {
			return invalid("Review cannot be requested from pull request author.")
		}
		i.pull.reviewers = append(i.pull.reviewers, login)
	}
	return created(s.pullJSON(i))
}

// Reviewers implements trackertest.ReviewerLister.
func (s *Server) Reviewers(id string) (logins []string) {
	s.t.Helper()
	s.on(id, func(i *issue) { logins = slices.Compact(slices.Clone(i.pull.reviewers)) })
	return logins
}
