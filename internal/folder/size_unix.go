//go:build unix

package folder

import (
	"io/fs"
	"syscall"
)

// allocated leaves out the holes of a sparse file.
func allocated(info fs.FileInfo) int64 { return info.Sys().(*syscall.Stat_t).Blocks * 512 }

// Free returns the bytes that are left on a folder's disk, or 0 if that is not known.
func Free(dir string) int64 {
	var disk syscall.Statfs_t
	_ = syscall.Statfs(dir, &disk)
	return int64(disk.Bavail * uint64(disk.Bsize))
}
