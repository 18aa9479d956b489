package githubtest

import (
	"slices"
	"strconv"
	"strings"
	"time"
)

const projectID, statusFieldID = "PVT_1", "PVTSSF_1"

func statuses() []string { return []string{"Todo", "In Progress", "In Review", "Done"} }

// root holds both the queries and the mutations.
func (s *Server) root(viewer *account) object {
	return object{
		// The viewer is a User even for an app, and alone keeps the suffix of its login.
		"viewer": object{"__typename": "User", "login": viewer.restLogin(), "databaseId": viewer.id},
		"node":   resolver(func(given arguments) any { return s.node(given.text("id")) }),
		"repository": resolver(func(given arguments) any {
			if find([]string{Project, s.fullName()}, given.text("owner")+"/"+given.text("name")) < 0 {
				return unresolved("a Repository")
			}
			return object{"issues": resolver(s.issuesNode), "issue": s.numbered("Issue"), "pullRequest": s.numbered("PullRequest")}
		}),
		"markPullRequestReadyForReview":   mutation(s.markReady),
		"addReaction":                     mutation(func(input arguments) any { return s.addReaction(viewer, input) }),
		"resolveReviewThread":             mutation(func(input arguments) any { return s.resolve(viewer, input.text("threadId")) }),
		"updateProjectV2ItemFieldValue":   mutation(s.setField),
		"addPullRequestReviewThreadReply": mutation(func(input arguments) any { return s.addReply(viewer, input) }),
	}
}

func mutation(change resolver) resolver {
	return func(given arguments) any {
		result := change(given.group("input"))
		if payload, ok := result.(object); ok {
			payload["clientMutationId"] = nil
		}
		return result
	}
}

func (s *Server) issueWith(id, kind string) *issue {
	number, _ := strconv.ParseInt(strings.TrimPrefix(id, kind+"_"), 10, 64)
	if i := s.issueAt(number); i != nil && !i.deleted {
		return i
	}
	return nil
}

func (s *Server) node(id string) any {
	if i := s.issueWith(id, "I"); i != nil {
		return s.issueNode(i)
	}
	if t := s.threadWith(id); t != nil {
		return s.threadNode(t)
	}
	return unresolved("a node")
}

func (s *Server) numbered(kind string) resolver {
	return func(given arguments) any {
		if i := s.issueAt(int64(given.number("number"))); i != nil && !i.deleted && (i.pull != nil) == (kind == "PullRequest") {
			return s.issueNode(i)
		}
		return unresolved(kind + " " + strconv.Itoa(given.number("number")))
	}
}

func (s *Server) issuesNode(given arguments) any {
	filter := given.group("filterBy")
	since, _ := time.Parse(time.RFC3339, filter.text("since"))
	labels, _ := filter["labels"].([]any)
	return connection(s.state.issues, func(i *issue) object {
		labelled := labels == nil || slices.ContainsFunc(labels, func(label any) bool { return find(i.labels, label.(string)) >= 0 })
		if i.pull != nil || !labelled || i.updated.Before(since) || !s.listed(i) {
			return nil
		}
		return s.issueNode(i)
	})(given)
}

// actorNode is null for a deleted account, and names an app without its suffix.
func actorNode(a *account) any {
	switch {
	case a.deleted:
		return nil
	case a.bot:
		return object{"__typename": "Bot", "login": a.login, "databaseId": a.id}
	}
	return object{"__typename": "User", "login": a.login, "databaseId": a.id}
}

func (s *Server) issueNode(i *issue) object {
	node := object{
		"__typename": "Issue", "id": i.nodeID(), "number": i.number, "url": s.pageOf(i), "title": i.title, "body": i.body,
		"closed": !i.isOpen(), "author": actorNode(i.author), "comments": connection(i.comments, s.commentNode),
		"labels":        connection(i.labels, func(label string) object { return object{"name": label} }),
		"timelineItems": s.timeline(i),
		"projectItems":  connection([]*issue{i}, s.projectItemNode),
	}
	if i.pull != nil {
		node.with(object{
			"__typename":    "PullRequest",
			"reviews":       connection(i.pull.reviews, s.commentNode),
			"reviewThreads": connection(i.pull.threads, s.threadNode),
		})
	}
	return node
}

func (s *Server) commentNode(c *comment) object {
	node := object{
		"fullDatabaseId": strconv.FormatInt(c.id, 10), "url": s.commentPage(c), "body": c.body, "author": actorNode(c.author),
		"createdAt": c.created, "lastEditedAt": orNull(c.edited), "publishedAt": c.created, "state": c.state,
	}
	if c.state == pending {
		node["publishedAt"] = nil
	}
	return node
}

func (s *Server) threadNode(t *thread) object {
	node := object{
		"__typename": "PullRequestReviewThread", "id": t.id, "path": t.path, "line": orNull(t.line),
		"originalLine": orNull(t.line), "originalStartLine": nil, "diffSide": "RIGHT",
		"isResolved": t.resolvedBy != nil, "resolvedBy": nil,
		"comments": connection(t.comments, func(c *comment) object {
			return s.commentNode(c).with(object{
				"diffHunk": t.hunk, "originalCommit": object{"oid": c.review.commit}, "pullRequestReview": s.commentNode(c.review),
			})
		}),
	}
	if by := t.resolvedBy; by != nil {
		// Only a User can stand here, so an app is shown as one.
		node["resolvedBy"] = object{"__typename": "User", "login": by.restLogin(), "databaseId": by.id}
	}
	return node
}

func (s *Server) projectItemNode(i *issue) object {
	if s.quirks.NoProject {
		return nil
	}
	choice := func(id, name string, options ...string) object {
		shown := each(options, func(option string) object { return object{"id": id + option, "name": option} })
		return object{"__typename": "ProjectV2SingleSelectField", "id": id, "name": name, "options": shown}
	}
	fields := []object{
		{"__typename": "ProjectV2Field"},
		choice("PVTSSF_2", "Design", "Done", "Sketched"),
		choice(statusFieldID, "Status", statuses()...),
	}
	project := object{"id": projectID, "fields": connection(fields, func(field object) object { return field })}
	return object{"id": nodeID("PVTI", int64(i.number)), "project": project}
}

func (s *Server) setField(input arguments) any {
	i := s.issueWith(input.text("itemId"), "PVTI")
	status, known := strings.CutPrefix(input.group("value").text("singleSelectOptionId"), statusFieldID)
	if i == nil || !known || input.text("projectId") != projectID || input.text("fieldId") != statusFieldID {
		return unresolved("an option of a field of an item")
	}
	i.status = status
	return object{}
}

func (s *Server) markReady(input arguments) any {
	i := s.issueWith(input.text("pullRequestId"), "I")
	if i == nil || i.pull == nil {
		return unresolved("a PullRequest")
	}
	i.pull.draft = false
	s.touch(i, "ready_for_review")
	return object{}
}

func (s *Server) addReply(by *account, input arguments) any {
	t := s.threadWith(input.text("pullRequestReviewThreadId"))
	switch {
	case t == nil:
		return unresolved("a PullRequestReviewThread")
	case tooLong(input.text("body")):
		return problem{"UNPROCESSABLE", "Body is too long (maximum is 65536 characters)"}
	}
	return object{"comment": s.commentNode(s.answer(by, t, input.text("body")))}
}
