package youtracktest

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"threadsmith/internal/fake/polledtest"
)

// onComment also finds a deleted comment, which can still be restored.
func (s *Server) onComment(handle func(call, *polledtest.Ticket, *polledtest.Comment) any) handler {
	return s.onTicket(func(c call, ticket *polledtest.Ticket) any {
		if comment := s.FindComment(ticket, c.PathValue("comment")); comment != nil {
			return handle(c, ticket, comment)
		}
		return notFound
	})
}

func (s *Server) getComment(_ call, _ *polledtest.Ticket, comment *polledtest.Comment) any {
	return s.comment(*comment)
}

func (s *Server) editComment(c call, ticket *polledtest.Ticket, comment *polledtest.Comment) any {
	var body struct{ Text string }
	if err := c.decode(&body); err != nil || body.Text == "" {
		return invalid("The comment is empty or malformed: %v", err)
	}
	quietly := c.query("muteUpdateNotifications") == "true"
	if quietly && s.quirks.NoSilence {
		return refusal{http.StatusForbidden, "You do not have the permission Apply Commands Silently"}
	}
	s.Rewrite(ticket, comment, c.who, body.Text, quietly)
	return s.comment(*comment)
}

// react does not look for a repeat, which YouTrack's description leaves open.
func (s *Server) react(c call, _ *polledtest.Ticket, comment *polledtest.Comment) any {
	var body struct{ Reaction string }
	if err := c.decode(&body); err != nil || body.Reaction != "eyes" {
		return invalid("The reaction is unknown or malformed: %v", err)
	}
	comment.SeenBy = append(slices.Clone(comment.SeenBy), c.who)
	return object{"$type": "Reaction", "id": "334-1"}
}

func (s *Server) ticketActivities(c call, ticket *polledtest.Ticket) any {
	var found []object
	switch c.query("categories") {
	case "CommentsCategory":
		found = s.commentActivities(c, ticket)
	case "SummaryCategory":
		for i, at := range ticket.Renames {
			found = append(found, object{
				"$type": "SimpleValueActivityItem", "id": fmt.Sprint("summary", i), "timestamp": at.UnixMilli(),
				"removed": "A former title",
			})
		}
	default:
		return invalid("No categories were given")
	}
	return page(s, c, found, func(activity object) object { return activity })
}

func (s *Server) commentActivities(c call, ticket *polledtest.Ticket) (found []object) {
	for _, comment := range visible(c, ticket) {
		item := func(change string, at int64) object {
			shown := object{
				"$type": "CommentActivityItem", "id": fmt.Sprint(change, comment.Number), "timestamp": at, "removed": []object{},
			}
			shown[change] = []object{s.comment(comment)}
			return shown
		}
		found = append(found, item("added", comment.Created.UnixMilli()))
		if comment.Deleted {
			found = append(found, item("removed", comment.DeletedAt.UnixMilli()))
		}
	}
	return found
}

func (s *Server) attachments(c call, ticket *polledtest.Ticket) any {
	return page(s, c, s.FilesOf(ticket), func(file polledtest.File) object {
		shown := object{
			"id": fmt.Sprint("8-", file.Number), "name": file.Name, "author": person(file.Author), "visibility": visibility("", false),
			"url": fmt.Sprint("/youtrack/api/files/", file.Number, "?sign=made-up"), "comment": nil,
		}
		if file.Comment != 0 {
			shown["comment"] = object{"id": s.Dialect.CommentID(file.Comment)}
		}
		return shown
	})
}

func (s *Server) attach(c call, ticket *polledtest.Ticket) any {
	if err := s.TakeFile(c.Request, c.who, ticket); err != nil {
		return invalid("%v", err)
	}
	return []object{}
}

func (s *Server) serveFile(w http.ResponseWriter, req *http.Request) {
	s.ServeFile(w, s.Login(strings.TrimPrefix(req.Header.Get("Authorization"), "Bearer ")), req.PathValue("id"))
}
