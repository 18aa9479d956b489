package lessons

import (
	"cmp"
	"slices"
	"strings"

	"threadsmith/internal/scope"
)

// Need says what a job is about.
type Need struct {
	// Kind is the only kind that is wanted, if any.
	Kind  Kind
	Paths []string
	// Roaming is set when the job may reach other paths too, whose lessons then come last.
	Roaming bool
	// Room is in bytes.
	Room int
}

// InForce leaves out retired lessons and repeats. Retiring a lesson in one list retires it in all.
func InForce(lists ...[]Lesson) []Lesson {
	all := slices.Concat(lists...)
	// excluded holds IDs and keys.
	excluded := map[string]bool{}
	for _, lesson := range all {
		if lesson.Confidence() < Tentative {
			excluded[lesson.ID] = true
			excluded[Key(lesson.Text)] = true
		}
	}
	return slices.DeleteFunc(all, func(lesson Lesson) bool {
		key := Key(lesson.Text)
		drop := excluded[lesson.ID] || excluded[key]
		excluded[key] = true // Any later lesson with this text is a repeat.
		return drop
	})
}

// Concerns reports whether the lesson bears on work in some paths.
func (l Lesson) Concerns(paths []string) bool {
	return len(l.Paths) == 0 || len(scope.Touching(l.Paths, paths)) > 0
}

// Advice is the lesson as an agent reads it.
func (l Lesson) Advice() string {
	advice := l.Text
	if l.Confidence() == Rule {
		advice = "Rule: " + advice
	}
	if len(l.Paths) > 0 {
		advice += " (for " + strings.Join(l.Paths, ", ") + ")"
	}
	return advice
}

// numbering is about what a prompt takes to number one entry, in bytes.
const numbering = 8

// Choose returns the lessons that fit a need: those for its paths first, then the surest, then the best attested.
func Choose(all []Lesson, need Need) []Lesson {
	var near, far []Lesson
	for _, lesson := range all {
		if need.Kind != "" && lesson.Kind != "" && lesson.Kind != need.Kind {
			continue
		}
		if lesson.Concerns(need.Paths) {
			near = append(near, lesson)
		} else if need.Roaming {
			far = append(far, lesson)
		}
	}
	slices.SortStableFunc(near, byPriority)
	slices.SortStableFunc(far, byPriority)

	var chosen []Lesson
	room := need.Room
	for _, lesson := range slices.Concat(near, far) {
		size := len(lesson.Advice()) + numbering
		if size <= room {
			chosen = append(chosen, lesson)
			room -= size
		}
	}
	return chosen
}

// byPriority puts the surer lesson first, then the one that names paths, then the one with more tickets.
func byPriority(a, b Lesson) int {
	namesPaths := func(l Lesson) int { return min(len(l.Paths), 1) }
	return cmp.Or(
		cmp.Compare(b.Confidence(), a.Confidence()),
		cmp.Compare(namesPaths(b), namesPaths(a)),
		cmp.Compare(len(b.Tickets), len(a.Tickets)),
	)
}
