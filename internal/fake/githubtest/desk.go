package githubtest

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"threadsmith/tracker"
	"threadsmith/tracker/trackertest"
)

// on acts on an issue or pull request, and fails the test if there is none.
func (s *Server) on(id string, action func(*issue)) {
	s.t.Helper()
	number, _ := strconv.ParseInt(id, 10, 64)
	var found *issue
	s.do(func() {
		found = s.issueAt(number)
		if found != nil {
			action(found)
		}
	})
	if found == nil {
		s.t.Fatalf("there is no #%s", id)
	}
}

func (s *Server) onComment(id, commentID string, action func(*comment)) {
	s.t.Helper()
	at := -1
	s.on(id, func(i *issue) {
		at = slices.IndexFunc(i.comments, func(c *comment) bool { return fmt.Sprint(c.id) == commentID })
		if at >= 0 {
			action(i.comments[at])
		}
	})
	if at < 0 {
		s.t.Fatalf("#%s has no comment %s", id, commentID)
	}
}

// Open implements trackertest.Desk.
func (s *Server) Open(who trackertest.Person, draft tracker.Draft) (id string) {
	s.do(func() {
		i := s.openIssue(s.logins.people[who], draft, nil)
		s.label(i, draft.Labels) // As an issue template does for those who may not label.
		id = strconv.Itoa(i.number)
	})
	return id
}

// Comment implements trackertest.Desk.
func (s *Server) Comment(who trackertest.Person, id, body string) (commentID string) {
	s.t.Helper()
	s.on(id, func(i *issue) { commentID = fmt.Sprint(s.addComment(s.logins.people[who], i, body).id) })
	return commentID
}

// Edit implements trackertest.Desk. It has a second to itself, and leaves the issue's time alone.
func (s *Server) Edit(id, commentID, body string) {
	s.t.Helper()
	s.onComment(id, commentID, func(c *comment) {
		s.skew += time.Second
		s.edit(s.logins.people[trackertest.Writer], c, body)
		s.skew += time.Second
	})
}

// Hide minimises a comment, which moves its time and is no edit.
func (s *Server) Hide(id, commentID string) {
	s.t.Helper()
	s.onComment(id, commentID, func(c *comment) {
		s.skew += time.Second
		c.updated = s.now()
	})
}

// Delete implements trackertest.Desk. It moves no time.
func (s *Server) Delete(id, commentID string) {
	s.t.Helper()
	s.onComment(id, commentID, func(c *comment) {
		isOther := func(other *comment) bool { return other != c }
		c.on.comments = where(c.on.comments, isOther)
		s.state.comments = where(s.state.comments, isOther)
		c.on.deletions = append(c.on.deletions, s.now())
		s.queueCommentHook(s.logins.people[trackertest.Writer], c, "deleted")
	})
}

// DeleteIssue deletes an issue with its comments.
func (s *Server) DeleteIssue(id string) {
	s.t.Helper()
	s.on(id, func(i *issue) {
		i.deleted = true
		s.state.comments = where(s.state.comments, func(c *comment) bool { return c.on != i })
		s.touch(i, "deleted")
	})
}

// Retitle implements trackertest.Desk.
func (s *Server) Retitle(id, title string) {
	s.t.Helper()
	s.on(id, func(i *issue) {
		i.title = title
		i.renames = append(i.renames, s.now())
		s.touch(i, "edited")
	})
}

// Label implements trackertest.Desk.
func (s *Server) Label(id, label string) {
	s.t.Helper()
	s.on(id, func(i *issue) { s.label(i, []string{label}) })
}

// Close implements trackertest.Desk.
func (s *Server) Close(id string) {
	s.t.Helper()
	s.on(id, s.close)
}

// Title is that of an issue or pull request.
func (s *Server) Title(id string) (title string) {
	s.t.Helper()
	s.on(id, func(i *issue) { title = i.title })
	return title
}

// Status is an issue's status in the project.
func (s *Server) Status(id string) (status string) {
	s.t.Helper()
	s.on(id, func(i *issue) { status = i.status })
	return status
}

// Said is a comment to seed.
type Said struct {
	By   trackertest.Person
	Body string
}

// Seed has Writer open count like tickets, a second apart, the last of them age ago. It sends no webhooks.
func (s *Server) Seed(count int, age time.Duration, draft tracker.Draft, thread ...Said) {
	s.do(func() {
		skew, hooks := s.skew, s.hooks
		s.skew = skew - age - time.Duration(count)*time.Second
		s.hooks.handler = nil
		for range count {
			s.skew += time.Second
			i := s.openIssue(s.logins.people[trackertest.Writer], draft, nil)
			for _, said := range thread {
				s.addComment(s.logins.people[said.By], i, said.Body)
			}
		}
		s.skew = skew
		s.hooks = hooks
	})
}
