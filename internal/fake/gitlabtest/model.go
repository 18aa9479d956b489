package gitlabtest

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// item is an issue or a merge request.
type item struct {
	iid                int
	title, description string
	state              string
	author             user
	labels             []string
	updated, closed    time.Time
	notes              []*note
	confidential       bool
	deleted, fromDesk  bool
	blockers           []*item

	// The rest is a merge request's.
	source, target string
	versions       []version
	reviewers      []user
	pipeline       *pipeline
}

type version struct {
	base, head string
	created    time.Time
}

type note struct {
	id               int
	author           user
	body             string
	created, updated time.Time
	edited           time.Time
	editor           user
	awards           []string
	system, internal bool
	// hidden marks a reference from a project that the reader may not see. It takes a place on its page.
	hidden bool

	discussion string
	resolvedBy *user
	commit     string
	path       string
	line       int
}

func (it *item) isPull() bool { return it.source != "" }

func (it *item) id() string { return strconv.Itoa(it.iid) }

func (it *item) head() string {
	if len(it.versions) == 0 {
		return ""
	}
	return it.versions[len(it.versions)-1].head
}

func (it *item) userNotes() (count int) {
	for _, n := range it.notes {
		if !n.system {
			count++
		}
	}
	return count
}

func find(items []*item, iid string) *item {
	if number, _ := strconv.Atoi(iid); number >= 1 && number <= len(items) && !items[number-1].deleted {
		return items[number-1]
	}
	return nil
}

func (p *Project) pageOf(it *item) string {
	if it.isPull() {
		return p.Page() + "/-/merge_requests/" + it.id()
	}
	return p.Page() + "/-/issues/" + it.id()
}

// lock holds the lock until its result is called, and then delivers the webhooks that are due.
func (p *Project) lock() (done func()) {
	p.mu.Lock()
	return func() {
		hook := p.hook
		p.hook.due = nil
		p.mu.Unlock()
		hook.deliver()
	}
}

func (p *Project) nextID() int {
	p.lastID++
	return p.lastID
}

// touch moves an item's time at most once a minute, as GitLab does for all but a change to the item's own fields.
func (p *Project) touch(it *item) {
	if now := p.Now(); now.Sub(it.updated) > time.Minute {
		it.updated = now
	}
}

func (p *Project) add(to *[]*item, it *item) *item {
	it.iid = len(*to) + 1
	it.state = "opened"
	it.updated = p.Now()
	*to = append(*to, it)
	it.description = p.runQuickActions(it, it.author, it.description)
	p.queueItemHook(it)
	return it
}

// write stores a note, unless its quick actions are all there is to it.
func (p *Project) write(it *item, n *note) *note {
	if !n.system {
		n.body = p.runQuickActions(it, n.author, n.body)
	}
	if n.body == "" {
		return n
	}
	n.id = p.nextID()
	n.created = p.Now()
	n.updated = p.Now()
	it.notes = append(it.notes, n)
	p.touch(it)
	if !n.system {
		p.queueNoteHook(it, n)
	}
	return n
}

func (p *Project) startDiscussion(it *item, n *note) *note {
	n.commit = it.head()
	n.discussion = fmt.Sprintf("%040x", p.nextID())
	return p.write(it, n)
}

func (p *Project) setState(it *item, who user, state string) {
	if it.state == state {
		return
	}
	it.state = state
	it.updated = p.Now()
	it.closed = p.Now()
	p.write(it, &note{author: who, body: state, system: true})
	p.queueItemHook(it)
}

// relabel makes the labels that are missing, and says nothing to those who may not set any.
func (p *Project) relabel(it *item, who user, add, remove []string) {
	if who.access < reporter {
		return
	}
	for _, label := range add {
		it.labels = including(it.labels, label)
		p.labels = including(p.labels, label)
	}
	it.labels = slices.DeleteFunc(it.labels, func(label string) bool { return slices.Contains(remove, label) })
	p.touch(it)
	p.queueItemHook(it)
}

func including(list []string, entry string) []string {
	if slices.Contains(list, entry) {
		return list
	}
	return append(list, entry)
}

// quickActions matches a command, or a block in which GitLab runs none.
var quickActions = regexp.MustCompile(`(?mi)` + codeBlock + `|` + quoteBlock + `|` + command)

const (
	codeBlock  = "^```(?s:.+?)\n```$"
	quoteBlock = `^>>>(?s:.+?)\n>>>$`
	command    = `^/(close|reopen|label|title|confidential|assign|approve|merge|ready)(?: ([^\n]*))?(?:\s*\n|$)`
)

// runQuickActions runs the quick actions in a text, and returns what GitLab stores of it.
func (p *Project) runQuickActions(it *item, who user, text string) string {
	text = quickActions.ReplaceAllStringFunc(strings.ReplaceAll(text, "\r", ""), func(match string) string {
		if match[0] != '/' {
			return match
		}
		parts := quickActions.FindStringSubmatch(match)
		if who.access >= reporter {
			p.run(it, who, strings.ToLower(parts[1]), parts[2])
		}
		return ""
	})
	return strings.TrimRight(text, " \t\n")
}

func (p *Project) run(it *item, who user, action, argument string) {
	p.ran = append(p.ran, strings.TrimSpace("/"+action+" "+argument))
	switch action {
	case "close":
		p.setState(it, who, "closed")
	case "reopen":
		p.setState(it, who, "opened")
	case "label":
		p.relabel(it, who, []string{strings.Trim(argument, `~"`)}, nil)
	case "title":
		it.title = argument
		it.updated = p.Now()
	case "confidential":
		it.confidential = true
		it.updated = p.Now()
	}
}

// QuickActions lists the quick actions that have run, whoever wrote them.
func (p *Project) QuickActions() []string {
	defer p.lock()()
	return slices.Clone(p.ran)
}
