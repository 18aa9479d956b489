package githubtest

import (
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"threadsmith/tracker"
)

type state struct {
	// issues holds pull requests too, each at its number less one.
	issues []*issue
	// comments holds those of every issue and pull request, oldest first.
	comments []*comment
	labels   []string
	ci
	serial int64
}

// nextID is beyond 32 bits, as GitHub's ids are.
func (s *state) nextID() int64 {
	s.serial++
	return 1<<32 + s.serial
}

type writing struct {
	id               int64
	author           *account
	body             string
	created, updated time.Time
}

func (w *writing) lastUpdate() time.Time { return w.updated }

func (s *Server) write(author *account, body string) writing {
	now := s.now()
	return writing{s.nextID(), author, body, now, now}
}

type issue struct {
	writing
	number   int
	title    string
	labels   []string
	closed   time.Time
	deleted  bool
	comments []*comment
	// status is its place in the project.
	status string
	pull   *pull
}

type comment struct {
	writing
	on     *issue
	edited time.Time
	// state is that of a review, or of the review that a remark belongs to.
	state string
}

func tooLong(body string) bool { return utf8.RuneCountInString(body) > 65536 }

func (i *issue) isOpen() bool { return i.closed.IsZero() }

func (i *issue) stateName() string {
	if i.isOpen() {
		return "open"
	}
	return "closed"
}

func find(names []string, name string) int {
	return slices.IndexFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
}

func (s *Server) issueAt(number int64) *issue {
	if number < 1 || number > int64(len(s.issues)) {
		return nil
	}
	return s.issues[number-1]
}

func (s *Server) listed(i *issue) bool {
	return !i.deleted && (s.quirks.Lag == 0 || !s.now().Before(i.created.Add(s.quirks.Lag)))
}

func (s *Server) openIssue(by *account, draft tracker.Draft, proposed *pull) *issue {
	i := &issue{writing: s.write(by, draft.Description), number: len(s.issues) + 1, title: draft.Title, status: "Todo", pull: proposed}
	s.issues = append(s.issues, i)
	if by.pushes() { // GitHub drops anyone else's labels without a word.
		s.label(i, draft.Labels)
	}
	s.touch(i, "opened")
	return i
}

// touch moves an issue's time, and sends the webhook for a change to the issue itself.
func (s *Server) touch(i *issue, action string) {
	i.updated = s.now()
	if i.pull != nil {
		s.announce("pull_request", action, func() object { return object{"number": i.number, "pull_request": s.pullJSON(i)} })
	} else {
		s.announce("issues", action, func() object { return object{"issue": s.issueJSON(i)} })
	}
}

func (s *Server) label(i *issue, names []string) {
	for _, name := range names {
		if find(s.labels, name) < 0 {
			s.labels = append(s.labels, name)
		}
		if find(i.labels, name) < 0 {
			i.labels = append(i.labels, s.labels[find(s.labels, name)])
			s.touch(i, "labeled")
		}
	}
}

func (s *Server) close(i *issue) {
	if i.isOpen() {
		i.closed = s.now()
		s.touch(i, "closed")
	}
}

func (s *Server) addComment(by *account, on *issue, body string) *comment {
	c := &comment{writing: s.write(by, body), on: on}
	on.comments, s.comments, on.updated = append(on.comments, c), append(s.comments, c), c.created
	s.announceComment(c, "created")
	return c
}

func (s *Server) announceComment(c *comment, action string) {
	s.announce("issue_comment", action, func() object { return object{"issue": s.issueJSON(c.on), "comment": s.commentJSON(c)} })
}
