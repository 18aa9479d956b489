package git

import (
	"bufio"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"threadsmith/internal/testseed"
)

func TestMain(m *testing.M) { testseed.Main(m, 100) }

func TestValidRefAgreesWithGit(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"a", "é", "-", "/", ".", ".lock", "@", "{", "*", " ", "\x7f", "\\", ":"})
	rapid.Check(t, func(rt *rapid.T) {
		name := "refs/" + strings.Join(rapid.SliceOfN(pieces, 0, 4).Draw(rt, "name"), "")
		if want, err := (Runner{}).Test(t.Context(), "check-ref-format", name); err != nil || ValidRef(name) != want {
			rt.Fatalf("git says %v, %v", want, err)
		}
	})
}

func TestSettingsAddToTheUsersUnlessIsolated(t *testing.T) {
	t.Setenv("GIT_CONFIG_COUNT", "1")
	t.Setenv("GIT_CONFIG_KEY_0", "test.key")
	t.Setenv("GIT_CONFIG_VALUE_0", "inherited")
	plain := Runner{Dir: t.TempDir()}.WithConfig("test.key=own=value")
	for want, runner := range map[string]Runner{"inherited\nown=value": plain, "own=value": plain.Isolated()} {
		if got, err := runner.Run(t.Context(), "config", "--get-all", "test.key"); got != want {
			t.Errorf("got %q, %v, want %q", got, err, want)
		}
	}
}

func TestReadReportsWhicheverFailsFirst(t *testing.T) {
	enough := errors.New("enough")
	longInput := Runner{}.WithStdin(strings.Repeat("line\n", 1<<18))
	err := longInput.Read(t.Context(), func(*bufio.Reader) error { return enough }, "stripspace")
	if !errors.Is(err, enough) {
		t.Errorf("got %v", err)
	}
	err = Runner{}.Read(t.Context(), func(*bufio.Reader) error { return nil }, "check-ref-format", "..")
	if failed, ok := errors.AsType[*Error](err); !ok || failed.Code != 1 {
		t.Errorf("got %v", err)
	}
}

func TestTooOld(t *testing.T) {
	for version, want := range map[string]bool{
		"2.34.1": true, "2.9.0": true,
		"2.38.0": false, "2.39.5 (Apple Git-154)": false, "3.0.0.windows.1": false,
	} {
		if tooOld("git version "+version) != want {
			t.Errorf("%s: want %v", version, want)
		}
	}
}

func TestTheTraceOfHTTPIsNoPartOfAnError(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	run := Runner{}.Isolated().WithConfig("http.extraHeader=X-Login: made-up").OverHTTP("the host")
	_, err := run.Run(t.Context(), "ls-remote", server.URL+"/shop.git")
	want := "git ls-remote: remote: 404 page not found\nfatal: repository '" + server.URL + "/shop.git/' not found"
	if err == nil || err.Error() != want {
		t.Errorf("got %v", err)
	}
}
