package local_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"threadsmith/internal/fake/localtest"
	"threadsmith/internal/testseed"
	"threadsmith/tracker"
	"threadsmith/tracker/local"
	"threadsmith/tracker/trackertest"
)

func TestMain(m *testing.M) { testseed.Main(m, 100) }

func must(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// folderWith holds text as ticket 1.
func folderWith(t *testing.T, text string) (tickets *local.Tickets, path string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "1.md")
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return local.NewTickets(filepath.Dir(path), local.Bridge), path
}

func read(t *testing.T, tickets tracker.Tracker, id string) tracker.Ticket {
	t.Helper()
	ticket, err := tickets.Ticket(t.Context(), id)
	must(t, err)
	return ticket
}

func said(comments []tracker.Comment) []string {
	var lines []string
	for _, c := range comments {
		lines = append(lines, c.Author.ID+": "+c.Body)
	}
	return lines
}

const clean = "---\nauthor: writer\nlabels: [threadsmith, bug]\nstate: open\n---\n# Café menu\n\nFill it.\n\n## @writer\n\napprove\n"

func TestFilesAsPeopleSaveThem(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	must(t, err)
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	for name, text := range map[string]string{
		"clean":                    clean,
		"byte order mark and CRLF": "\ufeff" + with("\n", "\r\n"),
		"UTF-16":                   utf16,
		"blank lines first":        "\n\n" + clean,
		"no last line end":         strings.TrimSpace(clean),
		"trailing spaces": with(
			"\n", "  \n",
			"\n\n", "\n\n",
			"Fill it.\n", "Fill it.\n",
			"menu\n\n", "menu\n\n",
			"writer\n\napprove", "writer \n\napprove",
		),
		"labels between commas":   with("[threadsmith, bug]", "threadsmith, bug,"),
		"labels one to a line":    with(" [threadsmith, bug]", "\n  - threadsmith\n  - bug"),
		"keys in capitals":        with("labels: ", "Labels:", "state: open", "STATE : Open"),
		"title in front matter":   with("# Café menu\n", "", "state:", "title: Café menu\nstate:"),
		"no blank lines":          with("\n\n", "\n"),
		"heading without a space": with("## @writer", "##@Writer:"),
		"indented heading":        with("## @writer", "  ###\u00a0@writer\u200b"),
		"full-width heading":      with("## @writer", "＃＃\u3000＠writer"),
		"dated heading":           with("## @writer", "## @writer, 2 January"),
		"words on the heading":    with("## @writer\n\n", "## @writer: "),
	} {
		t.Run(name, func(t *testing.T) {
			tickets, _ := folderWith(t, text)
			for _, labels := range [][]string{{"threadsmith", "bug"}, {"threadsmith", "threadsmith:planned"}} {
				got := read(t, tickets, "1")
				sameDraft := got.Title == "Café menu" && got.Description == "Fill it." && slices.Equal(got.Labels, labels)
				sameThread := slices.Equal(said(got.Comments), []string{"writer: approve"}) && got.Comments[0].Edited.IsZero()
				if !sameDraft || !sameThread || got.Closed || got.Author.ID != "writer" {
					t.Errorf("read %+v", got)
				}
				must(t, tickets.Relabel(t.Context(), "1", []string{"threadsmith:planned"}, []string{"BUG"}))
			}
		})
	}
}

func TestBadFilesAreNamedAndStopNoOther(t *testing.T) {
	for text, want := range map[string]string{
		"":                              "is empty",
		"# Caf\xe9":                     "save it as UTF-8",
		"#\x00 \x00A\x00":               "save it as UTF-8",
		"---\nlabels: a\n# Title":       "no closing line",
		"---\nstate: done\n---\n":       "write open or closed",
		"---\na: 1\ntitle: b: c\n---\n": "line 3",
	} {
		tickets, path := folderWith(t, text)
		must(t, os.WriteFile(filepath.Join(filepath.Dir(path), "2.md"), []byte(clean), 0o600))
		must(t, os.WriteFile(filepath.Join(filepath.Dir(path), "3-cart.md"), []byte(clean), 0o600))
		changes, err := tickets.Changes(t.Context(), "threadsmith", "")
		must(t, err)
		problem := fmt.Sprint(changes.Unread["1"])
		explained := strings.Contains(problem, want) && strings.Contains(problem, path)
		if !explained || len(changes.Tickets) != 1 || changes.Unread["3-cart.md"] == nil {
			t.Errorf("%q gave %+v, want %q", text, changes, want)
		}
		if tickets.Post(t.Context(), "1", "Hello") == nil {
			t.Errorf("%q was written over", text)
		}
	}
}

