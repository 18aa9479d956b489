// Package localtest does to the local tracker and host what people do with an editor and git.
// localtest.go edits tickets, and forge.go works on branches and pull requests.
package localtest

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"threadsmith/config"
	"threadsmith/tracker"
	"threadsmith/tracker/local"
	"threadsmith/tracker/trackertest"
)

// Project is a bare repository whose folder also holds the tickets, so that one Config serves as tracker and host.
type Project struct {
	*trackertest.Repository
	t testing.TB
}

var (
	_ trackertest.Desk     = (*Project)(nil)
	_ trackertest.Forge    = (*Project)(nil)
	_ trackertest.Reopener = (*Project)(nil)
)

// New makes a project with no tickets.
func New(t testing.TB) *Project {
	t.Helper()
	return &Project{trackertest.NewRepository(t), t}
}

// Config implements trackertest.Service.
func (p *Project) Config() config.Service { return config.Service{Kind: config.Local, Path: p.Dir} }

// Env implements trackertest.Service. Nobody logs in to a folder.
func (p *Project) Env(trackertest.Person) []string { return nil }

// Name implements trackertest.Service.
func (p *Project) Name(who trackertest.Person) string {
	if who == trackertest.Bridge {
		return local.Bridge
	}
	return string(who)
}

// Tracker implements trackertest.Desk.
func (p *Project) Tracker() tracker.Tracker { return local.NewTickets(p.Dir, local.Bridge) }

// TicketFile is where a ticket is kept.
func (p *Project) TicketFile(id string) string { return filepath.Join(p.Dir, id+".md") }

func (p *Project) must(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

// lock stands for a person's editor noticing that a file has changed under it.
func (p *Project) lock(dir string) (unlock func()) {
	p.t.Helper()
	p.must(os.MkdirAll(dir, 0o755))
	lock := flock.New(filepath.Join(dir, ".lock"))
	p.must(lock.Lock())
	return func() { p.must(lock.Unlock()) }
}

func (p *Project) read(path string) string {
	p.t.Helper()
	text, err := os.ReadFile(path)
	p.must(err)
	return string(text)
}

// save dates the file itself, since the file system's clock lags by some milliseconds.
func (p *Project) save(path, text string) {
	p.t.Helper()
	p.must(os.WriteFile(path+"~", []byte(text), 0o644))
	p.must(os.Chtimes(path+"~", time.Time{}, time.Now()))
	p.must(os.Rename(path+"~", path))
}

func (p *Project) create(dir, text string) (id string) {
	p.t.Helper()
	defer p.lock(dir)()
	files, err := filepath.Glob(filepath.Join(dir, "*.md"))
	p.must(err)
	id = strconv.Itoa(len(files) + 1)
	p.save(filepath.Join(dir, id+".md"), text)
	return id
}

func (p *Project) edit(path string, change func(text string) string) {
	p.t.Helper()
	defer p.lock(filepath.Dir(path))()
	p.save(path, change(p.read(path)))
}

// replace changes the first match of pattern. The replacement may name its groups.
func (p *Project) replace(path, pattern, with string) {
	p.t.Helper()
	re := regexp.MustCompile(pattern)
	p.edit(path, func(text string) string {
		match := re.FindStringSubmatchIndex(text)
		if match == nil {
			p.t.Fatalf("%s holds no %s", path, pattern)
		}
		return text[:match[0]] + string(re.ExpandString(nil, with, text, match)) + text[match[1]:]
	})
}

func literal(text string) string { return strings.ReplaceAll(text, "$", "$$") }

// Open implements trackertest.Desk.
func (p *Project) Open(who trackertest.Person, draft tracker.Draft) string {
	p.t.Helper()
	front := fmt.Sprintf("---\nauthor: %s\nlabels: [%s]\nstate: open\n---\n", p.Name(who), strings.Join(draft.Labels, ", "))
	return p.create(p.Dir, front+"# "+draft.Title+"\n\n"+draft.Description+"\n")
}

// Comment implements trackertest.Desk. It goes the way of the post command,
// because a typed comment has no lasting id until the next write.
func (p *Project) Comment(who trackertest.Person, id, body string) string {
	p.t.Helper()
	tickets := local.NewTickets(p.Dir, p.Name(who))
	p.must(tickets.Post(p.t.Context(), id, body))
	ticket, err := tickets.Ticket(p.t.Context(), id)
	p.must(err)
	return ticket.Comments[len(ticket.Comments)-1].ID
}

// Type adds a comment to a ticket's or pull request's file, as a person types it.
func (p *Project) Type(who trackertest.Person, path, body string) {
	p.t.Helper()
	p.edit(path, func(text string) string { return fmt.Sprintf("%s\n## @%s\n\n%s\n", text, p.Name(who), body) })
}

// stamped matches a comment, with its heading and what follows it as groups.
func stamped(comment string) string {
	return `(\n## @.*<!-- id=` + comment + ` .*\n)(?s:.*?)(\n## @|\z)`
}

// Edit implements trackertest.Desk.
func (p *Project) Edit(id, comment, body string) {
	p.t.Helper()
	p.replace(p.TicketFile(id), stamped(comment), "${1}\n"+literal(body)+"\n${2}")
}

// Delete implements trackertest.Desk.
func (p *Project) Delete(id, comment string) {
	p.t.Helper()
	p.replace(p.TicketFile(id), stamped(comment), "${2}")
}

// Retitle implements trackertest.Desk.
func (p *Project) Retitle(id, title string) {
	p.t.Helper()
	p.replace(p.TicketFile(id), `(?m)^# .*`, "# "+literal(title))
}

// Label implements trackertest.Desk.
func (p *Project) Label(id, label string) {
	p.t.Helper()
	p.replace(p.TicketFile(id), `(?m)^labels: \[`, "${0}"+literal(strconv.Quote(label))+", ")
}

// Close implements trackertest.Desk.
func (p *Project) Close(id string) {
	p.t.Helper()
	p.replace(p.TicketFile(id), `(?m)^state: .*`, "state: closed")
}

// Attach implements trackertest.Uploader.
func (p *Project) Attach(who trackertest.Person, id, name string, content []byte) string {
	p.t.Helper()
	p.save(filepath.Join(p.Dir, name), string(content))
	return p.Comment(who, id, "![a picture](./"+name+")")
}
