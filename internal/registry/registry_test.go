package registry

import (
	"context"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// files is a repository of one commit.
type files map[string]string

func (f files) Files(context.Context, string, ...string) ([]string, error) {
	return slices.Sorted(maps.Keys(f)), nil
}

func (f files) ReadFiles(_ context.Context, _ string, names []string, visit func(name, text string)) error {
	for _, name := range names {
		visit(name, f[name])
	}
	return nil
}

func TestABaseNamesItsRegistriesAndNothingElse(t *testing.T) {
	// Each file allows yes.example alone.
	for name, text := range map[string]string{
		".npmrc":          "# registry=https://no.example\n@corp:registry=https://me:pa,ss@yes.example/npm/\nproxy=http://no.example",
		"web/.yarnrc.yml": "npmScopes:\n  corp:\n    npmRegistryServer: \"https://yes.example\"",
		"web/package-lock.json": `"resolved": "https://yes.example/a",
			"url": "https://no.example"
			"resolved": "git+https://no.example"`,
		"yarn.lock":            "a@1:\n  resolved \"https://yes.example/a.tgz#1\"",
		"requirements-dev.txt": "--extra-index-url https://yes.example/simple\nflask # see https://no.example",
		"pyproject.toml":       "[[tool.uv.index]]\nurl = \"https://yes.example\"\n[project.urls]\nhome = \"https://no.example\"",
		".cargo/config.toml":   "[source.m]\nregistry = \"sparse+https://yes.example/index/\"",
		"Gemfile":              "source 'https://yes.example'\ngem 'a', git: 'https://no.example/a'",
		"pom.xml":              "<url>https://no.example</url><repositories>\n<url>https://yes.example</url></repositories>",
		"app/build.gradle.kts": "maven { url = uri(\"https://yes.example\") }\n// https://no.example",
		"gradle/wrapper/gradle-wrapper.properties": `distributionUrl=https\://yes.example/gradle.zip`,
	} {
		foreign := "registry=https://no.example"
		base := Base{Repository: files{name: text, "README.md": foreign, "testdata/.npmrc": foreign, "node_modules/a/.npmrc": foreign}}
		sources, err := base.All(t.Context())
		if got := Entries(sources); err != nil || !slices.Equal(got, []string{"yes.example:443"}) {
			t.Errorf("%s allows %q, %v", name, got, err)
		}
	}
}

func TestTheOperatorsSettingsArePassedWithoutLogins(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	for _, name := range append(slices.Collect(maps.Keys(variables)), "NPM_CONFIG_USERCONFIG") {
		t.Setenv(name, "")
	}
	t.Setenv("GOPROXY", "http://me:secret@127.0.0.1:3000|https://go.example,direct")
	if err := os.WriteFile(filepath.Join(home, ".npmrc"), []byte("registry = https://me:secret@npm.example/\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	env := Settings()
	if strings.Contains(env["GOPROXY"]+env["NPM_CONFIG_REGISTRY"], "secret") {
		t.Errorf("a login was passed on: %v", env)
	}
	entries := Entries(OfOperator(env))
	for _, want := range []string{"127.0.0.1:3000", "go.example:443", "npm.example:443"} {
		if !slices.Contains(entries, want) {
			t.Errorf("%q lacks %s", entries, want)
		}
	}
}

func TestAMirrorIsAskedWhereItsDownloadsAre(t *testing.T) {
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/go/golang.org/x/text/@v/v0.3.0.zip":
			http.Redirect(w, r, "https://go-files.example/blob", http.StatusFound)
		case "/npm/ms":
			_, _ = io.WriteString(w, `{"versions": {"1.0.0": {"dist": {"tarball": "http://`+r.Host+`/npm/ms.tgz"}}}}`)
		case "/npm/ms.tgz":
			http.Redirect(w, r, "https://npm-files.example/blob", http.StatusFound)
		case "/simple/pip/":
			_, _ = io.WriteString(w, `<a href="https://pip-files.example/pip.whl">`)
		case "/cargo/config.json":
			_, _ = io.WriteString(w, `{"dl": "https://crates.example/{crate}"}`)
		case "/address/config.json":
			_, _ = io.WriteString(w, `{"dl": "http://192.0.2.1/"}`)
		}
	}))
	defer mirror.Close()
	at := func(path string, p protocol) []Source { return sourcesIn(mirror.URL+path, p) }
	mirrors := slices.Concat(at("/go", goProxy), at("/npm/", npm), at("/simple", python), at("/cargo/", cargo), at("/address", cargo))
	got := DownloadHosts(t.Context(), mirror.Client().Transport, mirrors)
	if want := []string{"go-files.example", "npm-files.example", "pip-files.example", "crates.example"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
