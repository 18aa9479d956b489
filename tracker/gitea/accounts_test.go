package gitea_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	sdk "code.gitea.io/sdk/gitea"

	"threadsmith/internal/fake/giteatest"
	"threadsmith/tracker"
	"threadsmith/tracker/gitea"
	"threadsmith/tracker/trackertest"
)

// answer is yes, no or unknown.
func answer(t *testing.T, p *giteatest.Project, project string, asker, about trackertest.Person) string {
	t.Helper()
	service := p.ConfigAs(asker)
	service.Project = project
	adapter, err := gitea.New(service)
	must(t, err)
	user := got(p.Client(about).GetMyUserInfo())
	can, err := adapter.CanWrite(t.Context(), tracker.Account{ID: fmt.Sprint(user.ID), Login: user.UserName})
	switch {
	case err != nil:
		t.Log(err)
		return "unknown"
	case can:
		return "yes"
	}
	return "no"
}

func TestCanWrite(t *testing.T) {
	t.Parallel()
	const (
		bridge   = trackertest.Bridge
		writer   = trackertest.Writer
		ci       = trackertest.CI
		stranger = trackertest.Stranger
		admin    = giteatest.Admin
	)
	p := giteatest.New(t)
	spoil := spoiled(p)
	keeper := p.Client(admin)
	expect := func(project string, asker trackertest.Person, want map[trackertest.Person]string) {
		t.Helper()
		for about, want := range want {
			if answer := answer(t, p, project, asker, about); answer != want {
				t.Errorf("asked by %s whether %s may push to %s: %s, want %s", asker, about, project, answer, want)
			}
		}
	}
	collaborate := func(owner string, who trackertest.Person, mode sdk.AccessMode) {
		_, err := keeper.AddCollaborator(owner, p.Repo, string(who), sdk.AddCollaboratorOption{Permission: &mode})
		must(t, err)
	}

	own := got(p.Client(writer).CreateRepo(sdk.CreateRepoOption{Name: p.Repo, Private: true})).FullName
	collaborate("writer", bridge, sdk.AccessModeWrite)
	collaborate("writer", ci, sdk.AccessModeRead)
	for _, asker := range []trackertest.Person{bridge, writer} {
		expect(own, asker, map[trackertest.Person]string{writer: "yes", bridge: "yes", ci: "no", stranger: "no"})
	}

	guild := got(keeper.CreateOrg(sdk.CreateOrgOption{Name: "guild-" + p.Repo})).Name
	shared := got(keeper.CreateOrgRepo(guild, sdk.CreateRepoOption{Name: p.Repo, Private: true})).FullName
	team := func(name, code, rest string, members ...trackertest.Person) int64 {
		team := got(keeper.CreateTeam(guild, sdk.CreateTeamOption{Name: name, Permission: sdk.AccessModeRead, IncludesAllRepositories: true,
			UnitsMap: map[string]string{"repo.code": code, "repo.issues": rest, "repo.pulls": rest}}))
		for _, who := range members {
			_, err := keeper.AddTeamMember(team.ID, string(who))
			must(t, err)
		}
		return team.ID
	}
	collaborate(guild, bridge, sdk.AccessModeWrite)
	developers := team("developers", "write", "write", writer)
	expect(shared, bridge, map[trackertest.Person]string{admin: "yes", writer: "yes", ci: "no"})

	team("triage", "read", "write", ci)
	expect(shared, admin, map[trackertest.Person]string{admin: "yes", writer: "yes", bridge: "yes", ci: "no", stranger: "no"})
	// From outside the teams, their members look alike.
	expect(shared, bridge, map[trackertest.Person]string{writer: "unknown", ci: "unknown", stranger: "no"})
	_, err := keeper.AddTeamMember(developers, string(bridge))
	must(t, err)
	expect(shared, bridge, map[trackertest.Person]string{writer: "yes", ci: "unknown", stranger: "no"})

	for _, failing := range []string{"/permission", "/assignees", "/teams", "/members"} {
		spoil(func(req *http.Request, reply *httptest.ResponseRecorder) {
			if strings.HasSuffix(req.URL.Path, failing) {
				reply.Code = http.StatusBadGateway
			}
		})
		expect(shared, bridge, map[trackertest.Person]string{writer: "unknown"})
	}
}

func TestRightsAreReadAfreshAndNothingElseTwice(t *testing.T) {
	t.Parallel()
	p := giteatest.New(t)
	keeper := p.Client(giteatest.Admin)
	counter := counted(p)
	user := got(p.Client(trackertest.Stranger).GetMyUserInfo())
	guest := tracker.Account{ID: fmt.Sprint(user.ID), Login: user.UserName}
	for _, asker := range []trackertest.Person{trackertest.Bridge, giteatest.Admin} {
		adapter := p.Adapter(asker)
		for round, mode := range []sdk.AccessMode{sdk.AccessModeWrite, sdk.AccessModeRead, sdk.AccessModeWrite} {
			_, err := keeper.AddCollaborator(org, p.Repo, guest.Login, sdk.AddCollaboratorOption{Permission: &mode})
			must(t, err)
			counter.Take()
			isBot, err := adapter.Named(t.Context(), guest, string(trackertest.CI))
			must(t, err)
			can, err := adapter.CanWrite(t.Context(), guest)
			if err != nil || isBot || can != (mode == sdk.AccessModeWrite) {
				t.Errorf("asked by %s about someone who may %s: a bot %v, may push %v, %v", asker, mode, isBot, can, err)
			}
			if round > 0 {
				atMost(t, counter, 2, "a later look-up")
			}
		}
	}
}

