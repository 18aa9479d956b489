package lessons

import (
	"cmp"
	"slices"
)

// Change is a lesson to propose, or more tickets for one that exists.
type Change struct {
	Lesson
	// Keys are those of the observations that it settles.
	Keys []string
}

// Memory is what earlier runs did, which no lessons file shows once a proposal is closed or a lesson deleted.
type Memory struct {
	// Read holds the keys that an agent has been shown.
	Read map[string]bool
	// Filed gives the ID of the lesson that each key went into.
	Filed map[string]string
	// Cited gives the tickets that were proposed for each lesson, by its ID.
	Cited map[string][]string
}

// NewMemory returns an empty Memory.
func NewMemory() Memory {
	return Memory{Read: map[string]bool{}, Filed: map[string]string{}, Cited: map[string][]string{}}
}

// Note takes in a change that was proposed.
func (m Memory) Note(c Change) {
	for _, key := range append(slices.Clip(c.Keys), c.ID) {
		m.Filed[key] = c.ID
	}
	m.Cited[c.ID] = union(m.Cited[c.ID], c.Tickets)
}

// Shelf is what is known already, against which observations are weighed: the lessons in files, and what earlier runs did.
type Shelf struct {
	Memory
	// Own holds the lessons of the file to change.
	Own []Lesson
	// Others holds those of any other file, or of another version of this one.
	Others []Lesson
}

// Sort splits groups into those that belong to a lesson already, under its ID, and the rest.
func (s Shelf) Sort(groups []Group) (filed, loose []Group) {
	ids := map[string]string{}
	for _, lesson := range slices.Concat(s.Others, s.Own) {
		ids[lesson.ID] = lesson.ID
		ids[Key(lesson.Text)] = lesson.ID
	}
	for _, g := range groups {
		if id := cmp.Or(ids[g.ID], s.Filed[g.ID]); id != "" {
			g.ID = id
			filed = append(filed, g)
		} else {
			loose = append(loose, g)
		}
	}
	return mergeByID(filed), loose
}

// maxTickets bounds the evidence that a lesson lists.
const maxTickets = 10

// Changes returns at most room new lessons, the best attested first, and the new tickets of old ones.
// Tickets that can raise no confidence are worth no change by themselves.
func (s Shelf) Changes(groups []Group, room int) []Change {
	filed, loose := s.Sort(groups)
	loose = slices.DeleteFunc(loose, func(g Group) bool { return !g.Worthy() })
	slices.SortStableFunc(loose, func(a, b Group) int { return len(b.Tickets) - len(a.Tickets) })
	var changes []Change
	for _, g := range loose {
		if len(changes) >= room {
			break
		}
		g.Tickets = newest(g.Tickets, maxTickets)
		changes = append(changes, Change{Lesson: g.Lesson, Keys: g.Keys})
	}
	worthwhile := len(changes) > 0
	for _, g := range filed {
		at := slices.IndexFunc(s.Own, func(l Lesson) bool { return l.ID == g.ID })
		retired := func(l Lesson) bool { return l.ID == g.ID && l.Mark == Retired }
		if at < 0 || retired(s.Own[at]) || slices.ContainsFunc(s.Others, retired) {
			continue
		}
		lesson := s.Own[at]
		cited := union(lesson.Tickets, s.Cited[g.ID])
		fresh := slices.DeleteFunc(slices.Clone(g.Tickets), func(id string) bool { return slices.Contains(cited, id) })
		fresh = newest(fresh, maxTickets-len(cited))
		if len(fresh) > 0 {
			worthwhile = worthwhile || len(lesson.Tickets) < ruleFrom
			lesson.Tickets = fresh
			changes = append(changes, Change{Lesson: lesson, Keys: g.Keys})
		}
	}
	if !worthwhile {
		return nil
	}
	return changes
}

// newest returns the last tickets of a list, or none if most is not positive.
func newest(tickets []string, most int) []string {
	count := max(min(most, len(tickets)), 0)
	return tickets[len(tickets)-count:]
}
