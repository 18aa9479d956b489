package sandbox

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// access is what a command may do with a path.
type access int

const (
	hidden access = iota
	readable
	writable
)

// view says what a command may do with each path. The rule of the nearest
// folder decides, and what has no rule is hidden. Rules hold real paths, so
// that no symbolic link leads around one.
type view struct {
	rules map[string]access
	// links holds the symbolic links on the way to what is visible, with their targets.
	links map[string]string
}

func newView() view { return view{rules: map[string]access{}, links: map[string]string{}} }

// set gives a rule to each path that exists.
func (v view) set(a access, paths ...string) {
	for _, path := range paths {
		resolved, ok := realPath(path)
		if !ok {
			continue
		}
		v.rules[resolved] = a
		if a != hidden && resolved != path {
			v.keepLinks(path)
		}
	}
}

// keepLinks notes every symbolic link on the way to a path, so that the path works inside the sandbox as it is spelled.
func (v view) keepLinks(path string) {
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		target, err := os.Readlink(path)
		if err != nil {
			continue
		}
		parent, _ := realPath(filepath.Dir(path))
		link := filepath.Join(parent, filepath.Base(path))
		if _, seen := v.links[link]; seen {
			continue
		}
		v.links[link] = target
		if !filepath.IsAbs(target) {
			target = filepath.Join(parent, target)
		}
		v.keepLinks(target)
	}
}

// inherited returns the access that a real path would have without a rule of its own.
func (v view) inherited(path string) access {
	for path != filepath.Dir(path) {
		path = filepath.Dir(path)
		if a, ok := v.rules[path]; ok {
			return a
		}
	}
	return hidden
}

// paths returns the paths whose rule changes something, each folder before what it holds.
// The rule of a writable path always does: it keeps a command from putting a link in that place for the next to follow.
func (v view) paths() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(v.rules)), func(path string) bool {
		return v.rules[path] != writable && v.rules[path] == v.inherited(path)
	})
}

func realPath(path string) (string, bool) {
	if !filepath.IsAbs(path) {
		return "", false
	}
	resolved, err := filepath.EvalSymlinks(path)
	return resolved, err == nil
}

// within reports whether path is dir or lies under it, once links are followed.
func within(path, dir string) bool {
	path, _ = realPath(path)
	dir, ok := realPath(dir)
	const slash = string(filepath.Separator)
	return ok && strings.HasPrefix(path+slash, strings.TrimSuffix(dir, slash)+slash)
}
