package workspace

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"threadsmith/internal/git"
	"threadsmith/tracker"
)

// remote is the host, ready for one use.
type remote struct {
	// git knows the host as origin, and has no credential.
	git   git.Runner
	url   string
	local bool
	login tracker.Credential
}

// onHost runs a git command that talks to the host, and explains its failure. A renamed repository redirects, and the
// token follows no redirect, so the command is then tried once more at the address that the host's API gives.
func (m *Mirror) onHost(ctx context.Context, run func(remote) error) error {
	try := func() error {
		r, err := m.remote(ctx)
		if err != nil {
			return err
		}
		return m.explainFailure(r, run(r))
	}
	err := try()
	failed, ok := errors.AsType[*hostError](err)
	if !ok || !failed.redirected || m.opts.Relocate == nil {
		return err
	}
	if err := m.opts.Relocate(ctx); err != nil {
		return err
	}
	return try()
}

func (m *Mirror) remote(ctx context.Context) (remote, error) {
	r, err := m.locate(ctx)
	if err != nil {
		return r, err
	}
	if err := m.create(); err != nil {
		return r, err
	}
	r.git = m.git().WithConfig("remote.origin.url=" + r.url)
	if r.local {
		r.git = r.git.WithConfig("protocol.file.allow=always")
		return r, nil
	}
	if m.opts.Credential != nil {
		r.login, err = m.opts.Credential(ctx)
		if err != nil {
			return r, err
		}
		m.opts.Secrets.Add(r.login.Secret)
	}
	operator, err := m.operatorConfig()
	if err != nil {
		return r, err
	}
	// Another HOME keeps the operator's .netrc from being used.
	r.git = r.git.WithEnv("HOME="+m.gitPath(), "GIT_ASKPASS=", "SSH_ASKPASS=").WithConfig(operator...).WithConfig(
		"protocol.http.allow=always", "protocol.https.allow=always", "http.followRedirects=false")
	if m.opts.CAFile != "" {
		bundle, err := m.writeCertificates(operator)
		if err != nil {
			return r, err
		}
		r.git = r.git.WithEnv("GIT_SSL_CAINFO=" + bundle).WithConfig("http.schannelUseSSLCAInfo=true")
	}
	return r, nil
}

// locate returns a remote that has only its address.
func (m *Mirror) locate(ctx context.Context) (remote, error) {
	address, err := m.opts.CloneURL(ctx)
	if err != nil {
		return remote{}, err
	}
	if address != "" && !strings.Contains(address, "://") {
		path, err := filepath.Abs(address)
		return remote{url: path, local: true}, err
	}
	parsed, err := parseHTTP(address)
	if err != nil {
		return remote{}, fmt.Errorf("the repository's address %w", err)
	}
	return remote{url: parsed.String()}, nil
}

// parseHTTP never quotes the address, which may hold a password.
func parseHTTP(address string) (*url.URL, error) {
	parsed, err := url.Parse(strings.TrimRight(address, "/"))
	isWeb := err == nil && (parsed.Scheme == "http" || parsed.Scheme == "https")
	if !isWeb || parsed.Host == "" || strings.ContainsAny(address, "?#=") {
		return nil, errors.New("is not a plain http or https URL")
	}
	parsed.User = nil
	return parsed, nil
}

// loggedIn sends the credential with the first request, which saves the round trip of a 401.
func (r remote) loggedIn() git.Runner {
	if r.local {
		return r.git
	}
	run := r.git.OverHTTP(r.url)
	if r.login.Secret == "" {
		return run
	}
	pair := base64.StdEncoding.EncodeToString([]byte(r.login.User + ":" + r.login.Secret))
	return run.WithConfig("http." + r.url + ".extraHeader=Authorization: Basic " + pair)
}

// serviceFlags returns the flag that starts a local repository's end of the
// conversation with its owner's settings, and nothing for a host.
func (r remote) serviceFlags(service, settings string) []string {
	if !r.local {
		return nil
	}
	return []string{"--" + service + "=unset GIT_CONFIG_GLOBAL GIT_CONFIG_NOSYSTEM GIT_LITERAL_PATHSPECS; git " + settings + " " + service}
}

var honoured = regexp.MustCompile(`^(http\.(.*\.)?(proxy|ssl|schannel|pinnedpubkey|version|postbuffer)\w*|gpg\.(.*\.)?program)$`)

