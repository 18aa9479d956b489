//go:build !linux

package sandbox

import (
	"fmt"
	"os/exec"
	"strings"
)

// measureProcesses counts some processes with all that descend from them, and the bytes of memory that they hold.
// It finds none where there is no ps.
func measureProcesses(roots []int, _ int64) (count int, memory int64) {
	table, _ := exec.Command("/bin/ps", "-A", "-o", "pid=", "-o", "ppid=", "-o", "rss=").Output()
	children := map[int][]int{}
	resident := map[int]int64{}
	for line := range strings.Lines(string(table)) {
		var pid, parent int
		var kilobytes int64
		if _, err := fmt.Sscan(line, &pid, &parent, &kilobytes); err == nil {
			children[parent] = append(children[parent], pid)
			resident[pid] = kilobytes << 10
		}
	}
	for _, root := range roots {
		for _, pid := range descendants(root, children) {
			count++
			memory += resident[pid]
		}
	}
	return count, memory
}
