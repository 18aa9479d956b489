package sandbox

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"syscall"
	"time"
)

// grace is how long a command has to obey a request to stop, and its output to drain.
const grace = 2 * time.Second

// supervise runs a command until its first process ends, and then ends the others.
func supervise(ctx context.Context, start launch, dir string, streams Command, started func(pid int)) error {
	// Bubblewrap dies with the thread that started it, so that thread must outlive it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	cmd := exec.CommandContext(ctx, start.args[0], start.args[1:]...)
	cmd.Dir = dir
	cmd.Env = start.env.List()
	cmd.WaitDelay = grace
	var output pipes
	defer output.drain()
	if err := output.connect(cmd, streams); err != nil {
		return err
	}
	endTree, err := startTree(cmd)
	if err != nil {
		return err
	}
	defer endTree()
	started(cmd.Process.Pid)

	err = cmd.Wait()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return exitOf(err)
}

// exitOf turns the error of a command that did not succeed into an *ExitError.
func exitOf(err error) error {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		if status, ok := exit.Sys().(syscall.WaitStatus); ok && status.Signaled() {
			return &ExitError{128 + int(status.Signal())}
		}
		return &ExitError{exit.ExitCode()}
	}
	return err
}

// pipes carries a command's streams. Those of os/exec would make Wait last as
// long as any child that holds one.
type pipes struct {
	childEnds []*os.File
	readEnds  []*os.File
	copying   sync.WaitGroup
}

func (p *pipes) connect(cmd *exec.Cmd, streams Command) (err error) {
	cmd.Stdout, err = p.output(streams.Stdout)
	if err != nil {
		return err
	}
	cmd.Stderr = cmd.Stdout
	if streams.Stderr != nil {
		cmd.Stderr, err = p.output(streams.Stderr)
		if err != nil {
			return err
		}
	}
	if streams.Stdin != nil {
		cmd.Stdin, err = p.input(streams.Stdin)
	}
	return err
}

func (p *pipes) input(from io.Reader) (*os.File, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	p.childEnds = append(p.childEnds, r)
	go func() {
		defer func() { _ = w.Close() }()
		_, _ = io.Copy(w, from) // A command need not read its input.
	}()
	return r, nil
}

func (p *pipes) output(to io.Writer) (*os.File, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	p.childEnds = append(p.childEnds, w)
	p.readEnds = append(p.readEnds, r)
	p.copying.Go(func() {
		if to != nil {
			_, _ = io.Copy(to, r)
		}
		_, _ = io.Copy(io.Discard, r) // A writer that fails must not block the command.
	})
	return w, nil
}

// drain waits for the rest of the output, but not for a process that escaped with a pipe.
func (p *pipes) drain() {
	closeAll(p.childEnds)
	timer := time.AfterFunc(grace, func() { closeAll(p.readEnds) })
	p.copying.Wait()
	timer.Stop()
	closeAll(p.readEnds)
}

func closeAll(files []*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}
