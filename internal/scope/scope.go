// Package scope compares paths with the globs of a plan and of a config.
// Match and Overlap compare single patterns, and Bounds decides whether a change may touch a path. tests.go knows tests by their names.
package scope

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Match reports whether a path is the pattern itself, lies below it, or fits it as a glob.
// A name such as [id].tsx is thus matched although it reads as a glob.
func Match(pattern, name string) bool {
	pattern = path.Clean(strings.TrimPrefix(pattern, "/"))
	if name == pattern || pattern == "." || strings.HasPrefix(name, pattern+"/") {
		return true
	}
	return IsGlob(pattern) && doublestar.MatchUnvalidated(pattern, name)
}

// IsGlob reports whether a pattern may stand for other paths than itself.
func IsGlob(pattern string) bool { return strings.ContainsAny(pattern, "*?[{") }

// Any reports whether one of the patterns matches a path.
func Any(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return Match(pattern, name) })
}

// Overlap reports whether two patterns may match one path. When in doubt, they do.
func Overlap(a, b string) bool {
	if Match(a, b) || Match(b, a) {
		return true
	}
	if !mayBeMany(a) || !mayBeMany(b) {
		return false
	}
	rootA, rootB := Root(a), Root(b)
	extA, extB := path.Ext(a), path.Ext(b)
	extensionsDiffer := extA != extB && extA != "" && extB != "" && !IsGlob(extA+extB)
	return !extensionsDiffer && (Match(rootA, rootB) || Match(rootB, rootA))
}

// mayBeMany takes a name with no extension for a folder, unless it is capitalised like Makefile.
func mayBeMany(pattern string) bool {
	base := path.Base(pattern)
	return IsGlob(pattern) || path.Ext(base) == "" && base == strings.ToLower(base)
}

// Root is the part of a pattern that holds no wildcard.
func Root(pattern string) string {
	if !IsGlob(pattern) {
		return pattern
	}
	base, _ := doublestar.SplitPattern(pattern)
	return base
}

// Touching lists the globs that overlap one of the patterns.
func Touching(globs, patterns []string) []string {
	var touched []string
	for _, glob := range globs {
		if slices.ContainsFunc(patterns, func(pattern string) bool { return Overlap(glob, pattern) }) {
			touched = append(touched, glob)
		}
	}
	return touched
}

// Bounds say which paths a change may touch.
type Bounds struct {
	// Planned holds the plan's Files.
	Planned []string
	// Open allows every path that is not protected.
	Open bool
	// Exact takes each planned entry for one file.
	Exact bool
	// Protected holds the globs that a plan must name expressly.
	Protected []string
	// Always holds the globs that may change without being planned, such as lock files.
	Always []string
	// Locked holds the globs whose locks the work does not hold.
	Locked []string
}

// Allows reports whether a path may change. A protected one must be named by an
// entry that is itself protected, so that no broad glob opens it unnoticed.
func (b Bounds) Allows(name string) bool {
	switch {
	case Any(b.Locked, name):
		return false
	case b.Exact:
		return !b.protects(name) && (slices.Contains(b.Planned, name) || Any(b.Always, name))
	case !b.protects(name):
		return b.Open || Any(b.Planned, name) || Any(b.Always, name)
	}
	return slices.ContainsFunc(b.Planned, func(entry string) bool { return Match(entry, name) && b.protects(entry) })
}

// protects ignores case, as some file systems do.
func (b Bounds) protects(name string) bool {
	return slices.ContainsFunc(b.Protected, func(glob string) bool { return Match(strings.ToLower(glob), strings.ToLower(name)) })
}
