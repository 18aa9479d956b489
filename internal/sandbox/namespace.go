package sandbox

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
)

// namespace is a user namespace that a job's commands start from, and the network that it owns, if any.
// No process holds them: they last as long as these files are open or a command is in them.
type namespace struct{ user, net *os.File }

func (ns *namespace) close() { closeAll([]*os.File{ns.user, ns.net}) }

// enter returns the start of a command line that runs the rest inside. Bubblewrap cannot join a network by itself.
func (ns *namespace) enter() ([]string, error) {
	nsenter, err := systemProgram("nsenter")
	if err != nil {
		return nil, err
	}
	// The files are named rather than handed down, so that the command does not inherit them.
	self, err := os.Readlink("/proc/self")
	name := func(file *os.File) string { return fmt.Sprintf("/proc/%s/fd/%d", self, file.Fd()) }
	args := []string{nsenter, "--preserve-credentials", "--user=" + name(ns.user)}
	if ns.net != nil {
		args = append(args, "--net="+name(ns.net))
	}
	return args, err
}

// listen opens more listeners in the namespace's network.
func (ns *namespace) listen(ctx context.Context, addresses []netip.AddrPort) ([]net.Listener, error) {
	enter, err := ns.enter()
	if err != nil {
		return nil, err
	}
	same, listeners, err := runFounder(ctx, enter, addresses)
	if err == nil {
		same.close()
	}
	return listeners, err
}

// systemProgram finds a program that runs outside the sandbox, and so must not come from a job's PATH.
func systemProgram(name string) (string, error) {
	found, err := exec.LookPath(name)
	for _, dir := range []string{"/usr/bin", "/bin", "/usr/sbin"} {
		if err != nil && exists(filepath.Join(dir, name)) {
			return filepath.Join(dir, name), nil
		}
	}
	return found, err
}
