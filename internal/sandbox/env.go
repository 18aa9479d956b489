package sandbox

import (
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"threadsmith/internal/registry"
	"threadsmith/internal/secrets"
)

// Env maps the names of environment variables to their values.
type Env map[string]string

// ParseEnv reads entries that are NAME=value, or NAME for the bridge's own value if it has one.
func ParseEnv(lists ...[]string) Env {
	env := Env{}
	for _, entry := range slices.Concat(lists...) {
		name, value, set := strings.Cut(entry, "=")
		if !set {
			value, set = os.LookupEnv(name)
		}
		if set {
			env[name] = value
		}
	}
	return env
}

// List returns the entries as NAME=value, in order.
func (e Env) List() []string {
	list := make([]string, 0, len(e))
	for _, name := range slices.Sorted(maps.Keys(e)) {
		list = append(list, name+"="+e[name])
	}
	return list
}

// Teach adds the secrets among the values to known.
func (e Env) Teach(known *secrets.Set) {
	for name, value := range e {
		known.AddVariable(name, value)
	}
}

var (
	localeVariables = []string{"LANG", "LC_ALL", "LC_CTYPE", "TZ"}
	proxyVariables  = []string{
		"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "all_proxy", "no_proxy",
	}
	certificateVariables = []string{
		"SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT",
		"GIT_SSL_CAINFO", "CARGO_HTTP_CAINFO", "AWS_CA_BUNDLE", "NIX_SSL_CERT_FILE",
	}
	// machineVariables choose among this machine's toolchains, or are needed to start anything on Windows.
	machineVariables = []string{
		"USER", "LOGNAME", "PYENV_VERSION", "RBENV_VERSION", "RUSTUP_TOOLCHAIN", "GOTOOLCHAIN", "DEVELOPER_DIR", "SDKROOT",
		"SYSTEMROOT", "SYSTEMDRIVE", "WINDIR", "COMSPEC", "PATHEXT",
	}
)

// jobEnv is what every command gets.
func (s *Sandbox) jobEnv() Env {
	env := ParseEnv(localeVariables, proxyVariables, certificateVariables)
	maps.Copy(env, registry.Settings())
	maps.Copy(env, Env{"TERM": "dumb", "GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0"})
	// Otherwise the operator could not simply delete the state folder.
	env["GOFLAGS"] = strings.TrimSpace(env["GOFLAGS"] + " -modcacherw")
	maps.Copy(env, ParseEnv(s.cfg.Env))
	return env
}

// folderEnv sends what tools install to the job's shared home, and what they cache to the command's view of the cache.
func folderEnv(home, shared Home, cache string) Env {
	env := Env{
		"HOME": home.Dir(), "TMPDIR": home.tmp(),

		"GOPATH":             filepath.Join(shared.Dir(), "go"),
		"PYTHONUSERBASE":     filepath.Join(shared.Dir(), ".local"),
		"NPM_CONFIG_PREFIX":  filepath.Join(shared.Dir(), ".local"),
		"CARGO_INSTALL_ROOT": filepath.Join(shared.Dir(), ".local"),
		// These would otherwise be put in the cache.
		"POETRY_VIRTUALENVS_PATH": filepath.Join(shared.Dir(), ".virtualenvs"),
		"NPM_CONFIG_LOGS_DIR":     filepath.Join(home.Dir(), ".npm", "_logs"),

		"XDG_CACHE_HOME":   cache,
		"GOCACHE":          filepath.Join(cache, "go-build"),
		"GOMODCACHE":       filepath.Join(cache, "go-mod"),
		"NPM_CONFIG_CACHE": filepath.Join(cache, "npm"),
		"PIP_CACHE_DIR":    filepath.Join(cache, "pip"),
		"CARGO_HOME":       filepath.Join(cache, "cargo"),
	}
	if runtime.GOOS == "windows" {
		maps.Copy(env, Env{"USERPROFILE": home.Dir(), "TEMP": home.tmp(), "TMP": home.tmp()})
	}
	return env
}

// proxyEnv points a command's tools at the gateway, for all but the job's own loopback.
func proxyEnv(proxy url.URL, given Env) Env {
	const local = "localhost,.localhost,127.0.0.1,::1,0.0.0.0"
	// Node heeds a proxy only when told to, and git offers a login only when asked for one.
	env := Env{"NO_PROXY": local, "no_proxy": local, "NODE_USE_ENV_PROXY": "1", "GIT_HTTP_PROXY_AUTHMETHOD": "basic"}
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy", "YARN_HTTP_PROXY", "YARN_HTTPS_PROXY"} {
		env[name] = proxy.String()
	}
	// Java reads properties instead.
	properties := "-Daether.connector.http.useSystemProperties=true"
	for _, scheme := range []string{"http", "https"} {
		properties += fmt.Sprintf(" -D%[1]s.proxyHost=%[2]s -D%[1]s.proxyPort=%[3]s", scheme, proxy.Hostname(), proxy.Port())
	}
	for _, name := range []string{"MAVEN_OPTS", "GRADLE_OPTS"} {
		env[name] = strings.TrimSpace(given[name] + " " + properties)
	}
	return env
}
