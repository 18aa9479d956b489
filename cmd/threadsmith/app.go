package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"threadsmith/config"
	"threadsmith/internal/checkout"
	"threadsmith/internal/secrets"
	"threadsmith/scanner"
	"threadsmith/stages"
	"threadsmith/tracker/quota"
)

// app is one run of the program.
type app struct {
	stdin io.Reader
	// stdout and stderr mask every known secret. rawOut and rawErr are for asking about the terminal.
	stdout, stderr io.Writer
	rawOut, rawErr io.Writer
	screen         *screen
	log            *slog.Logger
	secrets        *secrets.Set
	quotas         *quota.Set

	configFile, project string
	configNamed, json   bool
	config              *config.Config

	// drains is set by the commands that let jobs finish once draining is closed.
	drains   atomic.Bool
	draining chan struct{}
}

func newApp(stdin io.Reader, stdout, stderr io.Writer) *app {
	a := &app{stdin: stdin, rawOut: stdout, rawErr: stderr, secrets: new(secrets.Set), quotas: new(quota.Set), draining: make(chan struct{})}
	a.screen = newScreen(stderr, a.secrets)
	a.stdout, a.stderr = &masked{out: above{a.screen, stdout}, secrets: a.secrets}, &masked{out: above{a.screen, stderr}, secrets: a.secrets}
	a.log = slog.New(progress{out: a.stderr})
	return a
}

func (a *app) jsonFlag(command *cobra.Command) *cobra.Command {
	command.Flags().BoolVar(&a.json, "json", false, "print JSON")
	return command
}

func (a *app) projectFlag(command *cobra.Command) *cobra.Command {
	command.Flags().StringVar(&a.project, "project", "", "only the project of this `name`")
	_ = command.RegisterFlagCompletionFunc("project", a.completeProjects)
	return command
}

// findConfig lets commands work from any folder of a checkout. It looks no higher, where others may write.
func (a *app) findConfig(command *cobra.Command) {
	a.configNamed = command.Flags().Changed("config")
	if a.configNamed {
		return
	}
	if _, err := os.Lstat(a.configFile); err != nil {
		if top, err := checkout.Top(command.Context()); err == nil {
			a.configFile = fromHere(filepath.Join(top, a.configFile))
		}
	}
}

// here is the working folder as git names it, or is empty if it has gone.
func here() string {
	dir, _ := os.Getwd()
	dir, _ = filepath.EvalSymlinks(dir)
	return dir
}

// fromHere shortens a path in the working folder. A path with .. would mean two things below a link.
func fromHere(path string) string {
	if short, err := filepath.Rel(here(), path); err == nil && filepath.IsLocal(short) {
		return short
	}
	return path
}

func (a *app) loadConfig() (err error) {
	a.config, err = config.Load(a.configFile, kinds())
	if err != nil {
		return err
	}
	for _, name := range a.config.SecretVariables() {
		a.secrets.Add(strings.TrimSpace(os.Getenv(name)))
	}
	return nil
}

// projects returns those that the command is about.
func (a *app) projects() ([]config.Project, error) {
	if err := a.loadConfig(); err != nil {
		return nil, err
	}
	if a.project == "" {
		return a.config.Projects, nil
	}
	var names []string
	for _, project := range a.config.Projects {
		names = append(names, project.Name)
		if project.Name == a.project {
			return []config.Project{project}, nil
		}
	}
	return nil, usagef("%s has no project %q; it has %s", a.configFile, a.project, strings.Join(names, ", "))
}

// boards opens the projects that the command is about. It makes no request.
func (a *app) boards() ([]*scanner.Board, error) {
	projects, err := a.projects()
	var boards []*scanner.Board
	for _, project := range projects {
		board, err := a.open(project)
		if err != nil {
			return nil, usagef("%s: project %s: %w", a.configFile, project.Name, err)
		}
		boards = append(boards, board)
	}
	return boards, err
}

