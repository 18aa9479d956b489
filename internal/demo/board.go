package demo

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"syscall"
	"time"

	"threadsmith/internal/secrets"
	"threadsmith/internal/server"
	"threadsmith/scanner"
	"threadsmith/tracker"
	"threadsmith/tracker/local"
)

//go:embed board.txtar
var boardFiles []byte

const boardNotice = "Demo: the tracker, git and the gates are real. " +
	"The agents' answers and costs are recorded, and the dates are moved back."

// boardWelcome takes the board's URL and the path of the config.
const boardWelcome = boardNotice + `

The board is at %s

Each ticket that waits on you has a command to copy. To begin, approve a plan from another terminal:
  threadsmith --config %s post --project shop 5 approve --as you

Ctrl-C ends the demo.
`

// Board serves the board of two local projects, whose tickets have really been through the loop.
type Board struct {
	// Dir is an empty folder for the sample projects.
	Dir  string
	Open Opener
	// Listen is a loopback address.
	Listen  string
	Secrets *secrets.Set
	// Out is told where the board is, and Progress what is being done until then.
	Out, Progress io.Writer
	// OnTurn hears of the turns that are taken once the board is open.
	OnTurn func(scanner.Turn)
}

// Serve plays the sample tickets, and then scans and serves until ctx ends.
func (b *Board) Serve(ctx context.Context) error {
	configFile, err := unpack(boardFiles, b.Dir)
	if err != nil {
		return err
	}
	s, err := b.Open(configFile)
	if err != nil {
		return err
	}
	// The listener opens first, so that an address in use is noticed before the samples take their time.
	listening, err := server.Start(ctx, server.Options{
		Listen:     b.Listen,
		Projects:   s.Projects,
		ConfigFile: configFile,
		Notice:     boardNotice,
		Secrets:    b.Secrets,
		Log:        slog.New(slog.DiscardHandler),
	})
	if errors.Is(err, syscall.EADDRINUSE) {
		return fmt.Errorf("another program already listens on %s; choose another address with --listen", b.Listen)
	} else if refusal, ok := errors.AsType[*net.OpError](err); ok {
		return fmt.Errorf("%w; choose another address with --listen", refusal)
	} else if err != nil {
		return err
	}
	defer listening.Close()

	_, _ = fmt.Fprintf(b.Progress, "Taking %d sample tickets through the loop…\n", len(samples()))
	if err := b.playSamples(ctx, s); err != nil {
		return err
	}
	_, _ = fmt.Fprintf(b.Out, boardWelcome, listening.URL, configFile)
	s.OnTurn = b.OnTurn
	return s.Serve(ctx)
}

func (b *Board) ticketFolder(project string) string { return filepath.Join(b.Dir, "tickets", project) }

// tickets is a project's tracker as the person writes to it.
func (b *Board) tickets(project string) *local.Tickets {
	return local.NewTickets(b.ticketFolder(project), person)
}

// playSamples plays all tickets side by side: each makes its next move, and then one scan serves them all.
func (b *Board) playSamples(ctx context.Context, s *scanner.Scanner) error {
	for _, project := range s.Projects {
		if err := makeFirstCommit(ctx, repository(b.Dir, project.Name())); err != nil {
			return err
		}
	}
	rounds := 0
	for _, t := range samples() {
		rounds = max(rounds, len(t.moves))
		draft := tracker.Draft{Title: t.title, Description: t.description, Labels: []string{s.Projects[0].Project.Config.Label}}
		if _, err := b.tickets(t.project).Create(ctx, draft); err != nil {
			return err
		}
	}
	failures := scan(ctx, s)
	for round := range rounds {
		for _, t := range samples() {
			if err := b.move(ctx, s, t, round); err != nil {
				return errors.Join(fmt.Errorf("%s#%s: %w", t.project, t.id, err), failures)
			}
		}
		failures = errors.Join(failures, scan(ctx, s))
	}
	for _, t := range samples() {
		if err := b.backdate(t); err != nil {
			return errors.Join(err, failures)
		}
	}
	return errors.Join(b.tickets("shop").Post(ctx, liveSample, "approve"), failures)
}

