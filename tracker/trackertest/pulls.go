package trackertest

import (
	"crypto/rand"
	"errors"
	"net/url"
	"slices"
	"strings"
	"testing"

	"threadsmith/tracker"
)

// TestHost checks the promises of tracker.Host.
func TestHost(t *testing.T, fresh func(*testing.T) Forge) {
	runCases(t, fresh, []testCase[Forge]{
		{"Repo", testRepo},
		{"OpenPushSquash", testOpenPushSquash},
		{"CloseAndReopen", testCloseAndReopen},
		{"Conflict", testConflict},
	})
}

// change is a pushed branch. Its names are its own, since a live repository is not fresh.
type change struct {
	tracker.Proposal
	t     *testing.T
	forge Forge
	file  string
	head  string
}

func newChange(t *testing.T, forge Forge) *change {
	t.Helper()
	repo, err := forge.Host().Repo(t.Context())
	must(t, err)
	name := strings.ToLower(rand.Text()[:8])
	proposal := tracker.Proposal{
		Title:  "Add a cart",
		Body:   "It adds a **cart**.",
		Branch: "threadsmith/7-" + name,
		Base:   repo.DefaultBranch,
	}
	return &change{Proposal: proposal, t: t, forge: forge, file: "cart/" + name + ".txt"}
}

func (c *change) push(lines ...string) {
	c.t.Helper()
	from := c.Branch
	if c.head == "" {
		from = c.Base
	}
	c.head = Push(c.t, c.forge.Remote(), from, c.Branch, Files{c.file: strings.Join(lines, "\n") + "\n"})
}

func (c *change) open() tracker.Pull {
	c.t.Helper()
	pull, err := c.forge.Host().OpenPull(c.t.Context(), c.Proposal)
	must(c.t, err)
	return pull
}

// watcher looks at a pull request only when the change feed names it.
type watcher struct {
	t      *testing.T
	forge  Forge
	id     string
	cursor string
}

func watch(t *testing.T, forge Forge, id string) *watcher {
	t.Helper()
	w := &watcher{t: t, forge: forge, id: id}
	if !w.step().All {
		t.Error("an empty cursor did not say that any pull request may have changed")
	}
	if w.step().All && !isLocal(forge) {
		t.Error("a usable cursor said that any pull request may have changed")
	}
	return w
}

func (w *watcher) step() tracker.PullChanges {
	w.t.Helper()
	changes, err := w.forge.Host().PullChanges(w.t.Context(), w.cursor)
	must(w.t, err)
	w.cursor = changes.Cursor
	return changes
}

func (w *watcher) await(what string, holds func() bool) {
	w.t.Helper()
	Eventually(w.t, what, func() bool {
		changes := w.step()
		return (changes.All || slices.Contains(changes.IDs, w.id)) && holds()
	})
}

func (w *watcher) awaitPull(what string, holds func(tracker.Pull) bool) (pull tracker.Pull) {
	w.t.Helper()
	w.await(what, func() bool {
		pull = readPull(w.t, w.forge, w.id)
		return holds(pull)
	})
	return pull
}

func readPull(t *testing.T, forge Forge, id string) tracker.Pull {
	t.Helper()
	pull, err := forge.Host().Pull(t.Context(), id)
	must(t, err)
	return pull
}

func inState(state tracker.PullState) func(tracker.Pull) bool {
	return func(pull tracker.Pull) bool { return pull.State == state }
}

// checkFound takes an empty id for no pull request.
func checkFound(t *testing.T, forge Forge, branch, id string) {
	t.Helper()
	pull, err := forge.Host().FindPull(t.Context(), branch)
	if pull.ID != id || id != "" && err != nil || id == "" && !errors.Is(err, tracker.ErrNotFound) {
		t.Errorf("FindPull(%q) = %q, %v; want %q", branch, pull.ID, err, id)
	}
}

// remoteOf is a URL by which git logs in as the adapter does.
func remoteOf(t testing.TB, host tracker.Host) string {
	t.Helper()
	repo, err := host.Repo(t.Context())
	must(t, err)
	login, err := host.Credential(t.Context())
	must(t, err)
	if login == (tracker.Credential{}) {
		return repo.CloneURL
	}
	remote, err := url.Parse(repo.CloneURL)
	must(t, err)
	if remote.User != nil {
		t.Error("the clone URL holds a login")
	}
	remote.User = url.UserPassword(login.User, login.Secret)
	return remote.String()
}

func listRemote(t *testing.T, forge Forge, ref string) string {
	t.Helper()
	out, err := asWriter(t.TempDir()).Run(t.Context(), "ls-remote", "--symref", forge.Remote(), ref)
	must(t, err)
	return out
}

func testRepo(t *testing.T, forge Forge) {
	host := forge.Host()
	c := newChange(t, forge)
	if head := listRemote(t, forge, "HEAD"); !strings.Contains(head, "refs/heads/"+c.Base+"\t") {
		t.Errorf("the default branch is given as %q, and git says %q", c.Base, head)
	}
	commit := Push(t, remoteOf(t, host), c.Base, c.Branch, nil)
	if !strings.HasPrefix(listRemote(t, forge, c.Branch), commit) {
		t.Error("a push with the adapter's credential did not reach the repository")
	}
	self, err := host.Self(t.Context())
	must(t, err)
	checkNamed(t, forge, host, self, Bridge)

	repository, err := host.Repo(t.Context())
	must(t, err)
	if isKnown := repository.Visibility != "" && repository.TicketVisibility != ""; isKnown == isLocal(forge) {
		t.Errorf("who can read it is given as %+v", repository)
	}
	address, err := host.NoReplyAddress(t.Context(), self, repository)
	isNoReply := strings.Contains(address, self.Login+"@") && strings.Contains(address, "noreply.")
	if err != nil || isNoReply == isLocal(forge) {
		t.Errorf("the address of %s is %q, %v", self.Login, address, err)
	}

	checkFound(t, forge, c.Branch, "")
	if _, err := host.Pull(t.Context(), missingID("")); !errors.Is(err, tracker.ErrNotFound) {
		t.Errorf("reading a missing pull request: %v", err)
	}
	if changes, err := host.PullChanges(t.Context(), "\x00 no cursor"); err != nil || !changes.All {
		t.Errorf("an unusable cursor gave %+v, %v", changes, err)
	}
}

