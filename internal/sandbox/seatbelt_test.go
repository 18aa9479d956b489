package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"threadsmith/config"
	"threadsmith/internal/egress"
	"threadsmith/internal/secrets"
)

// The profile is only read here, as macOS would: the last rule that covers a path wins.
func TestSeatbeltProfileFollowsThePolicy(t *testing.T) {
	home, _ := realPath(t.TempDir())
	t.Setenv("HOME", home)
	at := func(name string) string { return filepath.Join(home, name) }
	want := map[string]access{
		".ssh": hidden, "state/other": hidden, `odd") name/tickets`: hidden, "state/scratch/aside": hidden,
		"state/checkout/.git/hooks": readable, `odd") name/file`: readable,
		"state/checkout/src": writable, "state/scratch/cache/go": writable, "state/cache": hidden,
	}
	for name := range want {
		if err := os.MkdirAll(at(name), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	box := &Sandbox{cfg: config.Sandbox{Mounts: []string{at(`odd") name`)}}}
	box.opts = Options{Hidden: []string{at("state"), at(`odd") name/tickets`)}, CacheDir: at("state/cache"), Secrets: new(secrets.Set)}
	p, err := box.policy(Workspace{Dir: at("state/checkout"), Scratch: at("state/scratch"), Writable: true}, Command{}, "/bin/sh",
		cacheView{dir: at("state/scratch/cache")})
	if err != nil {
		t.Fatal(err)
	}
	start, err := seatbelt(p, []string{"/bin/sh"})
	if err != nil {
		t.Fatal(err)
	}

	end := slices.Index(start.args, "-p")
	profile := start.args[end+1]
	if strings.Contains(profile, home) || strings.Count(profile, "(") != strings.Count(profile, ")") {
		t.Errorf("the profile holds a path, or is unbalanced:\n%s", profile)
	}
	rules := strings.Split(strings.TrimPrefix(profile, seatbeltBase), "\n")
	for name, a := range want {
		got := hidden
		for i, pair := range slices.Collect(slices.Chunk(start.args[1:end], 2)) {
			param, path, _ := strings.Cut(pair[1], "=")
			for _, candidate := range []access{hidden, readable, writable} {
				if within(at(name), path) && rules[i] == strings.ReplaceAll(seatbeltRule(candidate), "PATH", `(param "`+param+`")`) {
					got = candidate
				}
			}
		}
		if got != a {
			t.Errorf("%s has access %d, want %d", name, got, a)
		}
	}
}

func TestSeatbeltLeavesOnlyLoopbackOpenAndClosesOthersPorts(t *testing.T) {
	const table = `Proto Recv-Q Send-Q  Local Address          Foreign Address        (state)
tcp4       0      0  127.0.0.1.7788         *.*                    LISTEN
tcp46      0      0  *.5432                 *.*                    LISTEN
tcp6       0      0  ::1.631                *.*                    LISTEN
tcp4       0      0  127.0.0.1.50000        *.*                    LISTEN
tcp4       0      0  192.0.2.7.50123        192.0.2.8.443          ESTABLISHED
`
	closed := func() ([]uint16, error) { return listeningPorts(table), nil }
	got, err := seatbeltNetwork(policy{
		network: &network{gateway: "127.0.0.1:50000", closedPorts: closed}, rules: egress.ParseRules([]string{"127.0.0.1:5432"}),
	})
	const want = `(allow network-outbound (remote ip "localhost:*"))
(deny network-outbound (remote ip "localhost:7788"))
(deny network-outbound (remote ip "localhost:631"))
`
	if err != nil || got != want || strings.Contains(seatbeltBase, "network-outbound") {
		t.Errorf("the rules are:\n%s%v", got, err)
	}
}
