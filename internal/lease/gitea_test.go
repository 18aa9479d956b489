package lease

import (
	"testing"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"threadsmith/internal/expect"
	"threadsmith/internal/fake/giteatest"
	"threadsmith/internal/workspace"
	"threadsmith/tracker/trackertest"
)

func TestOnGitea(t *testing.T) {
	t.Parallel()
	p := giteatest.New(t)
	as := func(who trackertest.Person) workspace.Options {
		opts := options(t, p.Page()+".git")
		opts.Credential = p.Adapter(who).Credential
		return opts
	}
	opts := as(trackertest.Bridge)
	m := workspace.Open(opts)
	trunk := "refs/heads/" + trackertest.DefaultBranch
	base := expect.Value(m.Fetch(t.Context(), trunk))(t)[trunk]
	commit := forge(t, m, base, files{"a": "1"})
	admin := p.Client(giteatest.Admin)

	t.Run("one of many claims wins", func(t *testing.T) { race(t, opts, "1", 4) })

	t.Run("a reader is refused", func(t *testing.T) {
		_, err := new(Relay).Claim(t.Context(), workspace.Open(as(trackertest.Stranger)), "2", time.Hour)
		expect.Equal(t, wantAs[*workspace.RefusedError](t, err).Reason, "User permission denied for writing; pre-receive hook declined")
	})

	t.Run("a rule refuses the branch, and a lost lease pushes none", func(t *testing.T) {
		rule := sdk.CreateBranchProtectionOption{RuleName: "guarded", EnablePush: true, RequireSignedCommits: true}
		_, _, err := admin.CreateBranchProtection(giteatest.Organisation, p.Repo, rule)
		expect.OK(t, err)
		l := claim(t, m, "3")
		expect.Error(t, wantAs[*workspace.RefusedError](t, l.Push(t.Context(), commit, "guarded", "")), "unverified commit")
		lapse(t, l)
		expect.Equal(t, claim(t, peer(t, opts), "3").Abandoned(), 1)
		expect.Is(t, l.Push(t.Context(), commit, "late", ""), ErrLost)
		expect.Equal(t, expect.Value(m.Fetch(t.Context(), "refs/heads/*"))(t), files{trunk: base})
	})
}
