package polled_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"threadsmith/internal/fake/polledtest"
	"threadsmith/tracker"
	"threadsmith/tracker/trackertest"
)

func TestAPartInheritsWhatItNeeds(t *testing.T) {
	onEach(t, func(t *testing.T, f *fake) {
		f.RequireArea()
		f.service.Filter = f.either("component = Web AND labels = q3", "Subsystem: Web tag: q3")
		epic := f.Open(writer, tracker.Draft{Title: "Checkout"})
		parent := f.Open(writer, tracker.Draft{Title: "Cart", Labels: []string{enrol, "q3", "urgent"}})
		f.Update(parent, func(ticket *polledtest.Ticket) {
			ticket.Components = []string{"Web"}
			ticket.Area = "Payments"
			ticket.Epic = epic
			ticket.Confidential = true
		})
		draft := tracker.Draft{Title: "Part", Labels: []string{enrol}}
		if _, err := f.adapter().Create(t.Context(), draft); !errors.Is(err, tracker.ErrRefused) || !strings.Contains(err.Error(), "Area") {
			t.Errorf("a ticket without the required field gave %v", err)
		}
		draft.Parent = parent
		made, err := f.adapter().Create(t.Context(), draft)
		f.must(err)
		part, err := f.adapter().Ticket(t.Context(), made.ID)
		f.must(err)
		stored := f.Stored(made.ID)
		if !part.Confidential || !slices.Equal(part.Labels, []string{enrol, "q3"}) || stored.Area != "Payments" ||
			stored.Epic != f.either(epic, "") {
			t.Errorf("the part is %+v", stored)
		}
	})
}

func TestApproversAreLookedUp(t *testing.T) {
	onEach(t, func(t *testing.T, f *fake) {
		adapter := f.adapter()
		account := f.mustRead(f.open()).Author
		isCloud := f.service.User != ""
		f.Profile(trackertest.CI, func(a *polledtest.Account) { a.Inactive = true })
		for name, want := range map[string]bool{
			"group:" + polledtest.Approvers: true, polledtest.Approvers: true, account.ID: true, "writer@example.test": true,
			"writer":        !isCloud,
			"group:release": false, "group:writer": false, "wrtier": false, "write": false, "The writer": false,
			"wrtier@example.test":                false,
			account.ID[:len(account.ID)-1] + "9": false, "ci-bot@example.test": false,
		} {
			if got, err := adapter.(tracker.Directory).Knows(t.Context(), name); err != nil || got != want {
				t.Errorf("Knows(%q) = %v, %v", name, got, err)
			}
		}
	})
}

func (f *fake) mustRead(id string) tracker.Ticket {
	f.t.Helper()
	ticket, err := f.adapter().Ticket(f.t.Context(), id)
	f.must(err)
	return ticket
}

func TestFieldsAndTheEpic(t *testing.T) {
	onEach(t, func(t *testing.T, f *fake) {
		f.service.Fields = []string{"area", "No such field"}
		epic, id := f.open(), f.open()
		f.Update(id, func(ticket *polledtest.Ticket) {
			ticket.Area = "Payments"
			ticket.Environment = "Safari **17**"
			ticket.Epic = epic
		})
		fields, err := f.adapter().(tracker.FieldReader).Fields(t.Context(), id)
		if want := []tracker.Field{
			{Name: "Environment", Value: "Safari **17**"}, {Name: "area", Value: "Payments"},
		}; err != nil || !slices.Equal(fields, want) {
			t.Errorf("the fields are %q, %v", fields, err)
		}
		links, err := f.adapter().(tracker.Surroundings).Links(t.Context(), id)
		if err != nil || !slices.Equal(links, []tracker.Link{{Kind: tracker.LinkParent, ID: epic}}) {
			t.Errorf("the links are %v, %v", links, err)
		}
	})
}
