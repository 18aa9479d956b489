package jira_test

import (
	"errors"
	"testing"

	"threadsmith/internal/fake/jiratest"
	"threadsmith/internal/fake/polledtest"
	"threadsmith/tracker"
)

func TestThePartsOfAnEpicAreItsChildrenAndNoEpics(t *testing.T) {
	onBoth(t, func(t *testing.T, fresh starter) {
		site := fresh(t)
		site.SetQuirks(jiratest.Quirks{NoTask: true, NoLabelsOnCreate: true, ShortPages: true})
		epic := site.Open(writer, cart)
		site.Update(epic, func(ticket *polledtest.Ticket) { ticket.Type = "Epic" })
		part, err := site.Tracker().Create(t.Context(), tracker.Draft{Title: "Part", Labels: []string{enrol}, Parent: epic})
		if err != nil || part.Type != "Story" || !part.HasLabel(enrol) || site.Stored(part.ID).Epic != epic {
			t.Errorf("created %+v, %v", part, err)
		}
	})
}

func TestNoPartIsMoreOpenThanItsParent(t *testing.T) {
	onBoth(t, func(t *testing.T, fresh starter) {
		site := fresh(t)
		site.SetQuirks(jiratest.Quirks{NoSecurityOnScreen: true})
		parent := site.Open(writer, cart)
		site.MakeConfidential(parent)
		if part, err := site.Tracker().Create(t.Context(), tracker.Draft{Title: "Part", Parent: parent}); !errors.Is(err,
			tracker.ErrRefused) {
			t.Errorf("created %+v, %v", part, err)
		}
	})
}