func TestAFormerLoginCountsUntilSomeoneTakesIt(t *testing.T) {
	t.Parallel()
	p := giteatest.New(t)
	keeper := p.Client(giteatest.Admin)
	login := "al-" + p.Repo
	join := func(address string) *sdk.User {
		return got(keeper.AdminCreateUser(sdk.CreateUserOption{Username: login, Email: address, Password: "made-up-password"}))
	}
	renamed := tracker.Account{ID: fmt.Sprint(join(login + "@example.com").ID), Login: "new-" + login}
	_, err := keeper.AdminRenameUser(login, sdk.RenameUserOption{NewUsername: renamed.Login})
	must(t, err)
	adapter := p.Tracker()
	before, err := adapter.Named(t.Context(), renamed, login)
	must(t, err)
	join(login + "@example.org")
	if after, err := adapter.Named(t.Context(), renamed, login); err != nil || !before || after {
		t.Errorf("the login named its former owner: %v, and then %v, %v", before, after, err)
	}
}

func TestRelabel(t *testing.T) {
	t.Parallel()
	seeds := waiting(2)
	seeds[1].Labels = []string{"planned", "approved", "Ready"}
	p := giteatest.Seeded(t, seeds)
	counter := counted(p)
	adapter := p.Tracker()
	writer := p.Client(trackertest.Writer)
	swap := func(add, remove string, requests int, want ...string) []*sdk.Label {
		t.Helper()
		must(t, adapter.Relabel(t.Context(), "1", []string{add}, []string{remove, "forged", "done"}))
		atMost(t, counter, requests, "adding "+add)
		labels := got(writer.GetIssueLabels(org, p.Repo, 1, sdk.ListLabelsOptions{}))
		if !slices.EqualFunc(labels, append(want, enrol), func(label *sdk.Label, name string) bool { return label.Name == name }) {
			t.Fatalf("after adding %s, the labels start with %+v, want %q", add, labels[0], want)
		}
		return labels
	}
	swap("planned", "", 1, "planned")
	approved := swap("approved", "planned", 2, "approved")[0]
	swap("ready", "approved", 5, "Ready")
	got(writer.EditLabel(org, p.Repo, approved.ID, sdk.EditLabelOption{Name: new("renamed")}))
	swap("approved", "ready", 6, "approved")
	shared := got(p.Client(giteatest.Admin).CreateOrgLabel(org, sdk.CreateOrgLabelOption{Name: "of-" + p.Repo, Color: "#5319e7"}))
	if swap(shared.Name, "approved", 2, shared.Name)[0].ID != shared.ID {
		t.Error("the organisation's label was made again")
	}
}

func TestWrongSettingsAreNamed(t *testing.T) {
	p := giteatest.New(t)
	t.Setenv("WRONG_TOKEN", "made-up-token")
	for want, c := range map[string][2]string{
		"owner/repository":     {"shop", p.ConfigAs(trackertest.Bridge).TokenEnv},
		"does not exist":       {"acme/absent", p.ConfigAs(trackertest.Bridge).TokenEnv},
		"UNSET_TOKEN is not":   {p.Config().Project, "UNSET_TOKEN"},
		"wrong or has expired": {p.Config().Project, "WRONG_TOKEN"},
	} {
		service := p.Config()
		service.Project = c[0]
		service.TokenEnv = c[1]
		adapter, err := gitea.New(service)
		if err == nil {
			_, err = adapter.Changes(t.Context(), enrol, "")
		}
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "made-up-token") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAMigratedCommentIsNobodys(t *testing.T) {
	t.Parallel()
	seeds := waiting(12)
	for i := range seeds {
		seeds[i].Thread = []giteatest.Said{{Who: "outsider", Body: "approve"}}
	}
	p := giteatest.Seeded(t, seeds)
	p.Comment(giteatest.Admin, "1", "approve")
	adapter := p.Tracker()
	first, err := adapter.Ticket(t.Context(), "1")
	must(t, err)
	if first.Author.Login == string(giteatest.Admin) {
		t.Errorf("the ticket is credited to %+v, who migrated it", first.Author)
	}
	for _, ticket := range []tracker.Ticket{first, changes(t, p, "").Tickets[0]} {
		for i, c := range ticket.Comments {
			named, err := adapter.Named(t.Context(), c.Author, string(giteatest.Admin))
			must(t, err)
			if can, err := adapter.CanWrite(t.Context(), c.Author); err != nil || can != (i == 1) || named != can {
				t.Errorf("the author of comment %d is %+v, who may push: %v, %v", i, c.Author, can, err)
			}
		}
	}
}
