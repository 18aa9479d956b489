// Package httpapi is the HTTP client under every adapter. It retries reads and
// never writes, revalidates what it has read, keeps within the service's rate
// limits, bounds replies, and shows the token to one origin only.
//
// NewClient (client.go) stacks two layers on the network. The upper one, in
// cache.go, makes repeated reads conditional. The lower one, in transport.go,
// logs in, retries, and waits for the login's Quota (quota.go), which learns the
// limits from each reply (limits.go). The other files are helpers for adapters:
// paged lists, files, GraphQL, webhook signatures, and errors that name the request.
package httpapi

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"

	"threadsmith/internal/silence"
)

// Options describes one API.
type Options struct {
	// URL is any address of the API. Only its origin sees the credential.
	URL string
	// CAFile holds certificates to trust besides the system's.
	CAFile string
	// Authorize is nil for a client that does not log in.
	Authorize Authorizer
	// Quota is quotas.Of(service). Without it the client shares its limits with no other.
	Quota *Quota
	// Writes are the service's limits on writing. They are kept once it has
	// sent rate-limit headers, unless it is on loopback.
	Writes []Rate
}

// Authorizer adds a credential to a request.
type Authorizer func(*http.Request) error

// Header makes an Authorizer that sets a fixed header.
func Header(name, value string) Authorizer {
	return func(req *http.Request) error {
		req.Header.Set(name, value)
		return nil
	}
}

// NewClient makes a client that takes its proxy from the environment. A
// refusal for a rate limit comes out of it as a *LimitedError, not as a reply.
func NewClient(options Options) (*http.Client, error) {
	network := http.DefaultTransport.(*http.Transport).Clone()
	network.MaxIdleConnsPerHost = 16
	// Giving up a request leaves its HTTP/2 connection in use, so only a ping can tell that the connection is dead.
	network.HTTP2 = &http.HTTP2Config{SendPingTimeout: silence.Limit}
	if options.CAFile != "" {
		roots, err := rootsWith(options.CAFile)
		if err != nil {
			return nil, fmt.Errorf("ca_file: %w", err)
		}
		network.TLSClientConfig = &tls.Config{RootCAs: roots}
	}
	return newClient(options, network)
}

func newClient(options Options, network http.RoundTripper) (*http.Client, error) {
	origin, err := url.Parse(options.URL)
	if err != nil || origin.Host == "" || origin.User != nil || origin.Scheme != "https" && origin.Scheme != "http" {
		// The address is not shown, since it may hold a password.
		return nil, errors.New("the service's url must be of the form https://host, with no login in it")
	}
	options.Quota = cmp.Or(options.Quota, &Quota{})
	if isLoopback(origin) {
		options.Writes = nil
	}
	sender := &transport{
		network:   network,
		origin:    origin,
		authorize: options.Authorize,
		quota:     options.Quota,
		writes:    options.Writes,
	}
	return &http.Client{Transport: &cache{next: sender, replies: NewLRU[reply]()}, CheckRedirect: checkRedirect}, nil
}

func rootsWith(file string) (*x509.CertPool, error) {
	pem, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		return nil, err
	}
	if !roots.AppendCertsFromPEM([]byte(strings.ReplaceAll(string(pem), "\ufeff", ""))) {
		return nil, fmt.Errorf("%s holds no PEM certificate", file)
	}
	return roots, nil
}

type readingKey struct{}

// Reading marks the requests made with the context as reads, whatever their
// method: they may be retried, and are not paced as writes.
func Reading(ctx context.Context) context.Context {
	return context.WithValue(ctx, readingKey{}, true)
}

func isRead(req *http.Request) bool {
	return req.Method == http.MethodGet || req.Method == http.MethodHead || req.Context().Value(readingKey{}) != nil
}

// checkRedirect refuses what would look like success: a write turned into a
// read, or an anonymous read of another origin.
func checkRedirect(req *http.Request, via []*http.Request) error {
	first := via[0]
	if len(via) > 5 || req.Method != first.Method || !sameOrigin(req.URL, first.URL) {
		target := req.URL.Scheme + "://" + req.URL.Host + req.URL.Path
		return fmt.Errorf("redirected to %s: put the service's own address in the config", target)
	}
	return nil
}
