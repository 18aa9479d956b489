package sandbox

import (
	"fmt"
	"os"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// measureProcesses counts some processes with all that descend from them, and the bytes of memory that they hold.
// Shared pages are counted once only if the sum would otherwise pass the limit, since that is slow.
func measureProcesses(roots []int, limit int64) (count int, memory int64) {
	all, _ := procfs.AllProcs()
	children := map[int][]int{}
	resident := map[int]int64{}
	for _, process := range all {
		if stat, err := process.Stat(); err == nil {
			children[stat.PPID] = append(children[stat.PPID], stat.PID)
			resident[stat.PID] = int64(stat.ResidentMemory())
		}
	}
	var members []int
	var files int64
	for _, root := range roots {
		tree := descendants(root, children)
		members = append(members, tree...)
		// The first process is bubblewrap, and the second is inside the sandbox.
		files += filesInMemory(tree[min(1, len(tree)-1)])
	}
	sum := func(of func(pid int) int64) int64 {
		total := files
		for _, pid := range members {
			total += of(pid)
		}
		return total
	}
	memory = sum(func(pid int) int64 { return resident[pid] })
	if memory > limit {
		memory = sum(shareOfMemory)
	}
	return len(members), memory
}

func shareOfMemory(pid int) int64 {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return 0
	}
	pages, _ := process.ProcSMapsRollup()
	return int64(pages.Pss)
}

// filesInMemory returns the size of the temporary folders that a process has to itself.
func filesInMemory(pid int) (size int64) {
	for _, dir := range []string{"/tmp", "/var/tmp", "/dev/shm"} {
		inside := fmt.Sprintf("/proc/%d/root%s", pid, dir)
		var disk unix.Statfs_t
		if unix.Statfs(inside, &disk) != nil || disk.Type != unix.TMPFS_MAGIC {
			continue
		}
		theirs, _ := os.Stat(inside)
		ours, _ := os.Stat(dir)
		if theirs != nil && !os.SameFile(theirs, ours) {
			size += int64((disk.Blocks - disk.Bfree) * uint64(disk.Bsize))
		}
	}
	return size
}
