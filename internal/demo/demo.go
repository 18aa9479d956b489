// Package demo shows threadsmith at work with no account, key or network.
//
// Both demos unpack a sample project into a folder and run the real scanner on it, with the local tracker and an agent
// that replays recorded answers. tour.go takes one ticket round the loop in the terminal, with the files of tour.txtar.
// board.go fills the board with tickets in many states, with the files of board.txtar. demo.go holds what they share.
package demo

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/rogpeppe/go-internal/txtar"

	"threadsmith/config"
	"threadsmith/internal/git"
	"threadsmith/scanner"
)

// person is the name under which the demos comment and commit.
const person = "you"

// Opener makes a scanner for the projects of a config. Only the command knows the adapters that this takes.
type Opener func(configFile string) (*scanner.Scanner, error)

// unpack writes a demo's files into a folder, and returns the path of their config.
func unpack(archive []byte, dir string) (configFile string, err error) {
	return filepath.Join(dir, config.DefaultFile), txtar.Write(txtar.Parse(archive), dir)
}

// repository runs git as the person, free of this machine's settings.
func repository(dir, project string) git.Runner {
	return git.Runner{Dir: filepath.Join(dir, project)}.Isolated().WithConfig("user.name="+person, "user.email=you@example.com")
}

func makeFirstCommit(ctx context.Context, repository git.Runner) error {
	for _, args := range [][]string{{"init", "--initial-branch=main"}, {"add", "."}, {"commit", "--message=Start the project"}} {
		if _, err := repository.Run(ctx, args...); err != nil {
			return err
		}
	}
	return nil
}

// scan makes one pass, and returns all its errors.
func scan(ctx context.Context, s *scanner.Scanner) error {
	var failures error
	s.OnTurn = func(turn scanner.Turn) { failures = errors.Join(failures, turn.Err) }
	s.Scan(ctx)
	return failures
}
