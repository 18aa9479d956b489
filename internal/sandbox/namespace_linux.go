package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"slices"

	"golang.org/x/sys/unix"

	"threadsmith/internal/plaintext"
	"threadsmith/internal/sandbox/founder"
)

// newNamespace makes a namespace, with a network of its own if there are addresses to listen on in it.
//
// A process cannot open a socket in a network that it is not in. So a copy of this program, the founder, is started
// there, sends back the namespaces and some sockets, and ends. Bubblewrap starts it, since on some systems no other
// program may make a user namespace.
func newNamespace(ctx context.Context, addresses []netip.AddrPort) (*namespace, []net.Listener, error) {
	bwrap, err := exec.LookPath("bwrap")
	if err != nil {
		return nil, nil, err
	}
	// Whoever enters as user 0 may mount the cache. Commands run in a further namespace, with no rights over this one.
	args := []string{bwrap, "--unshare-user", "--uid", "0", "--gid", "0", "--dev-bind", "/", "/", "--chdir", "/"}
	if len(addresses) > 0 {
		args = append(args, "--unshare-net")
	}
	return runFounder(ctx, args, addresses)
}

// runFounder starts the founder behind a command line that puts it in a namespace.
func runFounder(ctx context.Context, prefix []string, addresses []netip.AddrPort) (*namespace, []net.Listener, error) {
	// This is the running program even if an upgrade has replaced its file.
	program, err := os.Open("/proc/self/exe")
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = program.Close() }()
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	theirs := os.NewFile(uintptr(pair[1]), "founder")
	defer func() { _ = errors.Join(unix.Close(pair[0]), theirs.Close()) }()

	args := slices.Concat(prefix, []string{fmt.Sprintf("/proc/self/fd/%d", founder.Channel+1), founder.Role})
	for _, address := range addresses {
		family := founder.IPv6
		if address.Addr().Is4() {
			family = founder.IPv4
		}
		args = append(args, family)
	}
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Env = []string{}
	cmd.ExtraFiles = []*os.File{theirs, program}
	// If bubblewrap alone is killed while it starts, its child waits for it for ever, and holds the output open.
	cmd.SysProcAttr = &unix.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return unix.Kill(-cmd.Process.Pid, unix.SIGKILL) }
	if said, err := cmd.CombinedOutput(); err != nil {
		return nil, nil, fmt.Errorf("the job's network was not made: %w: %.500s", err, plaintext.OneLine(string(said)))
	}
	return receiveNamespace(pair[0], addresses)
}

func receiveNamespace(socket int, addresses []netip.AddrPort) (*namespace, []net.Listener, error) {
	files, err := receiveFiles(socket, 2+len(addresses))
	if err != nil {
		return nil, nil, err
	}
	ns := &namespace{user: files[0], net: files[1]}
	if len(addresses) == 0 {
		_ = ns.net.Close()
		ns.net = nil
	}
	defer closeAll(files[2:])
	var listeners []net.Listener
	for i, file := range files[2:] {
		listener, err := listenOn(file, addresses[i])
		if err != nil {
			for _, opened := range listeners {
				_ = opened.Close()
			}
			ns.close()
			return nil, nil, err
		}
		listeners = append(listeners, listener)
	}
	return ns, listeners, nil
}

func receiveFiles(socket, count int) ([]*os.File, error) {
	control := make([]byte, unix.CmsgSpace(4*count))
	_, size, _, _, err := unix.Recvmsg(socket, make([]byte, 1), control, unix.MSG_CMSG_CLOEXEC|unix.MSG_DONTWAIT)
	if err != nil {
		return nil, err
	}
	messages, _ := unix.ParseSocketControlMessage(control[:size])
	var files []*os.File
	for _, message := range messages {
		descriptors, _ := unix.ParseUnixRights(&message)
		for _, descriptor := range descriptors {
			files = append(files, os.NewFile(uintptr(descriptor), "namespace"))
		}
	}
	if len(files) != count {
		closeAll(files)
		return nil, errors.New("the job's namespace was not handed over")
	}
	return files, nil
}

// listenOn binds a socket of another network. Even a low port will do, since this account owns that network.
func listenOn(socket *os.File, address netip.AddrPort) (net.Listener, error) {
	var local unix.Sockaddr = &unix.SockaddrInet6{Addr: address.Addr().As16(), Port: int(address.Port())}
	if address.Addr().Is4() {
		local = &unix.SockaddrInet4{Addr: address.Addr().As4(), Port: int(address.Port())}
	}
	descriptor := int(socket.Fd())
	err := cmp.Or(
		unix.SetsockoptInt(descriptor, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1),
		unix.Bind(descriptor, local),
		unix.Listen(descriptor, unix.SOMAXCONN),
	)
	if err != nil {
		return nil, fmt.Errorf("%s was not opened in the job's network: %w", address, err)
	}
	return net.FileListener(socket)
}
