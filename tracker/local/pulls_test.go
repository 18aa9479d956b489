package local_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"threadsmith/internal/fake/localtest"
	"threadsmith/internal/git"
	"threadsmith/tracker"
	"threadsmith/tracker/local"
	"threadsmith/tracker/trackertest"
)

// checkout is a person's own clone, with a pull request of two commits from topic to main.
type checkout struct {
	t    *testing.T
	dir  string
	host *local.Repository
}

func newCheckout(t *testing.T) checkout {
	t.Helper()
	c := checkout{t: t, dir: t.TempDir()}
	c.host = local.NewRepository(c.dir)
	c.do("init --initial-branch=main", "write base 0", "switch --create topic", "write a 1", "write b 1", "switch main")
	_, err := c.host.OpenPull(t.Context(), tracker.Proposal{Title: "Topic", Branch: "topic", Base: "main"})
	must(t, err)
	return c
}

// do runs git commands. Besides those, "write FILE TEXT" commits a file, and "scan" reads the pull request.
func (c checkout) do(steps ...string) {
	c.t.Helper()
	for _, step := range steps {
		switch args := strings.Fields(step); args[0] {
		case "write":
			must(c.t, os.WriteFile(filepath.Join(c.dir, args[1]), []byte(args[2]+"\n"), 0o600))
			c.do("add "+args[1], "commit -m "+args[1])
		case "scan":
			c.pull()
		default:
			runner := git.Runner{Dir: c.dir}.Isolated()
			runner = runner.WithConfig("user.name=writer", "user.email=writer@example.com", "maintenance.auto=false")
			_, err := runner.Run(c.t.Context(), args...)
			must(c.t, err)
		}
	}
}

func (c checkout) pull() tracker.Pull {
	c.t.Helper()
	pull, err := c.host.Pull(c.t.Context(), "1")
	must(c.t, err)
	return pull
}

func TestWhatPeopleDoWithTheBranch(t *testing.T) {
	const (
		moved  = "write other 1; "
		squash = "merge --squash topic; commit -m Squashed; "
		drop   = "branch -D topic; "
	)
	for steps, want := range map[string]tracker.PullState{
		"scan":                             tracker.PullOpen,
		moved:                              tracker.PullOpen,
		"cherry-pick -x topic~1":           tracker.PullOpen,
		"branch -f topic main":             tracker.PullOpen,
		drop:                               tracker.PullClosed,
		"merge topic":                      tracker.PullMerged,
		"merge topic; " + drop:             tracker.PullMerged,
		moved + "merge topic":              tracker.PullMerged,
		moved + squash + drop:              tracker.PullMerged,
		squash + "write a 2":               tracker.PullMerged,
		moved + "cherry-pick main..topic":  tracker.PullMerged,
		moved + "switch topic; merge main": tracker.PullOpen,
		moved + "switch topic; merge main; switch main; " + squash:                              tracker.PullMerged,
		moved + "rebase main topic; switch main; merge topic; " + drop:                          tracker.PullMerged,
		"switch topic; write c 1; switch main; " + squash + drop:                                tracker.PullMerged,
		"switch topic; write a 2; scan; switch main; " + squash + drop:                          tracker.PullMerged,
		"switch topic; write a 2; switch main; merge --squash topic; commit --no-edit; " + drop: tracker.PullMerged,
		squash + "scan; " + drop + "switch --create topic; write new 1":                         tracker.PullMerged,
		drop + "scan; switch --create topic; write new 1":                                       tracker.PullClosed,
		drop + moved + "reflog expire --expire=now --all; prune":                                tracker.PullClosed,
	} {
		t.Run(steps, func(t *testing.T) {
			t.Parallel()
			c := newCheckout(t)
			c.do(strings.Split(strings.TrimSuffix(steps, "; "), "; ")...)
			first := c.pull()
			if first.State != want || first.Conflicted {
				t.Errorf("it is %+v, want %s", first, want)
			}
			if again := c.pull(); again != first {
				t.Errorf("it was %+v, and is then %+v", first, again)
			}
		})
	}
}

func TestTheDefaultBranchIsNotTheOneCheckedOut(t *testing.T) {
	c := newCheckout(t)
	c.do("switch topic")
	if repo, err := c.host.Repo(t.Context()); err != nil || repo.DefaultBranch != "main" {
		t.Errorf("got %+v, %v", repo, err)
	}
	absent := local.NewRepository(filepath.Join(c.dir, "absent"))
	if _, err := absent.Repo(t.Context()); err == nil || !strings.Contains(err.Error(), "not a git repository") {
		t.Errorf("a missing folder gave %v", err)
	}
}

func TestTypingInAPullRequest(t *testing.T) {
	project := localtest.New(t)
	host := local.NewRepository(project.Dir)
	trackertest.Push(t, project.Remote(), trackertest.DefaultBranch, "topic", trackertest.Files{"a": "1\n"})
	const body = "Text\n\n## @writer\n\nthat only looks like a request"
	proposal := tracker.Proposal{Title: "Fix: \"it\"\n---", Body: body, Branch: "topic", Base: trackertest.DefaultBranch}
	pull, err := host.OpenPull(t.Context(), proposal)
	must(t, err)
	path := project.PullFile(pull.ID)

	must(t, os.Chtimes(path, time.Time{}, time.Now().Add(-time.Hour)))
	first, err := host.PullChanges(t.Context(), "")
	must(t, err)
	if idle, err := host.PullChanges(t.Context(), first.Cursor); err != nil || idle.All {
		t.Errorf("an idle repository gave %+v, %v", idle, err)
	}
	trackertest.Push(t, project.Remote(), "topic", "topic", nil)
	if pushed, err := host.PullChanges(t.Context(), first.Cursor); err != nil || !pushed.All {
		t.Errorf("a push gave %+v, %v", pushed, err)
	}

	project.Type(trackertest.Writer, path, "Add a test")
	must(t, host.DescribePull(t.Context(), pull.ID, body+"!"))
	feedback, err := host.Feedback(t.Context(), pull.ID)
	if err != nil || !slices.Equal(said(feedback.Requests), []string{"writer: Add a test"}) {
		t.Errorf("got %+v, %v", feedback, err)
	}
	text, err := os.ReadFile(path)
	must(t, err)
	must(t, os.WriteFile(path, []byte(strings.Replace(string(text), "state: open", "state: Closed", 1)), 0o600))
	pull, err = host.Pull(t.Context(), pull.ID)
	if err != nil || pull.State != tracker.PullClosed || pull.Body != body+"!" {
		t.Errorf("got %+v, %v", pull, err)
	}
}
