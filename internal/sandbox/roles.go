package sandbox

import (
	"errors"
	"fmt"
	"os"
	"syscall"
)

// The first arguments with which this program is started to do a small task inside a sandbox.
const (
	founderRole = "threadsmith-found-namespace"
	relayRole   = "threadsmith-relay"
)

// init takes over before main does, so that any program that links this package can play these roles, as tests must.
func init() {
	if len(os.Args) < 2 {
		return
	}
	var err error
	switch os.Args[1] {
	case founderRole:
		err = found(os.Args[2:])
	case relayRole:
		err = relay(os.Args[2:])
	default:
		return
	}
	code := 0
	if exit, exited := errors.AsType[*ExitError](err); exited {
		code = exit.Code
	} else if err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	// In a program built with the race detector, os.Exit would first wait for a second.
	syscall.Exit(code)
}
