//go:build !linux

package scanner

// unloadProgram has no way to do its work on this system.
func unloadProgram() {}
