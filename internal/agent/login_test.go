package agent_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"math/big"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"threadsmith/config"
	"threadsmith/internal/fake/agenttest"
	"threadsmith/internal/sandbox"
)

// Each token starts like the key, so that agenttest.Search would find it.
const (
	oldRefresh = "made-up-model-key-old-refresh"
	newRefresh = "made-up-model-key-new-refresh"
)

// jwtUntil has the key for a signature, so that the model accepts it.
func jwtUntil(expiry time.Time) string {
	encode := base64.RawURLEncoding.EncodeToString
	return encode([]byte(`{"alg":"none"}`)) + "." + encode(fmt.Appendf(nil, `{"exp":%d}`, expiry.Unix())) + "." + agenttest.Key
}

// issuer stands in for the providers' token endpoints, behind an operator's proxy. A refresh token works once.
type issuer struct {
	refreshes atomic.Int32
	token     string
}

// startIssuer also puts the model at ChatGPT's address.
func startIssuer(t *testing.T, model *agenttest.Model) *issuer {
	modelURL, err := url.Parse(model.URL)
	must(t, err)
	i := &issuer{token: jwtUntil(time.Now().Add(time.Hour))}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Host == "chatgpt.com" {
			httputil.NewSingleHostReverseProxy(modelURL).ServeHTTP(w, r)
			return
		}
		body, _ := io.ReadAll(r.Body)
		w.Header().Set("Content-Type", "application/json")
		switch {
		case !strings.HasSuffix(r.URL.Path, "/token"):
			fmt.Fprint(w, `{"expires_in":3600,"scope":"all"}`)
		case !strings.Contains(string(body), oldRefresh) || i.refreshes.Add(1) > 1:
			http.Error(w, `{"error":"invalid_grant"}`, http.StatusBadRequest)
		default:
			fmt.Fprintf(w, `{"access_token":%q,"id_token":%[1]q,"refresh_token":%q,"expires_in":3600,"scope":"user:inference"}`, i.token,
				newRefresh)
		}
	}))
	certificate, authority := certify(t, "platform.claude.com", "auth.openai.com", "oauth2.googleapis.com", "chatgpt.com")
	server.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	server.StartTLS()
	t.Cleanup(server.Close)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		to, err := net.Dial("tcp", server.Listener.Addr().String())
		from, _, hijackErr := http.NewResponseController(w).Hijack()
		if err != nil || hijackErr != nil {
			return
		}
		defer from.Close()
		defer to.Close()
		fmt.Fprint(from, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(to, from) }()
		_, _ = io.Copy(from, to)
	}))
	t.Cleanup(proxy.Close)
	t.Setenv("HTTPS_PROXY", proxy.URL)
	t.Setenv("NO_PROXY", "127.0.0.1")
	t.Setenv("NODE_EXTRA_CA_CERTS", authority)
	t.Setenv("SSL_CERT_FILE", authority)
	return i
}

// certify returns a certificate for some hosts, and the file of the authority that signed it.
func certify(t *testing.T, hosts ...string) (tls.Certificate, string) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	authority := &x509.Certificate{
		SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: "test"}, NotAfter: time.Now().Add(time.Hour),
		NotBefore: time.Now().Add(-time.Hour), IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	leaf := &x509.Certificate{
		SerialNumber: big.NewInt(2), Subject: pkix.Name{CommonName: hosts[0]}, DNSNames: hosts,
		NotBefore: authority.NotBefore, NotAfter: authority.NotAfter,
	}
	root, err := x509.CreateCertificate(rand.Reader, authority, authority, &key.PublicKey, key)
	must(t, err)
	signed, err := x509.CreateCertificate(rand.Reader, leaf, authority, &key.PublicKey, key)
	must(t, err)
	file := filepath.Join(t.TempDir(), "authority.pem")
	write(t, file, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root})))
	return tls.Certificate{Certificate: [][]byte{signed}, PrivateKey: key}, file
}

