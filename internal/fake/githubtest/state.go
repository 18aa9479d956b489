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
	runs     []*run
	statuses []status
	files    [][]byte
	serial   int64
}

// nextID is beyond 32 bits, as GitHub's ids are.
func (s *state) nextID() int64 {
	s.serial++
	return 1<<32 + s.serial
}

// authoredText is what issues, comments and reviews have in common.
type authoredText struct {
	id               int64
	author           *account
	body             string
	created, updated time.Time
}

func (w *authoredText) lastUpdate() time.Time { return w.updated }

func (s *Server) write(author *account, body string) authoredText {
	now := s.now()
	return authoredText{s.state.nextID(), author, body, now, now}
}

type issue struct {
	authoredText
	number   int
	title    string
	labels   []string
	closed   time.Time
	deleted  bool
	comments []*comment
	// deletions holds the times at which its comments were deleted, and renames those at which its title was changed.
	deletions, renames []time.Time
	blockers           []*issue
	// status is its place in the project.
	status string
	pull   *pull
}

type comment struct {
	authoredText
	on     *issue
	edited time.Time
	// state is that of a review, or of the review that a remark belongs to.
	state string
	// review is the one that a remark belongs to, and commit is what a review is of.
	review    *comment
	commit    string
	reactions []reaction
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
	if number < 1 || number > int64(len(s.state.issues)) {
		return nil
	}
	return s.state.issues[number-1]
}

func (s *Server) listed(i *issue) bool {
	return !i.deleted && (s.quirks.Lag == 0 || !s.now().Before(i.created.Add(s.quirks.Lag)))
}

func (s *Server) openIssue(by *account, draft tracker.Draft, proposed *pull) *issue {
	i := &issue{
		authoredText: s.write(by, draft.Description),
		number:       len(s.state.issues) + 1,
		title:        draft.Title,
		status:       "Todo",
		pull:         proposed,
	}
	s.state.issues = append(s.state.issues, i)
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
		s.queueHook("pull_request", action, func() object { return object{"number": i.number, "pull_request": s.pullJSON(i)} })
	} else {
		s.queueHook("issues", action, func() object { return object{"issue": s.issueJSON(i)} })
	}
}

func (s *Server) label(i *issue, names []string) {
	for _, name := range names {
		if find(s.state.labels, name) < 0 {
			s.state.labels = append(s.state.labels, name)
		}
		if find(i.labels, name) < 0 {
			i.labels = append(i.labels, s.state.labels[find(s.state.labels, name)])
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
	c := &comment{authoredText: s.write(by, body), on: on}
	on.comments = append(on.comments, c)
	s.state.comments = append(s.state.comments, c)
	on.updated = c.created
	s.queueCommentHook(by, c, "created")
	return c
}

func (s *Server) queueCommentHook(by *account, c *comment, action string) {
	s.queueHook("issue_comment", action, func() object {
		return object{"issue": s.issueJSON(c.on), "comment": s.commentJSON(c), "sender": s.userJSON(by)}
	})
}
