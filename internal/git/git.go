// Package git runs the git program, with an environment that does not depend on where the bridge was started.
//
// git.go has the Runner, env.go builds its environment, and the process files make sure that
// cancelling a command ends its helpers too. remote.go ends a command whose host has stopped answering.
// ref.go checks names, and version.go git itself.
package git

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"
)

// Runner runs git in one place, with settings of its own.
type Runner struct {
	Dir string
	// Env holds NAME=value entries, and Config holds key=value entries. Both
	// travel in the environment, so they may hold secrets.
	Env    []string
	Config []string
	Stdin  io.Reader
	// Fatal matches the warnings that fail a command although git exits with 0.
	Fatal *regexp.Regexp

	isolated bool
	// service names the host that the command talks to over HTTP, if any.
	service string
}

// WithEnv returns a copy with more variables.
func (r Runner) WithEnv(env ...string) Runner {
	r.Env = slices.Concat(r.Env, env)
	return r
}

// WithConfig returns a copy with more settings.
func (r Runner) WithConfig(config ...string) Runner {
	r.Config = slices.Concat(r.Config, config)
	return r
}

// WithStdin returns a copy that reads input.
func (r Runner) WithStdin(input string) Runner {
	r.Stdin = strings.NewReader(input)
	return r
}

// Isolated returns a copy that ignores the user's and the system's settings,
// and those of git's variables that are not about certificates or its installation.
func (r Runner) Isolated() Runner {
	r.isolated = true
	return r.WithEnv("GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1").
		WithConfig("core.excludesFile="+os.DevNull, "core.attributesFile="+os.DevNull)
}

// EmptyTree is the ID of the tree with no files, which git knows without storing it.
const EmptyTree = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"

// Error is a git command that failed.
type Error struct {
	Command string
	Code    int
	Stderr  string
}

// ErrUnrelated means that two commits share no history.
var ErrUnrelated = errors.New("the commits share no history")

func (e *Error) Error() string {
	if e.Killed() {
		return strings.TrimSpace(fmt.Sprintf("git %s was ended by a signal. %s", e.Command, e.Stderr))
	}
	return fmt.Sprintf("git %s: %s", e.Command, e.Stderr)
}

// Killed reports whether a signal ended git, in which case its failure says nothing of the repository.
func (e *Error) Killed() bool { return e.Code < 0 }

// Is recognises the causes that git gives only in words.
func (e *Error) Is(target error) bool {
	switch target {
	case syscall.ENOSPC, syscall.EDQUOT:
		return strings.Contains(strings.ToLower(e.Stderr), target.Error())
	case ErrUnrelated:
		return strings.Contains(e.Stderr, "unrelated histories")
	}
	return false
}

// Run returns what git printed, less its last line end, also when it failed.
func (r Runner) Run(ctx context.Context, args ...string) (string, error) {
	var stdout strings.Builder
	err := r.Stream(ctx, &stdout, args...)
	return strings.TrimSuffix(stdout.String(), "\n"), err
}

// Test runs a command that answers no by exiting with 1.
func (r Runner) Test(ctx context.Context, args ...string) (bool, error) {
	_, err := r.Run(ctx, args...)
	if failed, ok := errors.AsType[*Error](err); ok && failed.Code == 1 {
		return false, nil
	}
	return err == nil, err
}

// Read hands git's output to read as it comes. If read fails, git is stopped.
func (r Runner) Read(ctx context.Context, read func(*bufio.Reader) error, args ...string) error {
	from, to := io.Pipe()
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		to.CloseWithError(r.Stream(ctx, to, args...))
	}()
	err := read(bufio.NewReaderSize(from, 64<<10))
	if err == nil {
		_, err = io.Copy(io.Discard, from)
	}
	from.CloseWithError(err)
	<-ended
	return err
}

// Stream is Run for output of any size.
func (r Runner) Stream(ctx context.Context, stdout io.Writer, args ...string) error {
	if r.service != "" {
		return r.streamOverHTTP(ctx, stdout, args)
	}
	return r.execute(ctx, stdout, new(bytes.Buffer), args)
}

// errorOutput gathers what git prints on its standard error.
type errorOutput interface {
	io.Writer
	fmt.Stringer
}

func (r Runner) execute(ctx context.Context, stdout io.Writer, stderr errorOutput, args []string) error {
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir = r.Dir
	cmd.Stdin = r.Stdin
	cmd.Stdout = stdout
	cmd.Stderr = stderr
	cmd.Env = r.environment()
	endWithHelpers(cmd)
	cmd.WaitDelay = 2 * time.Second

	err := cmd.Run()
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case err == nil && r.Fatal != nil && r.Fatal.MatchString(stderr.String()):
		return &Error{Command: args[0], Code: 0, Stderr: strings.TrimSpace(stderr.String())}
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case exited:
		return &Error{Command: args[0], Code: exit.ExitCode(), Stderr: strings.TrimSpace(stderr.String())}
	}
	// When the folder is missing, the error of the start would say that git is.
	if _, dirErr := os.Stat(cmp.Or(r.Dir, ".")); dirErr != nil {
		err = dirErr
	}
	return fmt.Errorf("git %s: %w", args[0], err)
}