func TestRealAgentsRefreshALoginOnceAndOutsideTheJob(t *testing.T) {
	if !agenttest.Isolate(t) {
		return
	}
	const claudeLogin = `{"claudeAiOauth":{"accessToken":"access-stale","refreshToken":"` + oldRefresh +
		`","expiresAt":%d,"scopes":["user:inference"]},"other":"kept"}`
	expired := jwtUntil(time.Unix(1000, 0))
	for name, test := range map[string]struct {
		agent, base, file, content string
		jobs                       int
	}{
		"Claude, expired": {agenttest.Claude, "ANTHROPIC_BASE_URL", ".claude/.credentials.json", fmt.Sprintf(claudeLogin, 1000), 4},
		"Claude, revoked": {agenttest.Claude, "ANTHROPIC_BASE_URL", ".claude/.credentials.json", fmt.Sprintf(claudeLogin, int64(9e12)), 2},
		"Codex": {agenttest.Codex, "OPENAI_BASE_URL", ".codex/auth.json",
			fmt.Sprintf(`{"other":"kept","last_refresh":"2020-01-01T00:00:00Z",
			"tokens":{"id_token":%q,"access_token":%[1]q,"refresh_token":%q,"account_id":"a"}}`, expired, oldRefresh), 2},
		"Gemini": {agenttest.Gemini, "CODE_ASSIST_ENDPOINT", ".gemini/oauth_creds.json",
			`{"other":"kept","access_token":"access-stale","refresh_token":"` + oldRefresh + `","expiry_date":1000}`, 1},
	} {
		t.Run(name, func(t *testing.T) {
			// The job also writes where its login would be.
			plant := fmt.Sprintf("; mkdir -p ~/%s; echo {} > ~/%s", filepath.Dir(test.file), test.file)
			model := agenttest.NewModel(t, agenttest.Steps(step{Shell: agenttest.Search + plant}, answer42))
			tokens := startIssuer(t, model)
			t.Setenv("HOME", t.TempDir())
			t.Setenv(test.base, model.URL)
			file := filepath.Join(os.Getenv("HOME"), test.file)
			write(t, file, test.content)
			cfg := model.Agent(t, test.agent)
			cfg.Env = nil
			var jobs sync.WaitGroup
			for range test.jobs {
				f := newFixture(t, sandbox.Bubblewrap, cfg)
				jobs.Go(func() {
					if _, usage, err := f.ask(); err != nil || usage.Tokens != 2*(agenttest.InputTokens+agenttest.OutputTokens) {
						t.Errorf("Ask = %+v, %v", usage, err)
					}
				})
			}
			jobs.Wait()
			wantNoKeyInside(t, model)
			kept, err := os.ReadFile(file)
			must(t, err)
			// Google's library keeps the refresh token that it has.
			rotated := strings.Contains(string(kept), newRefresh) || test.agent == agenttest.Gemini
			if tokens.refreshes.Load() != 1 || !rotated || !strings.Contains(string(kept), tokens.token) ||
				!strings.Contains(string(kept), `"kept"`) {
				t.Errorf("after %d refreshes the login is %s", tokens.refreshes.Load(), kept)
			}
		})
	}
}

func TestRealOpenCodeIsMeteredOnAChatGPTLoginThatItNeverHolds(t *testing.T) {
	if !agenttest.Isolate(t) {
		return
	}
	model := agenttest.NewModel(t, agenttest.Steps(step{Shell: agenttest.Search}, answer42))
	tokens := startIssuer(t, model)
	t.Setenv("HOME", t.TempDir())
	const login = `{"openai":{"type":"oauth","access":"stale","refresh":"` + oldRefresh + `","expires":1000,"accountId":"team"}}`
	write(t, filepath.Join(os.Getenv("HOME"), ".local/share/opencode/auth.json"), login)
	cfg := model.Agent(t, agenttest.OpenCode)
	cfg.Env = nil
	cfg.Model = "openai/gpt-5.5"
	usage := newFixture(t, sandbox.Bubblewrap, cfg).mustAsk("42")
	wantNoKeyInside(t, model)
	requests := model.Requests()
	last := requests[len(requests)-1]
	if last.URL != "/backend-api/codex/responses" || last.Header.Get("Chatgpt-Account-Id") != "team" || tokens.refreshes.Load() != 1 {
		t.Errorf("after %d refreshes the model got %s with %v", tokens.refreshes.Load(), last.URL, last.Header)
	}
	// The program may also ask for a title, and be ended before it has one.
	if usage.Tokens < 2*(agenttest.InputTokens+agenttest.OutputTokens) || usage.Charged() == 0 {
		t.Errorf("usage = %+v", usage)
	}
}

func TestALoginThatCannotBeRefreshedIsLeftAsItWas(t *testing.T) {
	bareMachine(t)
	const login = `{"claudeAiOauth":{"accessToken":"access-stale","refreshToken":"refresh-token","expiresAt":1000}}`
	file := filepath.Join(os.Getenv("HOME"), ".claude", ".credentials.json")
	write(t, file, login)
	const program = `echo '{"claudeAiOauth":{"accessToken":""}}' > ~/.claude/.credentials.json; echo refused >&2; exit 1`
	_, usage, err := newFixture(t, sandbox.None, config.Agent{Kind: "claude", Command: []string{"sh", "-c", program}}).ask()
	wantError(t, err, "its login has expired, and was not refreshed", true)
	if kept, _ := os.ReadFile(file); string(kept) != login || usage.Runs != 0 {
		t.Errorf("after %+v the login is %s", usage, kept)
	}
}
