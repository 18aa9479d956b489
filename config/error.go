package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Error is a mistake in the config, with the way to fix it.
type Error struct {
	File string
	// Line is 0 where the file could not be read.
	Line    int
	Problem string
	Fix     string
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return fmt.Sprintf("%s: %s; %s", e.File, e.Problem, e.Fix)
	}
	return fmt.Sprintf("%s:%d: %s; %s", e.File, e.Line, e.Problem, e.Fix)
}

// firstError keeps the first error, so that checks can follow one another without returning errors.
type firstError struct {
	file string
	err  *Error
}

func (f *firstError) add(line int, problem, fix string) {
	if f.err == nil {
		f.err = &Error{File: f.file, Line: line, Problem: problem, Fix: fix}
	}
}

// location is a key of the file. One that the file lacks has no node, and its parent's line.
type location struct {
	errors *firstError
	node   *node
	// path names the key in errors, as in "limits.lease".
	path string
	line int
}

func (at location) key(name string) location {
	return at.inner(at.node.get(name), strings.TrimPrefix(at.path+"."+name, "."))
}

// item is an entry of a list, which a lone value may stand for.
func (at location) item(i int) location {
	if at.node == nil || i >= len(at.node.items) {
		return at
	}
	if at.path == "projects" {
		at.path = "" // The line says which project, and its keys go by their own names.
	}
	return at.inner(at.node.items[i], at.path)
}

func (at location) inner(n *node, path string) location {
	at.node = n
	at.path = path
	if n != nil {
		at.line = n.line
	}
	return at
}

// given reports whether the file has a value here.
func (at location) given() bool { return at.node != nil && at.node.shape != empty }

// fail reports a problem, which reads on from the name of the key.
func (at location) fail(problem, fix string) {
	at.errors.add(at.line, cmp.Or(at.path, "this entry")+" "+problem, fix)
}

func (at location) oneOf(value string, choices ...string) {
	if !slices.Contains(choices, value) {
		at.fail(fmt.Sprintf("cannot be %q", value), suggest(value, choices))
	}
}

// suggest names the choice that was probably meant, or else all of them.
func suggest(typed string, choices []string) string {
	typed = strings.ToLower(typed)
	distance := func(choice string) int {
		if strings.HasPrefix(choice, typed+"_") || strings.HasSuffix(choice, "_"+typed) {
			return 1 // It is part of a longer key, as timeout is of job_timeout.
		}
		return levenshtein.ComputeDistance(typed, choice)
	}
	nearest := slices.MinFunc(choices, func(a, b string) int { return distance(a) - distance(b) })
	// Longer words may have more typos, but something of the word must be left.
	tolerated := min(3, (len(nearest)+1)/3+len(typed)/4, len(nearest)-2)
	if distance(nearest) <= tolerated {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	return "use one of " + strings.Join(choices, ", ")
}
