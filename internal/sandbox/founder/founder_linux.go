package founder

import (
	"os"
	"syscall"
)

func init() {
	if len(os.Args) < 2 || os.Args[1] != Role {
		return
	}
	// In a program built with the race detector, os.Exit would first wait for a second.
	if err := handOver(os.Args[2:]); err != nil {
		_, _ = os.Stderr.WriteString(err.Error())
		syscall.Exit(1)
	}
	syscall.Exit(0)
}

func handOver(families []string) error {
	var descriptors []int
	for _, name := range []string{"user", "net"} {
		descriptor, err := syscall.Open("/proc/self/ns/"+name, syscall.O_RDONLY, 0)
		if err != nil {
			return os.NewSyscallError("open", err)
		}
		descriptors = append(descriptors, descriptor)
	}
	for _, name := range families {
		family := syscall.AF_INET
		if name == IPv6 {
			family = syscall.AF_INET6
		}
		descriptor, err := syscall.Socket(family, syscall.SOCK_STREAM, 0)
		if err != nil {
			return os.NewSyscallError("socket", err)
		}
		descriptors = append(descriptors, descriptor)
	}
	return os.NewSyscallError("sendmsg", syscall.Sendmsg(Channel, []byte{0}, syscall.UnixRights(descriptors...), nil, 0))
}
