package lessons

import (
	"cmp"
	"slices"

	"github.com/gosimple/slug"

	"threadsmith/internal/lists"
)

// Library is the merged lessons of one project.
type Library struct {
	Project string
	Lessons []Lesson
	// Quotable says that all who read the shared file may read this project's words.
	Quotable bool
}

// Offer is a lesson for the shared file, with the projects in which it is reliable.
type Offer struct {
	Lesson   Lesson
	Projects []string
}

// Offers lists the lessons that are reliable in two of the libraries, and that the shared file lacks.
// It leaves out any that a project has retired, and any that only projects which may not be quoted have.
func Offers(libraries []Library, shared []Lesson) (offers []Offer) {
	// settled holds the IDs and keys of the lessons that need no offer.
	settled := map[string]bool{}
	settle := func(lesson Lesson) { settled[lesson.ID], settled[Key(lesson.Text)] = true, true }
	for _, lesson := range shared {
		settle(lesson)
	}
	holders := map[string][]holding{}
	for i, library := range libraries {
		for _, lesson := range library.Lessons {
			if lesson.Mark == Retired {
				settle(lesson)
			} else if lesson.Confidence() >= Reliable {
				for _, name := range union([]string{lesson.ID, Key(lesson.Text)}) {
					holders[name] = append(holders[name], holding{library: i, lesson: lesson})
				}
			}
		}
	}
	for _, library := range lists.Keep(libraries, func(l Library) bool { return l.Quotable }) {
		for _, lesson := range library.Lessons {
			held := oncePerLibrary(slices.Concat(holders[lesson.ID], holders[Key(lesson.Text)]))
			isSettled := slices.ContainsFunc(held, func(h holding) bool { return settled[h.lesson.ID] || settled[Key(h.lesson.Text)] })
			if lesson.Confidence() < Reliable || len(held) < 2 || isSettled {
				continue
			}
			offers = append(offers, newOffer(lesson, held, libraries))
			for _, h := range held {
				settle(h.lesson)
			}
		}
	}
	return offers
}

// holding is a reliable lesson, and the place of the library that has it.
type holding struct {
	library int
	lesson  Lesson
}

func oncePerLibrary(held []holding) []holding {
	slices.SortStableFunc(held, func(a, b holding) int { return cmp.Compare(a.library, b.library) })
	return slices.CompactFunc(held, func(a, b holding) bool { return a.library == b.library })
}

// newOffer keeps the kind and the paths only where the projects agree on them.
func newOffer(quoted Lesson, held []holding, libraries []Library) Offer {
	offer := Offer{Lesson: Lesson{ID: quoted.ID, Text: quoted.Text, Kind: quoted.Kind, Paths: quoted.Paths}}
	for _, h := range held {
		project := libraries[h.library].Project
		offer.Projects = append(offer.Projects, project)
		if h.lesson.Kind != quoted.Kind {
			offer.Lesson.Kind = ""
		}
		if !slices.Equal(h.lesson.Paths, quoted.Paths) {
			offer.Lesson.Paths = nil
		}
		for _, ticket := range newest(h.lesson.Tickets, reliableFrom) {
			offer.Lesson.Tickets = append(offer.Lesson.Tickets, slug.Make(project)+"-"+ticket)
		}
	}
	return offer
}
