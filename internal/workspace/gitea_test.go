package workspace

import (
	"testing"

	sdk "code.gitea.io/sdk/gitea"

	"threadsmith/internal/expect"
	"threadsmith/internal/fake/giteatest"
	"threadsmith/tracker/trackertest"
)

func TestLFSInAPrivateGiteaRepository(t *testing.T) {
	t.Parallel()
	p := giteatest.New(t)
	_, _, err := p.Client(giteatest.Admin).EditRepo(giteatest.Organisation, p.Repo, sdk.EditRepoOption{Private: new(true)})
	expect.OK(t, err)
	opts := options(t, p.Page()+".git")
	opts.Credential = p.Adapter(trackertest.Bridge).Credential
	m := Open(opts)
	trunk := "refs/heads/" + trackertest.DefaultBranch
	largeFilesTravel(t, m, expect.Value(m.Fetch(t.Context(), trunk))(t)[trunk])
}
