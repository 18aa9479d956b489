//go:build !darwin

package folder

// clone is not needed on Linux, where an ordinary copy shares data if the file system can.
func clone(_, _ string) bool { return false }
