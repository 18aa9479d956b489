package gitlabtest

import (
	"net/http"
	"slices"
	"strconv"
	"strings"

	"threadsmith/tracker"
)

func (it *item) note(id string) *note {
	if at := slices.IndexFunc(it.notes, func(n *note) bool { return strconv.Itoa(n.id) == id }); at >= 0 {
		return it.notes[at]
	}
	return nil
}

func (p *Project) updateNote(c call) (int, any) {
	n := c.item.note(c.PathValue("note"))
	switch {
	case n == nil:
		return refuse(http.StatusNotFound, "404 Not found")
	case n.author != c.who:
		return refuse(http.StatusForbidden, "403 Forbidden")
	}
	p.edit(c.item, n, c.who, c.params.Body)
	return http.StatusOK, n.rest()
}

func (p *Project) edit(it *item, n *note, by user, body string) {
	n.body = p.runQuickActions(it, by, body)
	n.updated = p.Now()
	n.edited = p.Now()
	n.editor = by
	p.touch(it)
	p.queueNoteHook(it, n)
}

// award moves the note's time. GitLab answers 404 to whatever it does not save.
func (p *Project) award(c call) (int, any) {
	n := c.item.note(c.PathValue("note"))
	emoji := c.FormValue("name")
	given := emoji + " by " + string(c.who.login)
	switch {
	case n == nil || n.system:
		return refuse(http.StatusNotFound, "404 Award Emoji Not Found")
	case slices.Contains(n.awards, given):
		return refuse(http.StatusNotFound, "404 Award Emoji Name has already been taken Not Found")
	}
	n.awards = append(n.awards, given)
	n.updated = p.Now()
	return http.StatusCreated, object{"name": emoji}
}

// Eyes implements trackertest.ReactionCounter.
func (p *Project) Eyes(_ string, comment tracker.Comment) int {
	defer p.lock()()
	for _, it := range slices.Concat(p.issues, p.pulls) {
		if n := it.note(comment.ID); n != nil {
			return len(matching(n.awards, func(award string) bool { return strings.HasPrefix(award, "eyes ") }))
		}
	}
	return 0
}

func (p *Project) resolveDiscussion(c call) (int, any) {
	if !c.params.Resolved || !p.resolve(c.item, c.PathValue("discussion"), c.who) {
		return refuse(http.StatusNotFound, "404 Discussion Not Found")
	}
	return http.StatusOK, object{"id": c.PathValue("discussion")}
}

// resolve reports whether the discussion exists.
func (p *Project) resolve(it *item, discussion string, by user) bool {
	notes := matching(it.notes, func(n *note) bool { return n.discussion == discussion })
	for _, n := range notes {
		n.resolvedBy = &by
		n.updated = p.Now()
	}
	p.touch(it)
	return len(notes) > 0
}
