package githubtest

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"threadsmith/tracker"
)

func withID(comments []*comment, id int64) *comment {
	if at := slices.IndexFunc(comments, func(c *comment) bool { return c.id == id }); at >= 0 {
		return comments[at]
	}
	return nil
}

// onPulls lists the reviews, and the remarks, of all pull requests.
func (s *Server) onPulls() (reviews, remarks []*comment) {
	for _, i := range where(s.state.issues, func(i *issue) bool { return i.pull != nil }) {
		reviews = append(reviews, i.pull.reviews...)
		for _, t := range i.pull.threads {
			remarks = append(remarks, t.comments...)
		}
	}
	return reviews, remarks
}

func (s *Server) editComment(c call) reply {
	found := withID(s.state.comments, c.number("comment_id"))
	body := input[struct{ Body string }](c).Body
	switch {
	case found == nil:
		return notFound()
	case strings.TrimSpace(body) == "" || tooLong(body):
		return invalid("Body is blank or too long (maximum is 65536 characters)")
	}
	s.edit(c.by, found, body)
	return ok(s.commentJSON(found))
}

func (s *Server) edit(by *account, c *comment, body string) {
	c.body = body
	c.updated = s.now()
	c.edited = s.now()
	s.queueCommentHook(by, c, "edited")
}

func (s *Server) reactToComment(c call) reply { return s.reactTo(c, s.state.comments) }

func (s *Server) reactToRemark(c call) reply {
	_, remarks := s.onPulls()
	return s.reactTo(c, remarks)
}

func (s *Server) reactTo(c call, among []*comment) reply {
	found := withID(among, c.number("comment_id"))
	if found == nil {
		return notFound()
	}
	content := input[struct{ Content string }](c).Content
	status := http.StatusOK
	if s.react(c.by, found, content) {
		status = http.StatusCreated
	}
	shown := object{"id": found.id, "node_id": nodeID("REA", found.id), "user": s.userJSON(c.by), "content": content, "created_at": s.now()}
	return reply{status: status, body: shown}
}

type reaction struct {
	by      *account
	content string
}

// react moves the comment's time, and is no edit. It reports whether the reaction is new.
func (s *Server) react(by *account, to *comment, content string) bool {
	if slices.Contains(to.reactions, reaction{by, content}) {
		return false
	}
	to.reactions = append(to.reactions, reaction{by, content})
	to.updated = s.now()
	return true
}

func (s *Server) addReaction(by *account, input arguments) any {
	reviews, _ := s.onPulls()
	for _, review := range reviews {
		if nodeID("PRR", review.id) == input.text("subjectId") {
			s.react(by, review, strings.ToLower(input.text("content")))
			return object{}
		}
	}
	return unresolved("a Reactable")
}

// Eyes implements trackertest.ReactionCounter.
func (s *Server) Eyes(_ string, on tracker.Comment) (count int) {
	s.do(func() {
		reviews, remarks := s.onPulls()
		for _, c := range slices.Concat(s.state.comments, reviews, remarks) {
			if strings.HasSuffix(on.ID, fmt.Sprint(c.id)) {
				count = len(where(c.reactions, func(r reaction) bool { return r.content == "eyes" }))
			}
		}
	})
	return count
}
