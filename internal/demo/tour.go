package demo

import (
	"bufio"
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"strings"

	"charm.land/lipgloss/v2"

	"threadsmith/internal/git"
	"threadsmith/internal/plaintext"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/scanner"
	"threadsmith/stages/read"
	"threadsmith/stages/ticket"
	"threadsmith/tracker"
	"threadsmith/tracker/local"
)

//go:embed tour.txtar
var tourFiles []byte

// tourTicket is the id that the local tracker gives the first ticket.
const tourTicket = "1"

// Tour takes one ticket from its opening to its merge, and prints the thread as it grows.
type Tour struct {
	// Dir is an empty folder for the sample project.
	Dir  string
	Open Opener
	// Out gets styles if it is a terminal.
	Out io.Writer
	// Typed is what a person at a terminal types. If it is nil, the tour approves the plan by itself.
	Typed io.Reader

	scanner *scanner.Scanner
	tickets tracker.Tracker
	// shown is the ticket as it was last printed.
	shown *ticket.Whole
}

// Run plays the tour.
func (t *Tour) Run(ctx context.Context) error {
	shop := repository(t.Dir, "shop")
	if err := t.prepare(ctx, shop); err != nil {
		return err
	}
	t.narrate("This demo takes one ticket from its opening to its merge, in a temporary folder.\n" +
		"Everything is real, except that the agent's answers are recorded: no model runs, and nothing leaves this machine.")
	draft := tracker.Draft{
		Title:       "Expired discount codes still work",
		Description: "`sh cart.sh 1000 SPRING` gives 25% off, though that code ran out long ago.",
		Labels:      []string{"bug"},
	}
	if _, err := t.tickets.Create(ctx, draft); err != nil {
		return err
	}
	t.printComment("you open a ticket", "# "+draft.Title+"\n\n"+draft.Description)
	for _, comment := range []string{"[START]", "An error, please.", "[ASK] Does any test cover expired codes?", "Then add one."} {
		if err := t.comment(ctx, comment); err != nil {
			return err
		}
	}
	if err := t.approve(ctx); err != nil || !t.shown.Pull.IsOpen() {
		return err
	}
	t.narrate("threadsmith never merges, so a person does: git merge " + t.shown.Pull.Branch)
	if _, err := shop.Run(ctx, "merge", t.shown.Pull.Branch); err != nil {
		return err
	}
	if err := t.scanAndPrint(ctx); err != nil {
		return err
	}
	if t.shown.State.Phase != markers.PhaseDone {
		return fmt.Errorf("the demo's ticket ended %s", t.shown.State.Name())
	}
	t.narrate("Those comments are all that threadsmith keeps of a ticket, so any machine that reads them can carry on.\n" +
		"To try it on your own repository, run: threadsmith init")
	return nil
}

func (t *Tour) prepare(ctx context.Context, shop git.Runner) error {
	configFile, err := unpack(tourFiles, t.Dir)
	if err != nil {
		return err
	}
	if err := makeFirstCommit(ctx, shop); err != nil {
		return err
	}
	t.tickets = local.NewTickets(filepath.Join(t.Dir, "tickets"), person)
	t.shown = &ticket.Whole{}
	t.scanner, err = t.Open(configFile)
	return err
}

// approve lets a person at a terminal comment whatever they like, until there is a pull request.
func (t *Tour) approve(ctx context.Context) error {
	if t.Typed == nil {
		return t.comment(ctx, "approve")
	}
	// A read cannot be interrupted, so it has a goroutine of its own.
	lines := make(chan string)
	go func() {
		defer close(lines)
		typed := bufio.NewScanner(t.Typed)
		for typed.Scan() {
			lines <- typed.Text()
		}
	}()
	for !t.shown.Pull.IsOpen() {
		_, _ = io.WriteString(t.Out, "\nYour turn. Nothing is built until you type approve: ")
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case line, open := <-lines:
			if !open {
				t.narrate("\nNo approval, so nothing was built.")
				return nil
			}
			if strings.TrimSpace(line) == "" {
				continue
			}
			if err := t.comment(ctx, line); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *Tour) comment(ctx context.Context, text string) error {
	if err := t.tickets.Post(ctx, tourTicket, text); err != nil {
		return err
	}
	return t.scanAndPrint(ctx)
}

// scanAndPrint runs a real scan, and prints the comments that the thread has gained.
func (t *Tour) scanAndPrint(ctx context.Context) error {
	scanErr := scan(ctx, t.scanner)
	now, readErr := read.Ticket(ctx, t.scanner.Projects[0].Project, tourTicket)
	if err := cmp.Or(scanErr, readErr); err != nil {
		return err
	}
	for _, comment := range now.Source.Comments[len(t.shown.Source.Comments):] {
		body := strings.TrimSpace(comment.Body)
		// A report's last line holds its record, which most trackers fold away.
		if markers.RecordOf(comment) != nil {
			body = body[:strings.LastIndexByte(body, '\n')+1]
		}
		t.printComment(comment.Author.Login, body)
	}
	t.shown = now
	return nil
}

func (t *Tour) print(text string) { _, _ = lipgloss.Fprintln(t.Out, text) }

// narrate prints the tour's own words, set apart from the thread.
func (t *Tour) narrate(text string) {
	for line := range strings.SplitSeq("\n"+text, "\n") {
		t.print(lipgloss.NewStyle().Italic(true).Render(line))
	}
}

var (
	leadingMarker = regexp.MustCompile(`^\[[^\]]+\]`)
	itemStart     = regexp.MustCompile(`^ *(?:- |\d+\. )?`)
)

// printComment shows Markdown as plain lines, with its marker and its headings in bold.
func (t *Tour) printComment(author, text string) {
	bold := lipgloss.NewStyle().Bold(true)
	faint := lipgloss.NewStyle().Faint(true)
	t.print("\n" + bold.Render("● "+author))
	inCode := false
	for i, line := range strings.Split(plaintext.Printable(text), "\n") {
		marker, item := leadingMarker.FindString(line), itemStart.FindString(line)
		switch {
		case strings.HasPrefix(strings.TrimSpace(line), "```"):
			inCode = !inCode
			continue
		case inCode:
			line = "  " + line
		case i == 0 && marker != "":
			line = strings.TrimSpace(bold.Foreground(lipgloss.Magenta).Render(marker) + " " + markdown.Words(line[len(marker):]))
		case strings.HasPrefix(line, "#"):
			line = bold.Render(markdown.Words(line))
		default:
			line = item + markdown.Words(line[len(item):])
		}
		if line != "" {
			t.print(faint.Render("│") + " " + line)
		}
	}
}
