// Package local is the embedded Tracker and Host: tickets are Markdown files
// in a folder, and pull requests are branches of a repository on this machine.
//
// Tickets (tickets.go, feed.go) is the Tracker. Repository (repository.go) is the Host, with
// pull requests in pulls.go and reviews.go, and the git commands that tell
// whether one was merged in branches.go. Both keep numbered files with front
// matter (file.go) and comments below it (thread.go), which people may edit by
// hand. context.go reads the files that they link to. people.go turns the names in those files into accounts.
package local

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"threadsmith/internal/plaintext"
	"threadsmith/tracker"
)

// Tickets is a folder of tickets.
type Tickets struct {
	people
	folder folder
}

var _ tracker.Tracker = (*Tickets)(nil)

// NewTickets writes under the given name. The folder is made when it is first needed.
func NewTickets(dir, name string) *Tickets {
	return &Tickets{people: people{self: Account(name)}, folder: folder(dir)}
}

// Traits implements tracker.Tracker.
func (t *Tickets) Traits() tracker.Traits { return tracker.Traits{Fits: tracker.UpTo(65535)} }

// TicketID implements tracker.Tracker. It also takes the path of a ticket's file.
func (t *Tickets) TicketID(ref string) (string, bool) {
	if path, err := filepath.Abs(ref); err == nil && filepath.Dir(path) == string(t.folder) {
		ref = strings.TrimSuffix(filepath.Base(path), ".md")
	}
	return tracker.NumberIn(ref, "")
}

// header is a ticket's front matter. Other keys are the person's, and are kept.
type header struct {
	Title  string    `yaml:"title,omitempty"`
	Author string    `yaml:"author,omitempty"`
	Labels labelList `yaml:"labels,flow"`
	State  string    `yaml:"state,omitempty"`
}

// labelList is a YAML list, or names between commas.
type labelList []string

// UnmarshalYAML implements yaml.Unmarshaler.
func (l *labelList) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind != yaml.ScalarNode {
		return node.Decode((*[]string)(l))
	}
	for name := range strings.SplitSeq(node.Value, ",") {
		name = strings.TrimSpace(name)
		if name != "" {
			*l = append(*l, name)
		}
	}
	return nil
}

// ticketFile is a ticket as it is on disk.
type ticketFile struct {
	document
	header
}

func (t *Tickets) load(id string) (file ticketFile, err error) {
	file.document, file.header, err = read[header](t.folder, id)
	if err != nil {
		return file, err
	}
	file.State = strings.ToLower(file.State)
	if !slices.Contains([]string{"", "open", "closed"}, file.State) {
		return file, fmt.Errorf("%s: state is %q; write open or closed", t.folder.path(id), file.State)
	}
	return file, nil
}

// Ticket implements tracker.Tracker.
func (t *Tickets) Ticket(_ context.Context, id string) (tracker.Ticket, error) {
	file, err := t.load(id)
	if err != nil {
		return tracker.Ticket{}, err
	}
	title := file.Title
	description := unescape(file.opening)
	if title == "" {
		title, description, _ = strings.Cut(strings.TrimSpace(description), "\n")
		title = strings.TrimPrefix(strings.TrimSpace(title), "# ")
	}
	return tracker.Ticket{
		Draft:    tracker.Draft{Title: strings.TrimSpace(title), Description: strings.TrimLeft(description, "\n"), Labels: file.Labels},
		ID:       id,
		URL:      t.folder.path(id),
		Author:   Account(file.Author),
		Closed:   file.State == "closed",
		Comments: file.comments,
	}, nil
}

// Create implements tracker.Tracker.
func (t *Tickets) Create(ctx context.Context, draft tracker.Draft) (tracker.Ticket, error) {
	front, err := yaml.Marshal(header{Author: t.self.Login, Labels: draft.Labels, State: "open"})
	if err != nil {
		return tracker.Ticket{}, err
	}
	var id string
	err = t.folder.lockedToAdd(func() (err error) {
		id, err = t.folder.add(front, "# "+plaintext.OneLine(draft.Title)+"\n\n"+draft.Description)
		return err
	})
	if err != nil {
		return tracker.Ticket{}, err
	}
	return t.Ticket(ctx, id)
}

func (t *Tickets) update(id string, change func(*ticketFile) error) error {
	return t.folder.locked(func() error {
		file, err := t.load(id)
		if err == nil {
			err = change(&file)
		}
		if err != nil {
			return err
		}
		if yaml.Unmarshal([]byte(file.front), &header{}) != nil {
			return fmt.Errorf("%s: give each key of the front matter a line of its own, with no indent", t.folder.path(id))
		}
		return t.folder.write(id, file.document)
	})
}

// Post implements tracker.Tracker.
func (t *Tickets) Post(_ context.Context, id, body string) error {
	if t.self.ID == "" {
		return errors.New("a comment needs its author's name")
	}
	return t.update(id, func(file *ticketFile) error {
		file.add(t.self, body)
		return nil
	})
}

// Edit implements tracker.Tracker.
func (t *Tickets) Edit(_ context.Context, id, comment, body string) error {
	return t.update(id, func(file *ticketFile) error {
		// An id is used again once the last comment has been deleted, so the author has to match too.
		at := slices.IndexFunc(file.comments, func(c tracker.Comment) bool { return c.ID == comment && c.Author.ID == t.self.ID })
		if at < 0 {
			return fmt.Errorf("comment %s of %s: %w", comment, t.folder.path(id), tracker.ErrNotFound)
		}
		file.comments[at].Body = storable(body)
		file.comments[at].Edited = time.Now()
		return nil
	})
}

var labelsEntry = regexp.MustCompile(`(?m)^labels *:.*\n(?:[ \t\]-].*\n)*`)

// Relabel implements tracker.Tracker.
func (t *Tickets) Relabel(_ context.Context, id string, add, remove []string) error {
	return t.update(id, func(file *ticketFile) error {
		replaced := tracker.Draft{Labels: slices.Concat(add, remove)}
		entry, err := yaml.Marshal(header{Labels: append(slices.DeleteFunc(file.Labels, replaced.HasLabel), add...)})
		file.front = labelsEntry.ReplaceAllLiteralString(file.front, "") + string(entry)
		return err
	})
}

var stateEntry = regexp.MustCompile(`(?m)^state *:.*\n`)

// Move implements tracker.Tracker.
func (t *Tickets) Move(_ context.Context, id, status string) error {
	if !strings.EqualFold(status, tracker.Closed) {
		return fmt.Errorf("local tickets have no status %q: the only one is %s", status, tracker.Closed)
	}
	return t.update(id, func(file *ticketFile) error {
		file.front = stateEntry.ReplaceAllLiteralString(file.front, "") + "state: closed\n"
		return nil
	})
}
