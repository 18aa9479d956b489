package gitlabtest

import (
	"fmt"
	"net/http"
	"slices"

	"threadsmith/tracker"
	"threadsmith/tracker/trackertest"
)

// upload stores a file, and returns the Markdown that shows it.
func (p *Project) upload(name string, content []byte) string {
	defer p.lock()()
	return p.store(name, content)
}

func (p *Project) createUpload(c call) (int, any) {
	name, content, err := trackertest.UploadedFile(c.Request)
	if err != nil {
		return refuse(http.StatusBadRequest, err.Error())
	}
	return http.StatusCreated, object{"markdown": p.store(name, content)}
}

func (p *Project) store(name string, content []byte) string {
	path := fmt.Sprintf("%032x/%s", p.nextID(), name)
	p.uploads[path] = content
	return fmt.Sprintf("![%s](/uploads/%s){width=100}", name, path)
}

// Attach implements trackertest.Uploader.
func (p *Project) Attach(who trackertest.Person, id, name string, content []byte) string {
	return p.Comment(who, id, p.upload(name, content))
}

// AttachOnPull implements trackertest.PullUploader.
func (p *Project) AttachOnPull(who trackertest.Person, id, name string, content []byte) {
	p.FollowUp(who, id, tracker.Discussion{}, p.upload(name, content))
}

func (p *Project) getUpload(c call) (int, any) {
	if content, found := p.uploads[c.PathValue("secret")+"/"+c.PathValue("name")]; found {
		return http.StatusOK, content
	}
	return refuse(http.StatusNotFound, "404 Not found")
}

// Block implements trackertest.Blocker.
func (p *Project) Block(id, blocker string) {
	defer p.lock()()
	it := p.existing(p.issues, id)
	it.blockers = append(it.blockers, p.existing(p.issues, blocker))
}

// listLinks always holds an issue of another project too.
func (p *Project) listLinks(c call) (int, any) {
	links := []object{{"id": 1, "iid": 1, "link_type": "relates_to", "web_url": p.URL + "/other/secret/-/issues/1"}}
	for _, blocker := range c.item.blockers {
		shown := p.rest(blocker)
		shown["link_type"] = "is_blocked_by"
		links = append(links, shown)
	}
	return http.StatusOK, links
}

func (p *Project) listClosingPulls(c call) (int, any) {
	return paged(p, c, matching(p.pulls, func(it *item) bool {
		names := func(match []string) bool { return match[1] == c.item.id() }
		return slices.ContainsFunc(closingReference.FindAllStringSubmatch(it.description, -1), names)
	}), p.rest)
}

// Reviewers implements trackertest.ReviewerLister.
func (p *Project) Reviewers(id string) (logins []string) {
	defer p.lock()()
	for _, reviewer := range p.existing(p.pulls, id).reviewers {
		logins = append(logins, string(reviewer.login))
	}
	return logins
}