// setup lacks only the tracker and the host when it comes with an error.
func (a *app) setup(project config.Project) (stages.Setup, error) {
	setup := stages.Setup{Config: project, Secrets: a.secrets, Log: a.log.With("project", project.Name), Hidden: []string{a.config.File, a.config.StateDir, a.config.Fleet.KeyFile}}
	for _, other := range a.config.Projects {
		if other.SharesTickets(project) {
			setup.Siblings = append(setup.Siblings, other)
		}
		setup.Hidden = append(setup.Hidden, other.Tracker.Path, other.Tracker.App.KeyFile, other.Host.App.KeyFile)
		if filepath.IsAbs(other.Commit.Key) {
			setup.Hidden = append(setup.Hidden, other.Commit.Key)
		}
	}
	setup.Hidden = slices.Compact(slices.Sorted(slices.Values(slices.DeleteFunc(setup.Hidden, func(path string) bool { return path == "" }))))
	// Two configs may use one name, and one state folder, for different repositories.
	t, h := project.Tracker, project.Host
	place := sha256.Sum256(fmt.Append(nil, []string{t.URL, t.Project, t.Path, h.URL, h.Project, h.Path}))
	setup.Dir = filepath.Join(a.config.StateDir, fmt.Sprintf("%s-%.4x", project.Name, place))
	project.Tracker, project.Host = a.withLogin(t), a.withLogin(h)
	var err error
	setup.Tracker, setup.Host, err = connect(project, a.quotas)
	return setup, err
}

func (a *app) open(project config.Project) (*scanner.Board, error) {
	setup, err := a.setup(project)
	if err != nil {
		return nil, err
	}
	opened, err := stages.Open(setup)
	if err != nil {
		return nil, err
	}
	board, t, h := scanner.NewBoard(opened), a.withLogin(project.Tracker), a.withLogin(project.Host)
	board.NextPoll = func() time.Time {
		return slices.MaxFunc([]time.Time{a.quotas.NextPoll(t), a.quotas.NextPoll(h)}, time.Time.Compare)
	}
	return board, nil
}

func (a *app) newScanner(onTurn func(scanner.Turn)) (*scanner.Scanner, error) {
	boards, err := a.boards()
	if err != nil {
		return nil, err
	}
	return &scanner.Scanner{Boards: boards, Concurrency: a.config.Concurrency, Draining: a.draining, OnTurn: onTurn}, nil
}

// ticket finds the project of a number, key or URL.
func (a *app) ticket(ctx context.Context, ref string) (*scanner.Board, string, error) {
	boards, err := a.boards()
	if err != nil {
		return nil, "", err
	}
	boards = slices.DeleteFunc(boards, func(b *scanner.Board) bool { _, ok := b.Tracker.TicketID(ref); return !ok })
	if len(boards) == 0 {
		return nil, "", usagef("%q is not the number, key or URL of a ticket in these projects", ref)
	}
	first := boards[0]
	id, _ := first.Tracker.TicketID(ref)
	if len(boards) == 1 {
		return first, id, nil
	}
	if slices.ContainsFunc(boards, func(b *scanner.Board) bool { return !b.Config.SharesTickets(first.Config) }) {
		return nil, "", ambiguous("ticket "+ref, boards)
	}
	c, err := first.Read(ctx, id)
	for i := 1; i < len(boards) && errors.Is(err, stages.ErrGone); i++ {
		c, err = boards[i].Read(ctx, id) // Another's filter may let it through.
	}
	if err != nil {
		return nil, "", err
	}
	return boards[slices.IndexFunc(boards, func(b *scanner.Board) bool { return b.Policy().Owns(&c.Facts) })], id, nil
}

func ambiguous(what string, boards []*scanner.Board) error {
	var names []string
	for _, board := range boards {
		names = append(names, board.Config.Name)
	}
	return usagef("%s could be in any of %s; choose with --project", what, strings.Join(names, ", "))
}
