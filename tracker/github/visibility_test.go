package github

import (
	"testing"

	sdk "github.com/google/go-github/v66/github"

	"threadsmith/tracker"
)

func TestAnInternalRepositoryIsNotPrivate(t *testing.T) {
	for want, repo := range map[tracker.Visibility]*sdk.Repository{
		tracker.Public:   {Private: new(false), Visibility: new("public")},
		tracker.Internal: {Private: new(true), Visibility: new("internal")},
		tracker.Private:  {Private: new(true)},
		"":               {},
	} {
		if got := visibilityOf(repo); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
