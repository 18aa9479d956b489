package gitlabtest

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"threadsmith/tracker"
	"threadsmith/tracker/trackertest"
)

// Seed is a ticket, opened by Writer, that a project starts with.
type Seed struct {
	tracker.Draft
	Closed bool
	// At is when all of it was written. Zero means an hour ago.
	At     time.Time
	Thread []Said
}

// Said is a comment of a Seed.
type Said struct {
	Who  trackertest.Person
	Body string
}

// Seeded is New with tickets, numbered from 1.
func Seeded(t testing.TB, seeds []Seed) *Project {
	t.Helper()
	p := New(t)
	defer p.lock()()
	writer := p.user(trackertest.Writer)
	for i, seed := range seeds {
		at := cmp.Or(seed.At, p.Now().Add(-time.Hour))
		it := &item{iid: i + 1, title: seed.Title, description: seed.Description, state: "opened", author: writer}
		p.relabel(it, writer, seed.Labels, nil)
		it.updated = at
		if seed.Closed {
			it.state = "closed"
		}
		for _, said := range seed.Thread {
			it.notes = append(it.notes, &note{id: p.nextID(), author: p.user(said.Who), body: said.Body, created: at, updated: at})
		}
		p.issues = append(p.issues, it)
	}
	return p
}

func (p *Project) existing(items []*item, id string) *item {
	p.t.Helper()
	it := find(items, id)
	if it == nil {
		p.t.Fatalf("there is no issue or merge request %q", id)
	}
	return it
}

func (p *Project) note(id, comment string) (*item, *note) {
	p.t.Helper()
	it := p.existing(p.issues, id)
	n := it.note(comment)
	if n == nil {
		p.t.Fatalf("issue %s has no note %q", id, comment)
	}
	return it, n
}

// Open implements trackertest.Desk.
func (p *Project) Open(who trackertest.Person, draft tracker.Draft) string {
	defer p.lock()()
	it := p.add(&p.issues, &item{title: draft.Title, description: draft.Description, author: p.user(who)})
	p.relabel(it, it.author, draft.Labels, nil)
	return it.id()
}

// Comment implements trackertest.Desk.
func (p *Project) Comment(who trackertest.Person, id, body string) string {
	defer p.lock()()
	return strconv.Itoa(p.write(p.existing(p.issues, id), &note{author: p.user(who), body: body}).id)
}

// MakeDeskTicket has an issue come from the Service Desk.
func (p *Project) MakeDeskTicket(id string) {
	defer p.lock()()
	p.existing(p.issues, id).fromDesk = true
}

// CommentInternally writes a note that only members can read.
func (p *Project) CommentInternally(who trackertest.Person, id, body string) {
	defer p.lock()()
	p.write(p.existing(p.issues, id), &note{author: p.user(who), body: body, internal: true})
}

// MentionPrivately adds a system note that nobody here may see, which leaves its page short.
func (p *Project) MentionPrivately(id string) {
	defer p.lock()()
	mention := &note{author: p.user(trackertest.Stranger), body: "mentioned in issue other/secret#1", system: true, hidden: true}
	p.write(p.existing(p.issues, id), mention)
}

// Edit implements trackertest.Desk. It moves the clock on, since GraphQL tells time in seconds.
func (p *Project) Edit(id, comment, body string) {
	defer p.lock()()
	p.Advance(time.Second)
	it, n := p.note(id, comment)
	p.edit(it, n, p.user(trackertest.Writer), body)
}

// React adds an emoji to a note, which moves its timestamps but is no edit.
func (p *Project) React(id, comment string) {
	defer p.lock()()
	_, n := p.note(id, comment)
	n.updated = p.Now()
}

// Delete implements trackertest.Desk. It moves no timestamp and sends no webhook.
func (p *Project) Delete(id, comment string) {
	defer p.lock()()
	it, n := p.note(id, comment)
	it.notes = slices.DeleteFunc(it.notes, func(other *note) bool { return other == n })
}

// DeleteTicket deletes an issue without a trace.
func (p *Project) DeleteTicket(id string) {
	defer p.lock()()
	p.existing(p.issues, id).deleted = true
}

// Retitle implements trackertest.Desk.
func (p *Project) Retitle(id, title string) {
	defer p.lock()()
	it := p.existing(p.issues, id)
	wording := "changed title from **%s** to **%s**"
	if it.iid%2 == 1 { // So that both the older wording and the newer are met.
		wording = `<p>changed title from <code class="idiff">%s</code> to <code class="idiff">%s</code></p>`
	}
	p.write(it, &note{author: p.user(trackertest.Writer), body: fmt.Sprintf(wording, it.title, title), system: true})
	it.title = title
	it.updated = p.Now()
	p.queueItemHook(it)
}

// Label implements trackertest.Desk.
func (p *Project) Label(id, label string) {
	defer p.lock()()
	p.relabel(p.existing(p.issues, id), p.user(trackertest.Writer), []string{label}, nil)
}

// Close implements trackertest.Desk.
func (p *Project) Close(id string) {
	defer p.lock()()
	p.setState(p.existing(p.issues, id), p.user(trackertest.Writer), "closed")
}
