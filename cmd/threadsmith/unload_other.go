//go:build !linux

package main

// unloadProgram has no way to do its work on this system.
func unloadProgram() {}
