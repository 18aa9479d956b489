package folder

import "golang.org/x/sys/unix"

// clone copies a folder without copying its data, where the file system can.
func clone(to, from string) bool { return unix.Clonefile(from, to, unix.CLONE_NOFOLLOW) == nil }
