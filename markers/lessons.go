package markers

import (
	"threadsmith/internal/plaintext"
)

// What an agent learned is kept only in its report. This file writes that list and reads it back.

const lessonsTitle = "Lessons"

// LessonsPassage lists lessons for a report. With none, the report shows nothing.
func LessonsPassage(lessons []string) Passage {
	return Passage{Title: lessonsTitle, Text: plaintext.Bullets(lessons)}
}

// Lessons returns those that a report lists, each as Markdown.
func (e Event) Lessons() []string { return e.listUnder(lessonsTitle) }
