package gitea_test

import (
	"testing"

	sdk "code.gitea.io/sdk/gitea"

	"threadsmith/internal/fake/giteatest"
	"threadsmith/tracker"
	"threadsmith/tracker/gitea"
	"threadsmith/tracker/trackertest"
)

func TestARepositoryIsNoMorePublicThanItsOwner(t *testing.T) {
	t.Parallel()
	project := giteatest.NewLean(t)
	admin := project.Client(giteatest.Admin)
	for _, c := range []struct {
		owner     sdk.VisibleType
		isPrivate bool
		want      tracker.Visibility
	}{
		{sdk.VisibleTypePublic, false, tracker.Public},
		{sdk.VisibleTypePublic, true, tracker.Private},
		{sdk.VisibleTypeLimited, false, tracker.Internal},
		{sdk.VisibleTypePrivate, false, tracker.Private},
	} {
		owner := project.Repo + "-" + string(c.owner) + "-" + string(c.want)
		if _, _, err := admin.CreateOrg(sdk.CreateOrgOption{Name: owner, Visibility: c.owner}); err != nil {
			t.Fatal(err)
		}
		if _, _, err := admin.CreateOrgRepo(owner, sdk.CreateRepoOption{Name: "api", Private: c.isPrivate}); err != nil {
			t.Fatal(err)
		}
		access := sdk.AddCollaboratorOption{Permission: new(sdk.AccessModeWrite)}
		if _, err := admin.AddCollaborator(owner, "api", string(trackertest.Bridge), access); err != nil {
			t.Fatal(err)
		}
		service := project.ConfigAs(trackertest.Bridge)
		service.Project = owner + "/api"
		adapter, err := gitea.New(service)
		if err != nil {
			t.Fatal(err)
		}
		repo, err := adapter.Repo(t.Context())
		if err != nil || repo.Visibility != c.want || repo.TicketVisibility != c.want {
			t.Errorf("%s: got %+v, %v", owner, repo, err)
		}
	}
}
