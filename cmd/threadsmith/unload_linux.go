package main

import (
	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// unloadProgram gives the system back the pages of the program's own file. Half of them belong to libraries that only the start
// has touched, and the others are loaded again when needed. It is only advice to the kernel, so a failure changes nothing.
func unloadProgram() {
	self, err := procfs.Self()
	if err != nil {
		return
	}
	mappings, _ := self.ProcMaps()
	for _, mapping := range mappings {
		isFile := mapping.Inode != 0
		if isFile && !mapping.Perms.Write {
			_, _, _ = unix.Syscall(unix.SYS_MADVISE, mapping.StartAddr, mapping.EndAddr-mapping.StartAddr, unix.MADV_PAGEOUT)
		}
	}
}
