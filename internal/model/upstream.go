package model

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"regexp"

	"threadsmith/internal/egress"
)

// API is the set of paths that an upstream serves.
type API int

// The APIs.
const (
	// Plain is that of Anthropic, OpenAI or Gemini, or of a gateway that speaks any of them.
	Plain API = iota
	// VertexAI is Google Cloud's.
	VertexAI
	// Bedrock is Amazon's.
	Bedrock
	// CodeAssist serves those who log in to Gemini CLI.
	CodeAssist
	// MCP is one address of a tool server, which costs nothing.
	MCP
)

// Upstream is one place that requests go to.
type Upstream struct {
	API API
	// URL comes before the path that the agent asked for. Its query is added to the agent's.
	URL *url.URL
	// Locate, if set, has the last word on a request's address.
	Locate func(*url.URL)
	// Credential may be nil, for a server that wants none.
	Credential Credential
	// Header is added to every request.
	Header http.Header
}

// ParseURL checks the address of an upstream. The error names the setting and not its value, which may hold a password.
func ParseURL(setting, address string) (*url.URL, error) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" || parsed.Scheme != "https" && parsed.Scheme != "http" {
		return nil, fmt.Errorf("%s is not an http or https URL", setting)
	}
	return parsed, nil
}

// hostLabel matches a region or a resource, which becomes part of a host's name.
var hostLabel = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9-]*$`)

// CheckName returns an error unless a setting holds the plain name of a region or a resource.
func CheckName(setting, name string) error {
	if !hostLabel.MatchString(name) {
		return fmt.Errorf("%s must be set to a name of letters, digits and hyphens", setting)
	}
	return nil
}

// NewTransport reaches providers as an agent with these variables would: through the same proxy, and trusting the same certificates.
func NewTransport(env map[string]string) *http.Transport {
	proxyFor := egress.OperatorsProxy(env)
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.Proxy = func(request *http.Request) (*url.URL, error) { return proxyFor(request.URL) }
	transport.TLSClientConfig = &tls.Config{RootCAs: trusted(env)}
	return transport
}

// trusted is nil, which means the system's certificates, unless the variables add to those.
func trusted(env map[string]string) *x509.CertPool {
	var pool *x509.CertPool
	for _, name := range []string{"NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "CODEX_CA_CERTIFICATE", "AWS_CA_BUNDLE"} {
		certificates, err := os.ReadFile(env[name])
		if err != nil {
			continue // The agents pass over a missing file too.
		}
		if pool == nil {
			system, _ := x509.SystemCertPool()
			pool = cmp.Or(system, x509.NewCertPool())
		}
		pool.AppendCertsFromPEM(certificates)
	}
	return pool
}
