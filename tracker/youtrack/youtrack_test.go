package youtrack_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"threadsmith/internal/fake/youtracktest"
	"threadsmith/tracker"
	"threadsmith/tracker/trackertest"
)

func TestTheTeamCanUseTheBridgesTags(t *testing.T) {
	server := fresh(t)
	server.MakePrivateTag("from elsewhere")
	names := []string{"threadsmith:planned", "from elsewhere"}
	if err := server.Tracker().Relabel(t.Context(), server.Open(trackertest.Writer, tracker.Draft{Title: "Cart"}), names, nil); err != nil {
		t.Fatal(err)
	}
	for _, name := range names {
		if !server.TeamCanUse(name) {
			t.Errorf("%q is the bridge's alone", name)
		}
	}
}

func TestTheGuestIsNoLogin(t *testing.T) {
	server := fresh(t)
	server.SetQuirks(youtracktest.Quirks{Guest: true})
	server.ExpireTokens()
	if _, err := server.Tracker().Changes(t.Context(), "threadsmith", ""); err == nil || !strings.Contains(err.Error(), "guest") {
		t.Errorf("got %v", err)
	}
}

func TestAGroupThatCannotBeReadIsAnError(t *testing.T) {
	server := fresh(t)
	server.SetQuirks(youtracktest.Quirks{Before2026: true})
	self, _ := server.Tracker().Self(t.Context())
	for name, want := range map[string]string{youtracktest.Team: "2026.1", "group:nope": "does not exist"} {
		if _, err := server.Tracker().Named(t.Context(), self, name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", name, err)
		}
	}
	if named, err := server.Tracker().Named(t.Context(), self, self.Login); !named || err != nil {
		t.Errorf("a login: %v, %v", named, err)
	}
}

func TestHookWithADatabaseID(t *testing.T) {
	adapter := fresh(t).Tracker().(tracker.Hooked)
	for body, want := range map[string][]string{
		`{"id":"2-123","numberInProject":7,"project":{"shortName":"SHOP"}}`: {"SHOP-7"},
		`{"id":"2-123","project":{"shortName":"SHOP"}}`:                     nil,
	} {
		touched, err := adapter.Hook(http.Header{"X-Youtrack-Token": {"secret"}}, []byte(body), "secret")
		if err != nil || !slices.Equal(touched.Tickets, want) {
			t.Errorf("%s: %+v, %v", body, touched, err)
		}
	}
}
