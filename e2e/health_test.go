package e2e

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"threadsmith/config"
	"threadsmith/internal/fake/githubtest"
	"threadsmith/internal/git"
	"threadsmith/internal/silence"
	"threadsmith/internal/testneed"
	"threadsmith/tracker/trackertest"
)

// comesToShow waits until a page holds some text, and returns the page.
func (s server) comesToShow(path, part string) (page string) {
	s.Helper()
	trackertest.Eventually(s, part+" at "+path, func() bool {
		_, page = s.get(path)
		return strings.Contains(page, part)
	})
	return page
}

// names checks that a problem is told with its fix in all three places.
func (w *world) names(s server, problem, fix string) {
	w.Helper()
	w.has(s.comesToShow("/healthz", problem), fix, `"ok":false`)
	answers(w, http.StatusServiceUnavailable, s.url+"/healthz")
	_, board := s.get("/")
	w.has(board, problem, fix)
	w.lacks(board, "Nothing is waiting on you")
	status := w.start("status")
	<-status.ended
	w.has(status.said(), problem, fix)
}

func (s server) recovers() { s.comesToShow("/healthz", `"ok":true`) }

// hang accepts a request, and answers nothing for as long as the client waits.
func hang(r *http.Request) {
	// The server notices that a client has gone only once the body has been read.
	_, _ = io.Copy(io.Discard, r.Body)
	<-r.Context().Done()
}

// wrapGit puts some lines of shell before each git command of the program.
func (w *world) wrapGit(lines string) {
	dir := w.TempDir()
	script := fmt.Sprintf("#!/bin/sh\n%s\nexec %q \"$@\"\n", lines, testneed.Program(w, "git"))
	must(w, os.WriteFile(filepath.Join(dir, "git"), []byte(script), 0o700))
	w.env = append(w.env, "PATH="+dir+":"+programPath(w))
}

func TestAKilledGitIsNotRemembered(t *testing.T) {
	onEach(t, []string{"local", "github"}, func(w *world) {
		w.wrapGit(`case $1 in rev-parse | symbolic-ref | config) mkdir "$0-killed-$1" 2>/dev/null && kill -9 $$ ;; esac`)
		k := w.open("Greet")
		s := w.serve(often)
		k.comesTo("PLAN")
		s.recovers()
	})
}

func TestASilentServiceDelaysNoOtherProject(t *testing.T) {
	t.Parallel()
	api := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { hang(r) }))
	t.Cleanup(api.Close)
	host := githubtest.New(t)
	host.Intercept(func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
			if strings.Contains(r.URL.Path, ".git/") {
				hang(r)
				return
			}
			next.ServeHTTP(out, r)
		})
	})
	// The third kind of silence, in a TLS handshake, is checked here so that its wait overlaps with the others.
	mute, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	must(t, err)
	defer mute.Close()
	handshake := make(chan error, 1)
	go func() {
		_, err := git.Runner{}.Isolated().OverHTTP("the host").Run(t.Context(), "ls-remote", "https://"+mute.Addr().String()+"/shop.git")
		handshake <- err
	}()

	stuck := newWorld(t, host, host)
	stuck.open("Greet").say("[URGENT]")
	stuck.open("Greet").say("[URGENT]")
	silentAPI := host.Config()
	silentAPI.URL = api.URL
	start := func(command string) (*process, ticket) {
		local := newService(t, "local")
		w := newWorld(t, local, local)
		w.top["concurrency"] = "1"
		w.top["schedule"] = `"` + often + `"`
		w.env = host.Env(trackertest.Bridge)
		w.siblings = []string{
			fmt.Sprintf("{name: api, tracker: %s, host: %[1]s}", serviceYAML(silentAPI)),
			fmt.Sprintf("{name: git, tracker: %s, host: %[1]s}", serviceYAML(host.Config())),
		}
		k := w.open("Greet")
		return w.start(command), k
	}
	scan, scanned := start("scan")
	serve, served := start("serve")
	s := server{serve, serve.listening("listen")}
	scanned.comesTo("PLAN")
	stuck.lacks(scan.said(), "did not answer")
	served.comesTo("PLAN")
	s.measures(`tickets_running{project="git"} 1`)
	served.say("approve")
	served.comesTo("PLAN FORGED REVIEW")
	stuck.lacks(serve.said(), "git did not answer")
	must(t, scan.cmd.Process.Signal(os.Interrupt))

	stuck.has(s.comesToShow("/healthz", `"failing":["api","git"]`), "does not answer")
	s.comesToShow("/tickets/git/1", "did not answer for 30s")
	equal(stuck, "a silent handshake is given up", silence.Is(<-handshake), true)
	must(t, serve.cmd.Process.Signal(os.Interrupt))
	serve.exits(0)
}

