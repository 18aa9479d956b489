package workspace

import (
	"testing"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"threadsmith/internal/fake/giteatest"
	"threadsmith/tracker/trackertest"
)

func TestOnGitea(t *testing.T) {
	t.Parallel()
	p := giteatest.New(t)
	as := func(who trackertest.Person) *Mirror {
		opts := options(t, p.Page()+".git")
		opts.Credential = p.Adapter(who).Credential
		return Open(opts)
	}
	m, trunk := as(trackertest.Bridge), "refs/heads/"+trackertest.DefaultBranch
	base := must(m.Fetch(t.Context(), trunk))(t)[trunk]
	commit := forge(t, m, base, files{"a": "1"})
	admin := p.Client(giteatest.Admin)

	t.Run("one of many claims wins", func(t *testing.T) { race(t, m, "1", 4) })

	t.Run("a reader is refused", func(t *testing.T) {
		_, err := as(trackertest.Stranger).Claim(t.Context(), "2", time.Hour)
		_ = wantAs[*RefusedError](t, err)
	})

	t.Run("a rule refuses the branch, and a lost lease pushes none", func(t *testing.T) {
		_, _, err := admin.CreateBranchProtection(giteatest.Organisation, p.Repo, sdk.CreateBranchProtectionOption{RuleName: "guarded", EnablePush: true, RequireSignedCommits: true})
		ok(t, err)
		l := claim(t, m, "3")
		wantError(t, wantAs[*RefusedError](t, l.Push(t.Context(), commit, "guarded", "")), "unverified commit")
		lapse(t, l)
		equal(t, claim(t, peer(t, m), "3").Abandoned(), 1)
		is(t, l.Push(t.Context(), commit, "late", ""), ErrLeaseLost)
		equal(t, must(m.Fetch(t.Context(), "refs/heads/*"))(t), files{trunk: base})
	})

	t.Run("LFS in a private repository", func(t *testing.T) {
		_, _, err := admin.EditRepo(giteatest.Organisation, p.Repo, sdk.EditRepoOption{Private: new(true)})
		ok(t, err)
		largeFilesTravel(t, m, base)
	})
}
