package registry

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// variables name a registry, each for one protocol.
var variables = map[string]protocol{
	"GOPROXY": goProxy, "GOSUMDB": other,
	"NPM_CONFIG_REGISTRY": npm, "npm_config_registry": npm, "COREPACK_NPM_REGISTRY": other,
	"YARN_REGISTRY": npm, "YARN_NPM_REGISTRY_SERVER": npm,
	"PIP_INDEX_URL": python, "PIP_EXTRA_INDEX_URL": python, "UV_DEFAULT_INDEX": python, "UV_INDEX_URL": python,
}

var urlLogin = regexp.MustCompile(`://[^/\s]+@`)

// Settings gives the variables that tell a job's tools where the operator's fetch packages from. The operator's
// settings files also hold tokens, so single values are passed, without logins.
func Settings() map[string]string {
	configDir, _ := os.UserConfigDir()
	env := map[string]string{}
	for _, name := range []string{"GOPROXY", "GOPRIVATE", "GONOPROXY", "GOSUMDB", "GONOSUMDB", "GOFLAGS"} {
		env[name] = setting(name, cmp.Or(os.Getenv("GOENV"), filepath.Join(configDir, "go", "env")))
	}
	env["NPM_CONFIG_REGISTRY"] = setting("registry", npmFiles()...)
	pipFiles := []string{
		os.Getenv("PIP_CONFIG_FILE"), filepath.Join(configDir, "pip", "pip.conf"), inHome(".pip/pip.conf"), "/etc/pip.conf",
	}
	env["PIP_INDEX_URL"] = setting("index-url", pipFiles...)
	env["PIP_EXTRA_INDEX_URL"] = setting("extra-index-url", pipFiles...)
	// The bridge's own variables outrank those files.
	for _, name := range slices.AppendSeq(slices.Collect(maps.Keys(env)), maps.Keys(variables)) {
		env[name] = urlLogin.ReplaceAllString(cmp.Or(os.Getenv(name), env[name]), "://")
	}
	maps.DeleteFunc(env, func(_, value string) bool { return value == "" })
	return env
}

func npmFiles() []string {
	return []string{cmp.Or(os.Getenv("NPM_CONFIG_USERCONFIG"), inHome(".npmrc")), "/usr/local/etc/npmrc", "/usr/etc/npmrc", "/etc/npmrc"}
}

// inHome is empty for a service that has no home.
func inHome(name string) string {
	home, err := os.UserHomeDir()
	if err != nil {
		return ""
	}
	return filepath.Join(home, name)
}

// setting returns the first value of key in files of key=value lines.
func setting(key string, files ...string) string {
	for _, file := range files {
		text, _ := os.ReadFile(file)
		for line := range strings.Lines(string(text)) {
			name, value, _ := strings.Cut(line, "=")
			if strings.TrimSpace(name) == key {
				return strings.Trim(strings.TrimSpace(value), `"`)
			}
		}
	}
	return ""
}

// OfOperator lists the sources that a job's variables name, and those in the settings files that the operator may mount.
func OfOperator(env map[string]string) []Source {
	var sources []Source
	for name, p := range variables {
		sources = append(sources, sourcesIn(env[name], p)...)
	}
	for _, name := range []string{".npmrc", ".yarnrc", ".yarnrc.yml", ".cargo/config.toml", ".m2/settings.xml"} {
		text, _ := os.ReadFile(inHome(name))
		sources = append(sources, sourcesInFile(name, string(text))...)
	}
	return sources
}