func testOpenPushSquash(t *testing.T, forge Forge) {
	host := forge.Host()
	c := newChange(t, forge)
	release := "release/1.2/" + strings.TrimPrefix(c.Branch, "threadsmith/")
	Push(t, forge.Remote(), c.Base, release, nil)
	c.Base = release
	c.push("one")
	repo, err := host.Repo(t.Context())
	must(t, err)
	self, err := host.Self(t.Context())
	must(t, err)
	opened := c.open()
	id := opened.ID
	for _, pull := range []tracker.Pull{opened, readPull(t, forge, id)} {
		isOpenDraft := pull.State == tracker.PullOpen && pull.Draft && !pull.Conflicted && pull.Closed.IsZero()
		asProposed := pull.Base == c.Base && pull.Branch == c.Branch && pull.Head == c.head && sameMarkdown(pull.Body, c.Body)
		isOwn := pull.Title == c.Title && pull.Author.ID == self.ID
		hasItsURL := strings.HasPrefix(pull.URL, repo.URL+"/") && strings.HasSuffix(pull.URL, "/"+id)
		if !isOpenDraft || !asProposed || !isOwn || !hasItsURL {
			t.Errorf("%+v at %s was opened as %+v", c.Proposal, c.head, pull)
		}
	}
	if _, err := host.OpenPull(t.Context(), c.Proposal); err == nil {
		t.Error("a branch got two open pull requests")
	}
	checkFound(t, forge, c.Branch, id)
	checkFound(t, forge, c.Branch[:len(c.Branch)-1], "")
	checkFound(t, forge, c.Base, "")

	must(t, host.DescribePull(t.Context(), id, report))
	const title = "feat: add a cart"
	must(t, host.RetitlePull(t.Context(), id, title))
	if pull := readPull(t, forge, id); !sameMarkdown(pull.Body, report) || pull.Title != title || !pull.Draft || pull.Base != c.Base {
		t.Errorf("with a new description and title it is %+v", pull)
	}

	feed := watch(t, forge, id)
	c.push("one", "two")
	pull := feed.awaitPull("a push", func(pull tracker.Pull) bool { return pull.Head == c.head })
	Eventually(t, "the push in "+pull.HeadRef, func() bool { return strings.HasPrefix(listRemote(t, forge, pull.HeadRef), c.head) })

	forge.Squash(id)
	pull = feed.awaitPull("a squash", inState(tracker.PullMerged))
	if pull.Branch != c.Branch || pull.Base != c.Base || pull.Head != c.head || pull.Conflicted {
		t.Errorf("once merged it is %+v", pull)
	}
	checkFound(t, forge, c.Branch, "")
}

func testCloseAndReopen(t *testing.T, forge Forge) {
	c := newChange(t, forge)
	c.push("one")
	id := c.open().ID
	feed := watch(t, forge, id)
	forge.ClosePull(id)
	feed.awaitPull("the closing", inState(tracker.PullClosed))
	checkFound(t, forge, c.Branch, "")

	if reopener, can := forge.(Reopener); can {
		reopener.ReopenPull(id)
		if pull := feed.awaitPull("the reopening", inState(tracker.PullOpen)); !pull.Closed.IsZero() {
			t.Errorf("once reopened it is %+v", pull)
		}
		checkFound(t, forge, c.Branch, id)
		forge.ClosePull(id)
		feed.awaitPull("the second closing", inState(tracker.PullClosed))
	}

	if !strings.HasPrefix(listRemote(t, forge, c.Branch), c.head) {
		c.head = ""
		c.push("afresh")
	}
	again := c.open()
	checkFound(t, forge, c.Branch, again.ID)
	if first := readPull(t, forge, id); again.ID == id || first.State != tracker.PullClosed {
		t.Errorf("after %+v was opened, the first from that branch is %+v", again, first)
	}
	must(t, forge.Host().ClosePull(t.Context(), again.ID))
	checkFound(t, forge, c.Branch, "")
}

func testConflict(t *testing.T, forge Forge) {
	c := newChange(t, forge)
	c.push("ours")
	id, page := forge.Propose(Writer, c.Proposal)
	if pull := readPull(t, forge, id); pull.URL != page || pull.Branch != c.Branch || pull.Draft || pull.Conflicted {
		t.Errorf("a person's pull request at %s is %+v", page, pull)
	}
	checkNamed(t, forge, forge.Host(), readPull(t, forge, id).Author, Writer)
	theirs := Push(t, forge.Remote(), c.Base, c.Base, Files{c.file: "theirs\n"})
	Eventually(t, "the conflict", func() bool {
		pull := readPull(t, forge, id)
		return pull.Conflicted || pull.BaseTip == theirs
	})
}