func TestATokenThatCannotPushShowsUntilItCan(t *testing.T) {
	t.Parallel()
	host := githubtest.New(t)
	var mayPush atomic.Bool
	host.Intercept(func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
			if strings.Contains(r.URL.String(), "git-receive-pack") && !mayPush.Load() {
				http.Error(out, "Write access to repository not granted.", http.StatusForbidden)
				return
			}
			next.ServeHTTP(out, r)
		})
	})
	w := newWorld(t, host, host)
	k := w.open("Greet")
	s := w.serve(often)
	w.names(s, "the token cannot push", "write access")

	// With nothing left to do, the token is still no better.
	w.desk.Close(k.id)
	s.comesToShow("/", "tab-closed")
	s.kill()
	w.scan()
	w.has(w.run("status"), "the token cannot push", "lacks a scope")
	w.has(w.run("explain", k.id), "the token cannot push")
	mayPush.Store(true)
	w.scan()
	w.lacks(w.run("status"), "needs attention")
	equal(w, "refs left", w.git("for-each-ref", "refs/threadsmith"), "")
}

func TestAFullDiskShows(t *testing.T) {
	w := on(t, "local")
	full := filepath.Join(w.dir, "full")
	must(w, os.WriteFile(full, nil, 0o600))
	const complaint = "fatal: unable to write loose object file: No space left on device"
	w.wrapGit(fmt.Sprintf(`[ $1 = commit-tree -a -e %q ] && echo %q >&2 && exit 128`, full, complaint))
	k := w.open("Greet")
	s := w.serve(often)
	w.names(s, "the disk is full", "Free some space")
	must(w, os.Remove(full))
	k.comesTo("PLAN")
	s.recovers()
}

func TestAnUnrelatedBaseShows(t *testing.T) {
	onEach(t, []string{"local", "gitea", "gitlab"}, func(w *world) {
		kind := w.forge.Config().Kind
		k := w.forged()
		first := k.pull()
		s := w.serve(often)
		run := w.clone()
		startAgain := func(message string) (orphan string) {
			orphan = run("commit-tree", "-m", message, "HEAD^{tree}")
			run("push", "--force", "origin", orphan+":"+git.Heads+trunk)
			if kind == "gitlab" {
				// It does not tell of a push to the base, and without this the next look is minutes away.
				k.converse(stranger, "The base is new.")
			}
			w.names(s, "has an unrelated history", "Restore the base branch")
			return orphan
		}
		startAgain("Start again")
		run("push", "--force", "origin", trunk)
		s.recovers()

		orphan := startAgain("Start once more")
		if kind == config.Local {
			run("push", "origin", ":"+first.Branch)
		} else {
			must(w, w.forge.Host().ClosePull(w.Context(), first.ID))
		}
		s.recovers()
		k.comesTo("FORGED REVIEW BLOCKED")
		k.say("[RESUME]")
		k.comesTo("FORGED REVIEW BLOCKED FORGED REVIEW")
		equal(w, "the new work's parent", w.git("rev-parse", k.pull().Head+"^"), orphan)
	})
}

func TestAMissingFolderOfTicketsShows(t *testing.T) {
	w := on(t, "local")
	k := w.open("Greet")
	w.scan()
	s := w.serve(often)
	s.comesToShow("/", "tab-planned")
	folder := w.desk.Config().Path
	must(w, os.Rename(folder, folder+"-moved"))
	w.names(s, "the folder of tickets is gone", "Restore it")
	// A new folder would hide the loss, and its tickets would take the old ones' numbers.
	w.has(w.fails("new", "Greet again"), "the tickets are gone")
	if w.desk.Tracker().Post(w.Context(), k.id, "Hello.") == nil {
		t.Error("a comment was taken for a ticket that is gone")
	}
	must(w, os.Rename(folder+"-moved", folder))
	s.recovers()
	k.say("approve")
	k.comesTo("PLAN FORGED REVIEW")
}
