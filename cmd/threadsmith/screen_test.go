package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"threadsmith/internal/secrets"
)

func TestActivitiesStayBelowWhatIsPrintedAndLeaveNoTrace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		s := &screen{out: &out, secrets: new(secrets.Set), size: func() (int, int, error) { return 40, 4, nil }}
		s.secrets.Add("s3cret-token-that-is-longer-than-a-line")
		began := time.Now().Add(-65 * time.Second)
		stop := s.follow(func() []activity {
			return []activity{
				{"shop#1 plan", "Clear\x1b[2J\nit", began},
				{"shop#2 forge", "s3cret-token-that-is-longer-than-a-line 表表表表表表表表表表", began},
				{"shop#3 forge", "No room", began},
			}
		})
		tick := func() { time.Sleep(250 * time.Millisecond); synctest.Wait() }
		tick()
		_, _ = fmt.Fprintln(above{s, &out}, "a result")
		tick()
		stop()
		const frame = `. shop#1 plan  1m5s  Clear\[2J it\n. shop#2 forge  1m5s  [^s\n]{1,16}…\n`
		const erase = "\r\x1b\\[2A\x1b\\[J"
		if !regexp.MustCompile("^" + frame + erase + "a result\n" + frame + erase + "$").MatchString(out.String()) {
			t.Errorf("got %q", out.String())
		}
	})
}

func TestCompletionAndVersion(t *testing.T) {
	file := filepath.Join(t.TempDir(), "other.yaml")
	const twoProjects = "projects: [{name: shop, tracker: {kind: local}}, {name: blog, tracker: {kind: local, path: blog}}]"
	if err := os.WriteFile(file, []byte(twoProjects), 0o600); err != nil {
		t.Fatal(err)
	}
	for want, args := range map[string][]string{
		`(?m)^approve\t(?s:.*)^forged\t`: {"__complete", "post", "12", ""},
		`^shop\nblog\n:4\n$`:             {"__complete", "scan", "--config", file, "--project", ""},
		`^:4\n$`:                         {"__complete", "scan", "--config", file + ".missing", "--project", ""},
		`^threadsmith version \S+ go1`:   {"--version"},
	} {
		if got := printed(t, args...); !regexp.MustCompile(want).MatchString(got) {
			t.Errorf("%q gives %q", args, got)
		}
	}
}