func TestHeadingsInCode(t *testing.T) {
	for text, want := range map[string][]string{
		"```\n## @other\n```\n":                      nil,
		"````md\n```\n## @other\n```\n````\n":        nil,
		"# @param name\n":                            nil,
		"```\nnever closed\n## @writer\nYes":         {"writer: Yes"},
		"## @writer\n~~~\n# @property\n~~~\nAnd so.": {"writer: ~~~\n# @property\n~~~\nAnd so."},
	} {
		tickets, _ := folderWith(t, "# Title\n\n"+text)
		before := said(read(t, tickets, "1").Comments)
		must(t, tickets.Post(t.Context(), "1", "Noted"))
		after := said(read(t, tickets, "1").Comments)
		if !slices.Equal(before, want) || !slices.Equal(after, append(want, "threadsmith: Noted")) {
			t.Errorf("%q was read as %q, and then as %q", text, before, after)
		}
	}
}

func TestTextNeverForgesAComment(t *testing.T) {
	pieces := []string{
		"\n", "\n", "\r", "## @writer", "＃＠x", "#", "@", "\\", " ", "\u200b", "```", "~~~", "---", "approve",
		" <!-- id=9 at=2026-01-01T00:00:00Z sum=0 -->",
	}
	text := rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 12), func(parts []string) string { return strings.Join(parts, "") })
	tidy := func(text string) string {
		return strings.TrimRight(strings.TrimLeft(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n"), " \n")
	}
	tickets := local.NewTickets(t.TempDir(), local.Bridge)
	rapid.Check(t, func(t *rapid.T) {
		description, first, second := text.Draw(t, "description"), text.Draw(t, "first"), text.Draw(t, "second")
		ticket, err := tickets.Create(t.Context(), tracker.Draft{Title: "Title", Description: description})
		must(t, err)
		must(t, tickets.Post(t.Context(), ticket.ID, first))
		must(t, tickets.Post(t.Context(), ticket.ID, second))
		ticket, err = tickets.Ticket(t.Context(), ticket.ID)
		must(t, err)
		want := []string{"threadsmith: " + tidy(first), "threadsmith: " + tidy(second)}
		if !slices.Equal(said(ticket.Comments), want) || ticket.Description != tidy(description) || !ticket.Comments[0].Edited.IsZero() {
			t.Fatalf("read %+v", ticket)
		}
	})
}

func TestTypingBelowThePlan(t *testing.T) {
	for name, c := range map[string]struct {
		change func(text string) string
		want   []string
		edited bool
	}{
		"an approval": {
			func(s string) string { return s + "## @writer\napprove" },
			[]string{"threadsmith: [PLAN] Do  it", "writer: approve"},
			false,
		},
		"with no heading": {
			func(s string) string { return s + "\napprove\n" },
			[]string{"threadsmith: [PLAN] Do  it", "unsigned: approve"},
			false,
		},
		"after an edit": {
			func(s string) string { return strings.Replace(s, "Do  it", "Do more", 1) + "## @writer\napprove" },
			[]string{"threadsmith: [PLAN] Do more", "writer: approve"},
			true,
		},
		"and tidying spacing": {
			func(s string) string { return strings.Replace(s, "Do  it", "Do it", 1) + "## @writer\napprove" },
			[]string{"threadsmith: [PLAN] Do it", "writer: approve"},
			false,
		},
		"under a copied heading": {func(s string) string {
			return s + strings.NewReplacer("@threadsmith", "@writer", "[PLAN] Do  it", "approve").Replace(s[strings.Index(s, "## @"):])
		}, []string{"threadsmith: [PLAN] Do  it", "writer: approve"}, false},
	} {
		t.Run(name, func(t *testing.T) {
			tickets, path := folderWith(t, "# Title\n")
			must(t, tickets.Post(t.Context(), "1", "[PLAN] Do  it"))
			text, err := os.ReadFile(path)
			must(t, err)
			must(t, os.WriteFile(path, []byte(c.change(string(text))), 0o600))

			typed := read(t, tickets, "1").Comments
			if !slices.Equal(said(typed), c.want) {
				t.Fatalf("read %q", said(typed))
			}
			plan, approval := typed[0], typed[1]
			approvedAfterwards := approval.Created.After(plan.Edited) && approval.Edited.IsZero()
			if plan.Edited.IsZero() == c.edited || !approvedAfterwards || plan.ID == approval.ID {
				t.Errorf("read %+v", typed)
			}
			must(t, tickets.Post(t.Context(), "1", "[NOTE] Seen"))
			if stamped := read(t, tickets, "1").Comments[:2]; !slices.EqualFunc(typed, stamped, func(a, b tracker.Comment) bool {
				return a.ID == b.ID && a.Body == b.Body && a.Created.Equal(b.Created) && a.Edited.Equal(b.Edited)
			}) {
				t.Errorf("the next write changed %+v to %+v", typed, stamped)
			}
		})
	}
}

func TestWritingKeepsWhatIsThePersons(t *testing.T) {
	const own = "# why it matters\npriority: high\n"
	tickets, path := folderWith(t, strings.Replace(clean, "labels:", own+"labels:", 1))
	must(t, tickets.Relabel(t.Context(), "1", []string{"new"}, nil))
	must(t, tickets.Move(t.Context(), "1", tracker.Closed))
	text, err := os.ReadFile(path)
	must(t, err)
	info, err := os.Stat(path)
	must(t, err)
	if !strings.Contains(string(text), own) || info.Mode().Perm() != 0o600 {
		t.Errorf("the file is now %v:\n%s", info.Mode(), text)
	}
}

func TestWritersAtOnce(t *testing.T) {
	project := localtest.New(t)
	id := project.Open(trackertest.Writer, tracker.Draft{Title: "Shared"})
	const writers = 12
	var group errgroup.Group
	for i := range writers {
		tickets := project.Tracker()
		name := fmt.Sprint("writer-", i)
		group.Go(func() error { return tickets.Post(t.Context(), id, name) })
		group.Go(func() error { return tickets.Relabel(t.Context(), id, []string{name}, nil) })
		group.Go(func() error { _, err := tickets.Create(t.Context(), tracker.Draft{Title: name}); return err })
		group.Go(func() error { _, err := tickets.Ticket(t.Context(), id); return err })
	}
	must(t, group.Wait())
	changes, err := project.Tracker().Changes(t.Context(), "", "")
	must(t, err)
	ticket := read(t, project.Tracker(), id)
	if len(ticket.Comments) != writers || len(ticket.Labels) != writers || len(changes.Tickets) != writers+1 {
		t.Errorf("%d writers left %d tickets and %+v", writers, len(changes.Tickets), ticket)
	}
}

func TestAnIdleFolderIsNotReread(t *testing.T) {
	tickets, path := folderWith(t, clean)
	cursor := ""
	for i, step := range []struct {
		age  time.Duration
		read bool
	}{{time.Hour, true}, {time.Hour, false}, {time.Minute, true}, {time.Minute, false}, {-time.Hour, true}, {-time.Hour, true}} {
		if i%2 == 0 {
			must(t, os.Chtimes(path, time.Time{}, time.Now().Add(-step.age)))
		}
		changes, err := tickets.Changes(t.Context(), "threadsmith", cursor)
		cursor = changes.Cursor
		if err != nil || changes.Cold != (i == 0) || len(changes.Tickets) == 1 != step.read {
			t.Errorf("step %d gave %+v, %v", i, changes, err)
		}
	}
}

func TestOnlyTheFilesThatChangedAreRead(t *testing.T) {
	tickets, path := folderWith(t, clean)
	write := func(name, text string) {
		file := filepath.Join(filepath.Dir(path), name)
		must(t, os.WriteFile(file, []byte(text), 0o600))
		must(t, os.Chtimes(file, time.Time{}, time.Unix(1e9, 0)))
	}
	for _, name := range []string{"1.md", "2.md", "3.md"} {
		write(name, "# Greet")
	}
	first, err := tickets.Changes(t.Context(), "", "")
	must(t, err)
	write("2.md", "# Greet again")
	must(t, os.Remove(path))
	changes, err := tickets.Changes(t.Context(), "", first.Cursor)
	if err != nil || len(changes.Tickets) != 1 || changes.Tickets[0].ID != "2" || !slices.Equal(changes.Gone, []string{"1"}) {
		t.Errorf("got %+v, %v", changes, err)
	}
}
