package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
)

// machinePorts lists the TCP ports on which something listens outside the jobs' networks.
func machinePorts() []uint16 {
	const listening = 0x0a
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return nil
	}
	// The library advises netlink, which is faster with many sockets. This is too rare a call to be worth another dependency.
	v4, _ := proc.NetTCP()  //nolint:staticcheck // See above.
	v6, _ := proc.NetTCP6() //nolint:staticcheck // See above.
	var ports []uint16
	for _, socket := range slices.Concat(v4, v6) {
		if socket.St == listening {
			ports = append(ports, uint16(socket.LocalPort))
		}
	}
	return ports
}

// machineMemory returns the bytes that the bridge and its jobs can have before the kernel kills one, or 0 if that is not known.
func machineMemory() int64 { return memoryUnder("/") }

// memoryUnder takes the folder that holds proc and sys.
func memoryUnder(root string) int64 {
	proc, err := procfs.NewFS(filepath.Join(root, "proc"))
	if err != nil {
		return 0
	}
	info, err := proc.Meminfo()
	if err != nil || info.MemTotalBytes == nil || info.SwapTotalBytes == nil {
		return 0
	}
	memory := int64(*info.MemTotalBytes)
	groups, _ := os.ReadFile(filepath.Join(root, "proc/self/cgroup"))
	for line := range strings.Lines(string(groups)) {
		_, rest, _ := strings.Cut(strings.TrimSpace(line), ":")
		controller, group, _ := strings.Cut(rest, ":")
		name, known := map[string]string{"": "memory.max", "memory": "memory.limit_in_bytes"}[controller]
		// A group is also held to the limits of those above it, and a container sees its own as the top one.
		for ; known && filepath.IsAbs(group); group = filepath.Dir(group) {
			text, _ := os.ReadFile(filepath.Join(root, "sys/fs/cgroup", controller, group, name))
			if limit, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64); err == nil {
				memory = min(memory, limit)
			}
			known = group != "/"
		}
	}
	return memory + int64(*info.SwapTotalBytes)
}
