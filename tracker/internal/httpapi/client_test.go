package httpapi

import (
	"context"
	"encoding/pem"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"testing/synctest"
)

func TestOnlyReadsAreRetried(t *testing.T) {
	for _, c := range []struct {
		method  string
		reading bool
		want    int
	}{{"GET", false, 200}, {"POST", true, 200}, {"POST", false, 502}, {"PUT", false, 502}, {"PATCH", false, 502}, {"DELETE", false, 502}} {
		synctest.Test(t, func(t *testing.T) {
			ctx := t.Context()
			if c.reading {
				ctx = Reading(ctx)
			}
			service := newStub(inTurn(answer(502, ""), answer(500, ""), func(w http.ResponseWriter, req *http.Request) {
				if req.Body != nil {
					_, _ = io.Copy(w, req.Body)
				}
			}))
			if got := fetch(ctx, service.client(t, Options{}), c.method, api); got.status != c.want || c.reading && got.body != "payload" {
				t.Errorf("%+v gave %+v", c, got)
			}
		})
	}
}

func TestRetriesEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		service := newStub(answer(500, "broken"))
		if got := fetch(t.Context(), service.client(t, Options{}), "GET", api); got.status != 500 || got.body != "broken" {
			t.Errorf("got %+v", got)
		}
		service.expect(t, 0, 0, 0)
	})
}

func TestAWriteIsSentOnceOverAConnectionThatDrops(t *testing.T) {
	var writes atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, req *http.Request) {
		if req.Method != http.MethodGet {
			writes.Add(1)
			panic(http.ErrAbortHandler)
		}
	}))
	defer server.Close()
	client, _ := NewClient(Options{URL: server.URL})
	for _, header := range []string{"Idempotency-Key: 1", "X-Idempotency-Key: 1", "Accept: */*"} {
		fetch(t.Context(), client, "GET", server.URL) // net/http replays only on a connection that it has used.
		if got := fetch(t.Context(), client, "POST", server.URL, header); got.err == nil || writes.Swap(0) != 1 {
			t.Errorf("with %s the write was repeated, or its loss not reported: %+v", header, got)
		}
	}
}

type network func(*http.Request) (*http.Response, error)

func (n network) RoundTrip(req *http.Request) (*http.Response, error) { return n(req) }

func TestAReplyIsWholeOrAnError(t *testing.T) {
	for want, reply := range map[error]http.Response{
		io.ErrUnexpectedEOF: {Body: io.NopCloser(io.MultiReader(strings.NewReader("[1,"), iotest.ErrReader(io.ErrUnexpectedEOF)))},
		errTooLarge:         {Body: http.NoBody, ContentLength: MaxBody + 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			client, _ := newClient(Options{URL: api}, network(func(*http.Request) (*http.Response, error) { return &reply, nil }))
			if got := fetch(t.Context(), client, "GET", api); !errors.Is(got.err, want) {
				t.Errorf("got %+v, want %v", got, want)
			}
		})
	}
}

func TestTheTokenStaysAtItsOrigin(t *testing.T) {
	for _, c := range []struct {
		method   string
		status   int
		to       string
		followed bool
	}{
		{"GET", 301, "/moved", true},
		{"GET", 301, "https://API.example.com:443/moved", true},
		{"POST", 307, "/moved", true},
		{"POST", 301, "/moved", false},
		{"GET", 302, "https://other.example.com/moved", false},
		{"GET", 302, "http://api.example.com/moved", false},
		{"GET", 302, "https://api.example.com:8443/moved", false},
	} {
		service := newStub(inTurn(answer(c.status, "", "Location: "+c.to), func(w http.ResponseWriter, req *http.Request) {
			_, _ = io.WriteString(w, req.Header.Get("Private-Token"))
		}))
		client := service.client(t, Options{Authorize: Header("Private-Token", "secret")})
		got := fetch(t.Context(), client, c.method, api)
		refusedSafely := mentions(got.err, "redirected") && !mentions(got.err, "secret") && len(service.times) == 1
		if c.followed && got.body != "secret" || !c.followed && !refusedSafely {
			t.Errorf("%+v gave %+v", c, got)
		}
		if got := fetch(t.Context(), client, "GET", "https://other.example.com"); got.body != "" {
			t.Errorf("another origin was sent %q", got.body)
		}
	}
}

func TestBadAddressesAreRefusedUnseen(t *testing.T) {
	addresses := []string{
		"",
		"example.com",
		"ftp://example.com",
		"https://me:secret@example.com",
		"https://me:secret@exa mple.com",
	}
	for _, address := range addresses {
		if _, err := NewClient(Options{URL: address}); err == nil || mentions(err, "secret") {
			t.Errorf("%q gave %v", address, err)
		}
	}
}

func TestPrivateAuthority(t *testing.T) {
	server := httptest.NewUnstartedServer(answer(200, "trusted"))
	server.EnableHTTP2 = true
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	certificate := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	file := filepath.Join(t.TempDir(), "ca.pem")
	withFile := func(text string) (*http.Client, error) {
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return NewClient(Options{URL: server.URL, CAFile: file})
	}

	for _, text := range []string{certificate, "\ufeff" + strings.ReplaceAll(certificate, "\n", "\r\n")} {
		client, err := withFile(text)
		if err != nil {
			t.Fatal(err)
		}
		if got := fetch(t.Context(), client, "GET", server.URL); got.body != "trusted" {
			t.Errorf("got %+v", got)
		}
	}
	if _, err := withFile("no certificate"); !mentions(err, file) {
		t.Errorf("a file with no certificate gave %v", err)
	}
	client, _ := NewClient(Options{URL: server.URL})
	if got := fetch(t.Context(), client, "GET", server.URL); !mentions(got.err, "ca_file") {
		t.Errorf("without the authority, got %+v", got)
	}
}

// net/http reads the environment once, so the client runs in a process of its own.
func TestProxyFromTheEnvironment(t *testing.T) {
	const address = "http://api.example.com/issues"
	if proxy := os.Getenv("HTTPAPI_TEST_PROXY"); proxy != "" {
		client, _ := NewClient(Options{URL: address})
		network := client.Transport.(*cache).next.(*transport).network.(*http.Transport)
		network.DialContext = func(ctx context.Context, kind, to string) (net.Conn, error) {
			if to != proxy {
				return nil, errors.New("the client went round the proxy")
			}
			return new(net.Dialer).DialContext(ctx, kind, to)
		}
		if got := fetch(t.Context(), client, "GET", address); got.body != address {
			t.Errorf("got %+v", got)
		}
		return
	}
	echoURI := func(w http.ResponseWriter, req *http.Request) { _, _ = io.WriteString(w, req.RequestURI) }
	proxy := httptest.NewServer(http.HandlerFunc(echoURI))
	defer proxy.Close()
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = []string{"HTTP_PROXY=" + proxy.URL, "HTTPAPI_TEST_PROXY=" + proxy.Listener.Addr().String(), "GORACE=atexit_sleep_ms=0"}
	if out, err := child.CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, out)
	}
}
