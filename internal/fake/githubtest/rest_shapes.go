package githubtest

import (
	"fmt"
	"strings"
	"time"
)

const repoID = 1296269

func organisation() *account { return &account{id: 1, login: owner} }

// links makes the many *_url fields that GitHub's replies must have.
func (*Server) links(base string, names ...string) object {
	links := object{}
	for _, name := range names {
		links[name+"_url"] = base + "/" + name
	}
	return links
}

func (s *Server) apiURL(path string) string { return s.URL + "/api/v3/repos/" + Project + path }

func nodeID(kind string, id int64) string { return fmt.Sprint(kind, "_", id) }

func orNull[T comparable](value T) any {
	var zero T
	if value == zero {
		return nil
	}
	return value
}

func (s *Server) userJSON(a *account) object {
	kind := "User"
	switch {
	case a.deleted:
		a = &account{id: 10137, login: "ghost"}
	case a.bot:
		kind = "Bot"
	}
	self := s.URL + "/api/v3/users/" + a.login
	const links = "avatar events followers following gists html organizations received_events repos starred subscriptions"
	return s.links(self, strings.Fields(links)...).with(object{
		"id": a.id, "node_id": nodeID("U", a.id), "login": a.restLogin(), "type": kind, "url": self, "gravatar_id": "", "site_admin": false,
	})
}

func (s *Server) repoJSON() object {
	const links = `archive assignees blobs branches collaborators comments commits compare contents contributors deployments downloads
		events forks git git_commits git_refs git_tags hooks issue_comment issue_events issues keys labels languages merges milestones
		notifications pulls releases ssh stargazers statuses subscribers subscription svn tags teams trees`
	founded := time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
	repo := s.links(s.apiURL(""), strings.Fields(links)...).with(object{
		"id": repoID, "node_id": nodeID("R", repoID), "name": s.repoName(), "full_name": s.fullName(), "owner": s.userJSON(organisation()),
		"url": s.apiURL(""), "html_url": s.Page(), "clone_url": s.Page() + ".git", "default_branch": defaultBranch,
		"created_at": founded, "updated_at": founded, "pushed_at": founded,
	})
	set := func(value any, keys string) {
		for key := range strings.FieldsSeq(keys) {
			repo[key] = value
		}
	}
	set(nil, "description homepage language license mirror_url")
	set(0, "forks forks_count network_count open_issues open_issues_count size stargazers_count subscribers_count watchers watchers_count")
	set(true, "private has_issues has_projects")
	set(false, "archived disabled fork has_discussions has_downloads has_pages has_wiki")
	return repo
}

func (s *Server) labelJSON(label string) object {
	id := int64(find(s.state.labels, label) + 1)
	return object{
		"id": id, "node_id": nodeID("LA", id), "url": s.apiURL(fmt.Sprint("/labels/", id)), "name": label,
		"description": "", "color": "ededed", "default": false, "archived_at": nil, "archived_by": nil,
	}
}

func (s *Server) pageOf(i *issue) string {
	if i.pull != nil {
		return fmt.Sprint(s.Page(), "/pull/", i.number)
	}
	return fmt.Sprint(s.Page(), "/issues/", i.number)
}

func (s *Server) textJSON(kind string, w authoredText) object {
	return object{
		"id": w.id, "node_id": nodeID(kind, w.id), "user": s.userJSON(w.author), "body": w.body,
		"created_at": w.created, "updated_at": w.updated,
		// So GitHub describes even an owner, whose membership is private.
		"author_association": "CONTRIBUTOR",
	}
}

// numberedJSON is what an issue and a pull request have in common.
func (s *Server) numberedJSON(i *issue) object {
	return s.textJSON("I", i.authoredText).with(object{
		"node_id":   i.nodeID(),
		"number":    i.number,
		"html_url":  s.pageOf(i),
		"title":     i.title,
		"body":      orNull(i.body),
		"state":     i.stateName(),
		"labels":    each(i.labels, s.labelJSON),
		"closed_at": orNull(i.closed),
		"assignee":  nil,
		"milestone": nil,
		"locked":    false,
	})
}

func (i *issue) nodeID() string { return nodeID("I", int64(i.number)) }

func (s *Server) issueJSON(i *issue) object {
	self := s.apiURL(fmt.Sprint("/issues/", i.number))
	shown := s.numberedJSON(i).with(s.links(self, "comments", "events", "labels")).with(object{
		"url": self, "repository_url": s.apiURL(""), "comments": len(i.comments),
	})
	if i.pull != nil {
		shown["pull_request"] = s.links(self, "diff", "html", "patch").with(object{"url": self})
	}
	return shown
}

func (s *Server) commentPage(c *comment) string {
	return fmt.Sprint(s.pageOf(c.on), "#issuecomment-", c.id)
}

func (s *Server) commentJSON(c *comment) object {
	return s.textJSON("IC", c.authoredText).with(object{
		"url":       s.apiURL(fmt.Sprint("/issues/comments/", c.id)),
		"html_url":  s.commentPage(c),
		"issue_url": s.apiURL(fmt.Sprint("/issues/", c.on.number)),
	})
}

func hrefs(base string, names ...string) object {
	links := object{}
	for _, name := range names {
		links[name] = object{"href": base + "/" + name}
	}
	return links
}

// pullJSON is a pull request as lists show it.
func (s *Server) pullJSON(i *issue) object {
	self := s.apiURL(fmt.Sprint("/pulls/", i.number))
	p := i.pull
	repo := s.repoJSON()
	side := func(branch, commit string) object {
		return object{"label": owner + ":" + branch, "ref": branch, "sha": commit, "repo": repo, "user": repo["owner"]}
	}
	links := s.links(self, "comments", "commits", "diff", "issue", "patch", "review_comment", "review_comments", "statuses")
	shown := s.numberedJSON(i).with(links).with(object{
		"url": self, "draft": p.draft, "head": side(p.branch, p.head), "base": side(p.base, p.baseCommit),
		"merge_commit_sha": nil, "merged_at": nil, "auto_merge": nil,
		"_links": hrefs(self, "comments", "commits", "statuses", "html", "issue", "review_comments", "review_comment", "self"),
	})
	if p.squashed != "" {
		shown["merge_commit_sha"] = p.squashed
		shown["merged_at"] = i.closed
	}
	return shown
}

func (s *Server) wholePullJSON(i *issue) object {
	return s.pullJSON(i).with(object{
		"additions":             0,
		"deletions":             0,
		"changed_files":         0,
		"commits":               1,
		"comments":              len(i.comments),
		"review_comments":       len(i.pull.threads),
		"mergeable":             i.pull.mergeable,
		"mergeable_state":       "unknown",
		"merged":                i.pull.squashed != "",
		"merged_by":             nil,
		"maintainer_can_modify": false,
	})
}
