package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"

	"golang.org/x/sys/unix"

	"threadsmith/internal/plaintext"
)

// The files that the founder of a namespace is started with.
const (
	founderSocket  = 3
	founderProgram = 4
)

// newNamespace makes a namespace, with a network of its own if there are addresses to listen on in it.
//
// A process cannot open a socket in a network that it is not in. So a copy of this program, the founder, is started
// there, sends back the namespaces and the listeners, and ends. Bubblewrap starts it, since on some systems no other
// program may make a user namespace.
func newNamespace(ctx context.Context, addresses []string) (*namespace, []net.Listener, error) {
	bwrap, err := exec.LookPath("bwrap")
	if err != nil {
		return nil, nil, err
	}
	// Whoever enters as user 0 may mount the cache. Commands run in a further namespace, with no rights over this one.
	args := []string{bwrap, "--unshare-user", "--uid", "0", "--gid", "0", "--dev-bind", "/", "/", "--chdir", "/"}
	if len(addresses) > 0 {
		args = append(args, "--unshare-net", "--cap-add", "CAP_NET_BIND_SERVICE")
	}
	return runFounder(ctx, args, addresses)
}

// runFounder starts the founder behind a command line that puts it in a namespace.
func runFounder(ctx context.Context, prefix, addresses []string) (*namespace, []net.Listener, error) {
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

	args := slices.Concat(prefix, []string{fmt.Sprintf("/proc/self/fd/%d", founderProgram), founderRole}, addresses)
	founder := exec.CommandContext(ctx, args[0], args[1:]...)
	founder.Env = []string{}
	founder.ExtraFiles = []*os.File{theirs, program}
	if said, err := founder.CombinedOutput(); err != nil {
		return nil, nil, fmt.Errorf("the job's network was not made: %w: %.500s", err, plaintext.OneLine(string(said)))
	}
	return receiveNamespace(pair[0], len(addresses))
}

func receiveNamespace(socket, addresses int) (*namespace, []net.Listener, error) {
	files, err := receiveFiles(socket, 2+addresses)
	if err != nil {
		return nil, nil, err
	}
	ns := &namespace{user: files[0], net: files[1]}
	if addresses == 0 {
		_ = ns.net.Close()
		ns.net = nil
	}
	defer closeAll(files[2:])
	var listeners []net.Listener
	for _, file := range files[2:] {
		listener, err := net.FileListener(file)
		if err != nil {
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

// found is the founder's whole work.
func found(addresses []string) error {
	var descriptors []int
	for _, name := range []string{"user", "net"} {
		descriptor, err := unix.Open("/proc/self/ns/"+name, unix.O_RDONLY, 0)
		if err != nil {
			return err
		}
		descriptors = append(descriptors, descriptor)
	}
	for _, address := range addresses {
		listener, err := net.Listen("tcp", address)
		if err != nil {
			return err
		}
		file, err := listener.(*net.TCPListener).File()
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }()
		descriptors = append(descriptors, int(file.Fd()))
	}
	return unix.Sendmsg(founderSocket, []byte{0}, unix.UnixRights(descriptors...), nil, 0)
}
