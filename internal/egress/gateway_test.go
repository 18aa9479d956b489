package egress

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync/atomic"
	"testing"
)

// serve starts a gateway, and returns its URL with a secret for a password.
func serve(t *testing.T, gateway *Gateway, secret string) *url.URL {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	go gateway.Serve(t.Context(), listener, "")
	return &url.URL{Scheme: "http", Host: listener.Addr().String(), User: url.UserPassword("job", secret)}
}

// eachSite tries plain HTTP, which is relayed, and HTTPS, which is tunnelled.
func eachSite(t *testing.T, test func(t *testing.T, site *httptest.Server)) {
	for name, start := range map[string]func(http.Handler) *httptest.Server{"http": httptest.NewServer, "https": httptest.NewTLSServer} {
		t.Run(name, func(t *testing.T) {
			site := start(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				_, _ = io.WriteString(w, "hello"+r.Header.Get("Proxy-Authorization"))
			}))
			defer site.Close()
			test(t, site)
		})
	}
}

func reaches(site *httptest.Server, proxy *url.URL) bool {
	transport := site.Client().Transport.(*http.Transport).Clone()
	transport.Proxy = http.ProxyURL(proxy)
	defer transport.CloseIdleConnections()
	response, err := (&http.Client{Transport: transport}).Get(site.URL)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return string(text) == "hello"
}

func TestOnlyAPassThatNamesATargetReachesIt(t *testing.T) {
	eachSite(t, func(t *testing.T, site *httptest.Server) {
		address := site.Listener.Addr().String()
		var refused atomic.Int32
		pass := func(entry string) Pass {
			return Pass{Rules: ParseRules([]string{entry}), Refused: func(Target) { refused.Add(1) }}
		}
		late := pass("*")
		late.More = []func() Rules{func() Rules { return nil }, func() Rules { return ParseRules([]string{address}) }}
		gateway := new(Gateway)
		gateway.Admit("listed", pass(address))
		gateway.Admit("late", late)
		gateway.Admit("public", pass("*"))
		gateway.Admit("other", pass("example.com"))
		gateway.Admit("revoked", pass(address))()
		for secret, want := range map[string]bool{
			"listed": true, "late": true, "public": false, "other": false, "revoked": false, "": false,
		} {
			if reaches(site, serve(t, gateway, secret)) != want {
				t.Errorf("the pass %q: want %v", secret, want)
			}
		}
		if refused.Load() != 2 {
			t.Errorf("%d refusals were told, want 2", refused.Load())
		}
	})
}

func TestTheOperatorsProxyIsUsedAndDoesNotWidenTheRules(t *testing.T) {
	eachSite(t, func(t *testing.T, site *httptest.Server) {
		rules := ParseRules([]string{site.Listener.Addr().String()})
		var asked atomic.Int32
		corporate := new(Gateway)
		corporate.Admit("password", Pass{More: []func() Rules{func() Rules {
			asked.Add(1)
			return rules
		}}})
		upstream := serve(t, corporate, "password")
		gateway := &Gateway{Upstream: func(*url.URL) (*url.URL, error) { return upstream, nil }}
		gateway.Admit("listed", Pass{Rules: rules})
		gateway.Admit("public", Pass{Rules: ParseRules([]string{"*"}), Refused: func(Target) {}})
		if !reaches(site, serve(t, gateway, "listed")) || reaches(site, serve(t, gateway, "public")) || asked.Load() != 1 {
			t.Errorf("the operator's proxy was asked %d times, want once", asked.Load())
		}
	})
}
