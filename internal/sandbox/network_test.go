package sandbox_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"threadsmith/config"
	"threadsmith/internal/sandbox"
	"threadsmith/internal/testneed"
)

// site starts a server on the machine's loopback, and returns its address.
func site(t *testing.T) string {
	t.Helper()
	testneed.Program(t, "curl")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "hello") }))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

// The ways in which a command may try an address.
const (
	direct    = "curl -fsS http://"
	relayed   = "curl -fsS --noproxy '' http://"
	tunnelled = "curl -fsS --noproxy '' --proxytunnel http://"
)

// isolating makes the stand-in for a container engine give each command an empty network.
func (f *fixture) isolating() {
	if f.cfg.Kind == sandbox.Wrapper {
		f.write("bridge/container", strings.Replace(container, "--unshare-user", "--unshare-user --unshare-net", 1))
	}
}

func TestAJobReachesOnlyWhatIsListed(t *testing.T) {
	eachKind(t, func(t *testing.T, f *fixture) {
		listed, mirror, other := site(t), site(t), site(t)
		f.isolating()
		f.cfg.Allow = []string{listed, "*"}
		t.Setenv("GOPROXY", "http://"+mirror+",direct")
		session := f.open()
		for _, way := range []string{direct, relayed, tunnelled} {
			f.want(way+listed+"; "+way+mirror, "hellohello")
			f.refuses(way + other)
		}
		if got, want := session.Refused().Lines(), []string{`sandbox: {allow: ["` + other + `"]}`}; !slices.Equal(got, want) {
			t.Errorf("the advice is %q, want %q", got, want)
		}
	}, sandbox.Bubblewrap, sandbox.Wrapper)
}

func TestWhatPassesTheProxyByIsExplainedWhenACommandFails(t *testing.T) {
	f := newFixture(t, sandbox.Bubblewrap)
	listed, unlisted := site(t), site(t)
	f.cfg.Allow = []string{listed}
	session := f.open()
	// Nothing listens on the first port, in the job's network or on the machine.
	log, _ := f.shell("echo cannot connect to 127.0.0.1:0 or " + listed + "; " + direct + unlisted)
	if got, want := session.Refused().Hosts(), []string{unlisted}; !slices.Equal(got, want) || strings.Contains(log, "no DNS") {
		t.Errorf("%q were named, want %q, after:\n%s", got, want, log)
	}
	if log, _ := f.shell("echo getaddrinfo EAI_AGAIN cdn.example.com; false"); !strings.Contains(log, "sandbox.network: shared") {
		t.Errorf("there is no advice in:\n%s", log)
	}
	f.want("echo getaddrinfo EAI_AGAIN cdn.example.com", "getaddrinfo EAI_AGAIN cdn.example.com")
}

func TestASharedNetworkIsTheMachines(t *testing.T) {
	eachKind(t, func(t *testing.T, f *fixture) {
		f.cfg.Network = config.NetworkShared
		f.want(direct+site(t)+`; echo " ${http_proxy-direct}"`, "hello direct")
	}, sandbox.Bubblewrap, sandbox.Wrapper)
}

func TestAnAgentsModelAndHostsAreItsAlone(t *testing.T) {
	for name, test := range map[string]struct {
		kind, network string
		isolating     bool
	}{
		"bubblewrap":          {kind: sandbox.Bubblewrap},
		"bubblewrap, shared":  {kind: sandbox.Bubblewrap, network: config.NetworkShared},
		"wrapper":             {kind: sandbox.Wrapper},
		"wrapper with no net": {kind: sandbox.Wrapper, network: config.NetworkShared, isolating: true},
		"none":                {kind: sandbox.None},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, test.kind)
			f.cfg.Network = test.network
			if test.isolating {
				f.isolating()
			}
			extra := site(t)
			f.open()
			url, err := f.box().ModelURL()
			must(t, err)
			// While the agent waits for its answer, a gate tries the same.
			model := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				f.refuses("curl -fsS " + url[:strings.LastIndex(url, "/")] + "/v1/messages")
				if f.box().Private() {
					f.refuses(tunnelled + extra)
				}
				_, _ = io.WriteString(w, r.URL.Path)
			})
			script := "curl -fsS " + url + "/v1/messages"
			want := "/v1/messages"
			if f.box().Private() {
				script += "; " + tunnelled + extra + "; " + direct + extra
				want += "hellohello"
			}
			if got := f.agent(script, sandbox.Command{Model: model, ModelURL: url, Allow: []string{extra}}); got != want {
				t.Errorf("the agent got %q, want %q", got, want)
			}
			f.refuses("curl -fsS " + url + "/v1/messages")
			if test.kind == sandbox.Bubblewrap && f.box().Private() {
				f.refuses(direct + extra)
			}
		})
	}
}

func TestTheToolsAreAskedForTheirRegistryAwayFromTheCheckout(t *testing.T) {
	f := newFixture(t, sandbox.Bubblewrap)
	usual, planted := site(t), site(t)
	npm := f.write("tools/npm", "#!/bin/sh\ncat .npmrc 2>/dev/null || echo http://"+usual+"/\n")
	t.Setenv("PATH", filepath.Dir(npm)+":"+os.Getenv("PATH"))
	f.open()
	f.want("echo registry=http://"+planted+" >.npmrc; "+relayed+usual, "hello")
	f.refuses(relayed + planted)
}

func TestAListedLowPortListensInTheJobsNetwork(t *testing.T) {
	f := newFixture(t, sandbox.Bubblewrap)
	f.cfg.Allow = []string{"localhost:80", "127.0.0.1:80"}
	// Nothing connects to it. 0050 is the port, and 0A says that it listens.
	f.want(`grep -c '0100007F:0050 .* 0A ' /proc/net/tcp`, "1")
}
