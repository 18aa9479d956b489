package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"threadsmith/internal/egress"
)

// A wrapper may give a command a network in which the machine's loopback is out of reach. The bridge then listens on
// sockets in a folder, each named after an address. The relay, which is this program run inside the wrapper, listens on
// those addresses and passes connections on.

// gatewayMark starts the name of the gateway's socket, and sorts it first.
const gatewayMark = "+"

// relayRole is the first argument with which this program is the relay.
const relayRole = "threadsmith-relay"

// init takes over before main does, so that any program that links this package can be the relay, as tests must.
func init() {
	if len(os.Args) < 2 || os.Args[1] != relayRole {
		return
	}
	err := relay(os.Args[2:])
	code := 0
	if exit, exited := errors.AsType[*ExitError](err); exited {
		code = exit.Code
	} else if err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	syscall.Exit(code) // In a program built with the race detector, os.Exit would first wait for a second.
}

func relayProgram() string {
	program, _ := os.Executable() // A wrapper in which it cannot be run does without.
	return program
}

// offerSockets opens the bridge's end.
func (c *connection) offerSockets(p *policy) error {
	box := c.session.box
	gateway, err := box.gatewayAddress()
	if err != nil {
		return err
	}
	// The state folder's path may be too long for a socket.
	p.sockets, err = os.MkdirTemp("", "threadsmith")
	if err != nil {
		return err
	}
	c.closers.add(func() { _ = os.RemoveAll(p.sockets) })
	p.allow(readable, p.sockets, relayProgram())
	listener, err := net.Listen("unix", filepath.Join(p.sockets, gatewayMark+gateway))
	if err != nil {
		return err
	}
	go box.gateway.Serve(c.open, listener, "")
	for _, target := range p.rules.Loopback() {
		listener, err := net.Listen("unix", filepath.Join(p.sockets, target.Listener().String()))
		if err != nil {
			return err
		}
		go forward(c.open, listener, target)
	}
	return nil
}

// relay takes the folder of sockets and a command, and ends as the command does. With no arguments it only shows that it can run.
func relay(args []string) error {
	if len(args) < 2 {
		return nil
	}
	// A wrapper that hides the folder may still share the machine's network.
	sockets, _ := os.ReadDir(args[0])
	for _, socket := range sockets {
		address, isGateway := strings.CutPrefix(socket.Name(), gatewayMark)
		listener, err := net.Listen("tcp", address)
		if err == nil {
			dial := func() (net.Conn, error) { return net.Dial("unix", filepath.Join(args[0], socket.Name())) }
			go egress.Forward(context.Background(), listener, dial)
		} else if isGateway {
			break // The bridge has this port, so the wrapper shares the machine's network.
		}
	}
	command := exec.Command(args[1], args[2:]...)
	command.Stdin, command.Stdout, command.Stderr = os.Stdin, os.Stdout, os.Stderr
	stops := make(chan os.Signal, 1)
	signal.Notify(stops, syscall.SIGTERM, os.Interrupt)
	if err := command.Start(); err != nil {
		return err
	}
	go func() { _ = command.Process.Signal(<-stops) }()
	return exitOf(command.Wait())
}
