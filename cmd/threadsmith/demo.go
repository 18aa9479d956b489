package main

import (
	"context"
	"log/slog"
	"net"
	"os"

	"github.com/spf13/cobra"

	"threadsmith/internal/demo"
	"threadsmith/scanner"
)

func (a *app) demoCommand() *cobra.Command {
	var (
		keep, serve bool
		listen      string
	)
	command := &cobra.Command{
		Use:     "demo",
		Short:   "Watch a sample ticket go from plan to merge, with no account, key or network",
		Example: "  threadsmith demo\n  threadsmith demo --keep\n  threadsmith demo --serve",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if command.Flags().Changed("listen") && !serve {
				return usagef("--listen needs --serve")
			}
			dir, err := os.MkdirTemp("", "threadsmith-demo-")
			if err != nil {
				return err
			}
			if keep {
				defer a.say("\nThe project, its ticket and its config are in %s", dir)
			} else {
				defer func() { _ = os.RemoveAll(dir) }()
			}
			if serve {
				return a.demoBoard(command.Context(), dir, listen)
			}
			return a.demoTour(command.Context(), dir)
		},
	}
	command.Flags().BoolVar(&keep, "keep", false, "keep the sample project's temporary folder")
	command.Flags().BoolVar(&serve, "serve", false, "show sample tickets on the board, which is a web page")
	command.Flags().StringVar(&listen, "listen", "127.0.0.1:7788", "with --serve, the `address` of the board on this machine")
	return command
}

// openDemo is a demo.Opener. It turns the log off, since a demo tells its own story.
func (a *app) openDemo(configFile string) (*scanner.Scanner, error) {
	a.configFile = configFile
	a.log = slog.New(slog.DiscardHandler)
	return a.newScanner(nil)
}

func (a *app) demoTour(ctx context.Context, dir string) error {
	tour := demo.Tour{Dir: dir, Open: a.openDemo, Out: a.rawOut}
	if isTerminal(a.stdin) && isTerminal(a.rawOut) {
		tour.Typed = a.stdin
	}
	return tour.Run(ctx)
}

func (a *app) demoBoard(ctx context.Context, dir, listen string) error {
	address, err := net.ResolveTCPAddr("tcp", listen)
	if err != nil || !address.IP.IsLoopback() {
		return usagef("--listen takes a loopback address such as 127.0.0.1:7788, not %q", listen)
	}
	board := demo.Board{Dir: dir, Open: a.openDemo, Listen: listen, Secrets: a.secrets, Out: a.stdout, Progress: a.stderr}
	board.OnTurn = func(turn scanner.Turn) {
		if turn.Err != nil && ctx.Err() == nil {
			a.warn("%s: %v", ticketName(turn.Project, turn.Ticket), turn.Err)
		}
	}
	return board.Serve(ctx)
}