// move does what the person does to a ticket in one round, which may be nothing.
func (b *Board) move(ctx context.Context, s *scanner.Scanner, t sample, round int) error {
	switch {
	case round >= len(t.moves):
		return nil
	case t.moves[round] != merge:
		return b.tickets(t.project).Post(ctx, t.id, t.moves[round])
	}
	row, found := scanner.Named(s.Projects, t.project).Find(t.id)
	if !found || !row.Facts.Pull.IsOpen() {
		return errors.New("it has no pull request to merge")
	}
	_, err := repository(b.Dir, t.project).Run(ctx, "merge", "--no-edit", row.Facts.Pull.Branch)
	return err
}

var commentTime = regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:.]+Z`)

// backdate moves the times in a ticket's file back by its age, which gives the charts some days to show.
func (b *Board) backdate(t sample) error {
	path := filepath.Join(b.ticketFolder(t.project), t.id+".md")
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	text = commentTime.ReplaceAllFunc(text, func(stamp []byte) []byte {
		at, _ := time.Parse(time.RFC3339Nano, string(stamp))
		return at.Add(-t.age).AppendFormat(nil, time.RFC3339Nano)
	})
	return os.WriteFile(path, text, 0o600)
}

// sample is a ticket of the board's demo. Its agents' answers are in recorded/PROJECT-ID.sh, within board.txtar.
type sample struct {
	project, id, title, description string
	// moves are what the person does, with a scan after each. Each is a comment, or merge.
	moves []string
	age   time.Duration
}

// merge is the move that merges the ticket's pull request.
const merge = "merge"

// liveSample is the shop's ticket that is approved last, so that its agent is at work while the board is open.
const liveSample = "8"

func samples() []sample {
	const day = 24 * time.Hour
	const misread = "The cart prints `1000`, and people read that as a thousand euros."
	var (
		approved = []string{"approve"}
		merged   = []string{"approve", merge}
		revised  = []string{
			"[REJECT] An order of exactly 50 euros ships for free too.",
			"Looks right. I will [APPROVE] once finance agrees.",
		}
		queued = []string{"[AFTER: 8]", "approve"}
		paused = []string{"[PAUSE] The rota changes next month."}
	)
	return []sample{
		{"shop", "1", "Show prices in euros and cents", misread, merged, 12 * day},
		{"shop", "2", "Round VAT to the nearest cent", "VAT on 1.99 is cut off, so invoices are a cent short.", merged, 9 * day},
		{"shop", "3", "Accept discount codes in any case", "`welcome` should work as `WELCOME` does.", merged, 5 * day},
		{"shop", "4", "Refuse negative quantities", "A quantity of -3 pays the customer.", approved, 26 * time.Hour},
		{"shop", "5", "Ship for free above 50 euros", "Shipping is 4.90 otherwise.", revised, 3 * time.Hour},
		{"shop", "6", "Let gift cards pay for part of an order", "Today a card must cover the whole amount.", nil, 50 * time.Minute},
		{"shop", "7", "Convert prices at the day's exchange rate", "Use the bank's rates.", approved, 3 * day},
		{"shop", "8", "Number invoices without gaps", "The auditor found that cancelled orders use up numbers.", nil, 0},
		{"shop", "9", "Put the invoice number on receipts", "Support cannot match receipts to invoices.", queued, 20 * time.Minute},
		{"handbook", "1", "Describe how refunds are paid", "Support is asked this every day.", merged, 9 * day},
		{"handbook", "2", "List the countries that we ship to", "The list is only in people's heads.", merged, 2 * day},
		{"handbook", "3", "Write up the on-call rota", "Who is called, and when?", paused, 7 * day},
	}
}