// readOperatorConfig picks proxies, certificates and signing programs. Credential
// helpers, hooks, headers and URL rewrites stay out.
func (m *Mirror) readOperatorConfig() ([]string, error) {
	out, err := git.Runner{}.WithEnv("GIT_DIR="+os.DevNull).Run(context.Background(), "config", "--list", "-z")
	if err != nil {
		return nil, err
	}
	home, _ := os.UserHomeDir()
	var settings []string
	for _, record := range records(out) {
		key, value, hasValue := strings.Cut(record, "\n")
		if !honoured.MatchString(key) {
			continue
		}
		if rest, inHome := strings.CutPrefix(value, "~/"); inHome {
			value = filepath.Join(home, rest)
		} else if !hasValue {
			value = "true"
		}
		if strings.HasSuffix(key, ".proxy") {
			m.opts.Secrets.AddVariable("proxy", value)
		}
		settings = append(settings, key+"="+value)
	}
	return settings, nil
}

// systemCertificates lists where the common systems keep the certificates that they trust.
var systemCertificates = []string{
	"/etc/ssl/certs/ca-certificates.crt",
	"/etc/pki/tls/certs/ca-bundle.crt",
	"/etc/ssl/ca-bundle.pem",
	"/etc/ssl/cert.pem",
}

// writeCertificates joins CAFile to what git would trust anyway, since git takes only one file.
func (m *Mirror) writeCertificates(operator []string) (string, error) {
	bundle, err := os.ReadFile(m.opts.CAFile)
	if err != nil {
		return "", fmt.Errorf("ca_file: %w", err)
	}
	usual := append([]string{os.Getenv("GIT_SSL_CAINFO")}, systemCertificates...)
	for _, setting := range operator {
		if _, file, found := strings.Cut(setting, ".sslcainfo="); found {
			usual = append(usual, file)
		}
	}
	for _, file := range usual {
		if more, err := os.ReadFile(file); err == nil {
			bundle = append(bundle, '\n')
			bundle = append(bundle, more...)
		}
	}
	path := m.path("ca-" + digest(m.opts.CAFile) + ".pem")
	return path, ensureFile(path, string(bundle))
}

// hostError is a failure that repairing the mirror cannot cure.
type hostError struct {
	text               string
	denied, redirected bool
}

func (e *hostError) Error() string { return e.text }

// These sort what git and Git LFS print when they fail.
var (
	denied = anyOf(
		`could not read Username`, `Authentication failed`, `returned error: 40[13]`,
		`HTTP 40[13]`, `Authorization error`, `Git credentials for`,
	)
	redirected  = regexp.MustCompile(`returned error: 30\d`)
	unreachable = anyOf(
		// The address leads to no repository that can be used.
		`unable to access`, `repository '.*' not found`, `does not appear to be a git repository`,
		`is this a git repository`, `mismatched algorithms`, `dubious ownership`,
		// The host does not give an object or a large file.
		`not our ref`, `unadvertised object`, `batch response`, `Smudge error`,
		// The connection broke.
		`RPC failed`, `unexpected disconnect`, `early EOF`, `hung up`, `expected flush`, `protocol error`,
	)
	damaged = regexp.MustCompile(`(?m)^(error|fatal): .*(corrupt|is empty|inflate|bad (tree )?object|unable to read [0-9a-f]{40})`)
)

func anyOf(patterns ...string) *regexp.Regexp { return regexp.MustCompile(strings.Join(patterns, "|")) }

// explainFailure turns a failure of the host into a *hostError, so that it is not taken for damage to the mirror.
func (m *Mirror) explainFailure(r remote, err error) error {
	failed, ok := errors.AsType[*git.Error](err)
	if !ok {
		return err
	}
	failed.Stderr = m.opts.Secrets.Redact(failed.Stderr)
	switch {
	case damaged.MatchString(failed.Stderr):
		return err
	case denied.MatchString(failed.Stderr):
		return &hostError{text: fmt.Sprintf("%s denied access; check the token and its rights: %v", r.url, err), denied: true}
	case redirected.MatchString(failed.Stderr):
		text := r.url + " redirects, and the token follows no redirect: configure the repository's present address"
		return &hostError{text: text, redirected: true}
	case unreachable.MatchString(failed.Stderr):
		return &hostError{text: err.Error()}
	}
	return err
}
