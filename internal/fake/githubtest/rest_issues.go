package githubtest

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"threadsmith/tracker"
)

func onIssue(handle func(*Server, call, *issue) reply) operation {
	return func(s *Server, c call) reply {
		i := s.issueAt(c.number("issue_number"))
		switch {
		case i == nil:
			return notFound()
		case i.deleted:
			return refusal(http.StatusGone, "This issue was deleted")
		}
		return handle(s, c, i)
	}
}

func (c call) wants(i *issue) bool {
	return c.query("state") == "all" || cmp.Or(c.query("state"), "open") == i.stateName()
}

func (s *Server) listIssues(c call) reply {
	issues := where(s.state.issues, func(i *issue) bool { return s.listed(i) })
	if c.query("state") != "all" {
		issues = where(issues, c.wants)
	}
	return byCursor(c, arranged(c, issues, "desc"), s.issueJSON)
}

func (s *Server) createIssue(c call) reply {
	in := input[struct {
		Title, Body string
		Labels      []string
	}](c)
	if strings.TrimSpace(in.Title) == "" || tooLong(in.Body) {
		return invalid("title can't be blank, nor body over 65536 characters")
	}
	return created(s.issueJSON(s.openIssue(c.by, tracker.Draft{Title: in.Title, Description: in.Body, Labels: in.Labels}, nil)))
}

func (s *Server) getIssue(_ call, i *issue) reply { return ok(s.issueJSON(i)) }

func (s *Server) editIssue(c call, i *issue) reply {
	if input[struct{ State string }](c).State == "closed" {
		s.close(i)
	}
	return ok(s.issueJSON(i))
}

func (s *Server) listAllComments(c call) reply {
	return byNumber(c, arranged(c, s.state.comments, "asc"), s.commentJSON)
}

func (s *Server) listComments(c call, i *issue) reply { return byNumber(c, i.comments, s.commentJSON) }

func (s *Server) createComment(c call, i *issue) reply {
	body := input[struct{ Body string }](c).Body
	if strings.TrimSpace(body) == "" || tooLong(body) {
		return invalid("Body is blank or too long (maximum is 65536 characters)")
	}
	return created(s.commentJSON(s.addComment(c.by, i, body)))
}

func (s *Server) addLabels(c call, i *issue) reply {
	s.label(i, input[struct{ Labels []string }](c).Labels)
	return ok(each(i.labels, s.labelJSON))
}

func (s *Server) removeLabel(c call, i *issue) reply {
	at := find(i.labels, c.PathValue("name"))
	if at < 0 {
		return refusal(http.StatusNotFound, "Label does not exist")
	}
	i.labels = slices.Delete(i.labels, at, at+1)
	s.touch(i, "unlabeled")
	return ok(each(i.labels, s.labelJSON))
}

func (s *Server) getLabel(c call) reply {
	if at := find(s.state.labels, c.PathValue("name")); at >= 0 {
		return ok(s.labelJSON(s.state.labels[at]))
	}
	return notFound()
}

func (s *Server) deleteLabel(c call) reply {
	isIt := func(label string) bool { return strings.EqualFold(label, c.PathValue("name")) }
	if !slices.ContainsFunc(s.state.labels, isIt) {
		return notFound()
	}
	s.state.labels = slices.DeleteFunc(s.state.labels, isIt)
	for _, i := range s.state.issues {
		i.labels = slices.DeleteFunc(i.labels, isIt)
	}
	return reply{status: http.StatusNoContent}
}

func (s *Server) createLabel(c call) reply {
	in := input[struct{ Name, Color string }](c)
	if find(s.state.labels, in.Name) >= 0 {
		r := invalid("")
		r.body.(object)["errors"] = []object{{"resource": "Label", "field": "name", "code": "already_exists"}}
		return r
	}
	if len(in.Color) != len("ededed") {
		return invalid("color is invalid")
	}
	s.state.labels = append(s.state.labels, in.Name)
	return created(s.labelJSON(in.Name))
}
