package sandbox_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"threadsmith/config"
	"threadsmith/internal/folder"
	"threadsmith/internal/sandbox"
)

const inCache = `cd "$XDG_CACHE_HOME"; `

// everyCache covers the cache in layers, with either network, and the cache in copies.
func everyCache(t *testing.T, test func(*testing.T, *fixture)) {
	eachKind(t, test, sandbox.Bubblewrap, sandbox.Wrapper, sandbox.None)
	t.Run("shared network", func(t *testing.T) {
		f := newFixture(t, sandbox.Bubblewrap)
		f.cfg.Network = config.NetworkShared
		test(t, f)
	})
}

func TestOnlyWhatIsKeptReachesGatesAndOtherJobs(t *testing.T) {
	everyCache(t, func(t *testing.T, f *fixture) {
		session := f.open()
		f.want(inCache+"mkdir dir; echo base >dir/built", "")
		session.KeepCache()
		f.want(inCache+"echo setup >installed", "")
		if got := f.agent(inCache+"cat dir/built installed; echo lie >dir/built; rm installed; touch planted",
			sandbox.Command{}); got != "base\nsetup" {
			t.Errorf("the agent found %q", got)
		}
		f.want(inCache+"cat dir/built; ls; rm -r dir; touch unmerged", "base\ndir\ninstalled")
		session.KeepCache() // It is too late for that.

		next := f.anotherJob()
		next.want(inCache+"cat dir/built; ls", "base\ndir")
		must(t, session.Reset())
		f.want(inCache+"cat dir/built; ls", "base\ndir")
	})
}

func TestARunningJobKeepsTheCacheThatItFound(t *testing.T) {
	everyCache(t, func(t *testing.T, f *fixture) {
		const megabyte = "head -c 1000000 /dev/zero >"
		f.cfg.Limits.CacheGB = 0.0025
		old := filepath.Dir(f.write("state/cache/go-build/from-an-older-version", "lie"))
		first := f.open()
		f.want(inCache+"ls; "+megabyte+"first", "")
		first.KeepCache()
		for i := range 6 {
			other := f.anotherJob()
			other.want(fmt.Sprint(inCache, megabyte, i), "")
			other.ws.Session.KeepCache()
			other.ws.Session.Close()
		}
		f.want(inCache+"ls", "first")
		first.Close()
		if size, _ := folder.Measure(f.opts.CacheDir); size > 2_700_000 {
			t.Errorf("the cache holds %d bytes", size)
		}
		if _, err := os.Stat(old); err == nil {
			t.Error("the cache that agents could once write to was left")
		}
	})
}

func TestACacheThatLackedMuchAsksOnceToBeWarmed(t *testing.T) {
	f := newFixture(t, sandbox.Bubblewrap)
	session := f.open()
	claims := func(size int, commit string) bool {
		f.want(fmt.Sprintf("%s head -c %d /dev/zero >built", inCache, size), "")
		must(t, session.Reset())
		return session.ClaimWarming(commit)
	}
	got := fmt.Sprint(claims(10, "a"), claims(2<<20, "a"), claims(2<<20, "a"), claims(2<<20, "b"), claims(10, "c"))
	if got != "false true false true false" {
		t.Errorf("the claims were %s", got)
	}
}
