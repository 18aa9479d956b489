package sandbox

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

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

// baseEnv is what every command gets.
func baseEnv() Env {
	env := ParseEnv(localeVariables, proxyVariables, certificateVariables)
	maps.Copy(env, registrySettings())
	maps.Copy(env, Env{"TERM": "dumb", "GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0"})
	// Otherwise the operator could not simply delete the state folder.
	env["GOFLAGS"] = strings.TrimSpace(env["GOFLAGS"] + " -modcacherw")
	return env
}

// folderEnv sends what tools install to the job's shared home, and what they cache to the project's cache.
func folderEnv(home, shared Home, cache string) Env {
	env := Env{
		"HOME": home.Dir(), "TMPDIR": home.tmp(),

		"GOPATH":             filepath.Join(shared.Dir(), "go"),
		"PYTHONUSERBASE":     filepath.Join(shared.Dir(), ".local"),
		"NPM_CONFIG_PREFIX":  filepath.Join(shared.Dir(), ".local"),
		"CARGO_INSTALL_ROOT": filepath.Join(shared.Dir(), ".local"),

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

var urlLogin = regexp.MustCompile(`://[^/\s]+@`)

// registrySettings says where the operator's tools fetch packages from. Their
// settings files also hold tokens, so single values are passed, without logins.
func registrySettings() Env {
	configDir, _ := os.UserConfigDir()
	env := Env{}
	for _, name := range []string{"GOPROXY", "GOPRIVATE", "GONOPROXY", "GOSUMDB", "GONOSUMDB", "GOFLAGS"} {
		env[name] = setting(name, filepath.Join(configDir, "go", "env"))
	}
	env["NPM_CONFIG_REGISTRY"] = setting("registry", inOperatorHome(".npmrc"))
	pipFiles := []string{filepath.Join(configDir, "pip", "pip.conf"), inOperatorHome(".pip/pip.conf"), "/etc/pip.conf"}
	env["PIP_INDEX_URL"] = setting("index-url", pipFiles...)
	// The bridge's own variables outrank those files.
	maps.Copy(env, ParseEnv(slices.Collect(maps.Keys(env)), []string{"npm_config_registry", "PIP_EXTRA_INDEX_URL", "UV_DEFAULT_INDEX"}))
	for name, value := range env {
		env[name] = urlLogin.ReplaceAllString(value, "://")
	}
	maps.DeleteFunc(env, func(_, value string) bool { return value == "" })
	return env
}

// setting returns the first value of key in files of key=value lines.
func setting(key string, files ...string) string {
	for _, file := range files {
		text, _ := os.ReadFile(file)
		for line := range strings.Lines(string(text)) {
			name, value, _ := strings.Cut(line, "=")
			if strings.TrimSpace(name) == key {
				return strings.TrimSpace(value)
			}
		}
	}
	return ""
}
