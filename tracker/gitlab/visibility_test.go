package gitlab

import (
	"testing"

	sdk "github.com/xanzy/go-gitlab"

	"threadsmith/tracker"
)

func TestAFeatureMayBeMorePrivateThanItsProject(t *testing.T) {
	for _, c := range []struct {
		project sdk.VisibilityValue
		feature sdk.AccessControlValue
		want    tracker.Visibility
	}{
		{sdk.PublicVisibility, sdk.EnabledAccessControl, tracker.Public},
		{sdk.PublicVisibility, sdk.PrivateAccessControl, tracker.Private},
		{sdk.InternalVisibility, sdk.EnabledAccessControl, tracker.Internal},
		{sdk.PrivateVisibility, sdk.EnabledAccessControl, tracker.Private},
		{"", "", ""},
	} {
		if got := visibilityOf(&sdk.Project{Visibility: c.project}, c.feature); got != c.want {
			t.Errorf("%q with %q: got %q", c.project, c.feature, got)
		}
	}
}
