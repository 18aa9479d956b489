package sandbox_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"threadsmith/internal/sandbox"
	"threadsmith/internal/testneed"
)

func TestRealToolchainsWorkWithNoSettings(t *testing.T) {
	for program, script := range map[string]string{
		"go": `printf 'module m\n' > go.mod; printf 'package main\nfunc main() { println("works") }' > main.go; go run .`,
		"npm": `mkdir tool; echo '{"name":"tool","version":"1.0.0","bin":"run.js"}' > tool/package.json
			printf '#!/usr/bin/env node\nconsole.log(require("os").userInfo() && "works")' > tool/run.js
			npm install --global --offline --silent ./tool && tool`,
		"python3": `python3 -m venv --without-pip .venv && .venv/bin/python -c 'import ssl, getpass; print(getpass.getuser() and "works")'`,
		"git":     `git init -q /tmp/repo && git -C /tmp/repo status --short && echo works`,
	} {
		t.Run(program, func(t *testing.T) {
			testneed.Program(t, program)
			// Version managers live in the HOME that the fixture replaces.
			if root := filepath.Join(os.Getenv("HOME"), ".pyenv"); os.Getenv("PYENV_ROOT") == "" {
				t.Setenv("PYENV_ROOT", root)
			}
			f := newFixture(t, sandbox.Bubblewrap)
			f.want(script, "works")
			if program == "go" {
				f.want(`ls "$XDG_CACHE_HOME"`, "go-build")
			}
		})
	}
}

func TestGoAndNpmInstallFromTheOperatorsMirrorWithNoSettings(t *testing.T) {
	testneed.Program(t, "go")
	testneed.Program(t, "npm")
	f := newFixture(t, sandbox.Bubblewrap)
	mirror := httptest.NewServer(http.FileServer(http.Dir(filepath.Join(f.home, "mirror"))))
	t.Cleanup(mirror.Close)
	f.write(".config/go/env", "GOPROXY="+mirror.URL+"\nGOSUMDB=off\n")
	f.write(".npmrc", "registry="+mirror.URL+"\n")

	var module bytes.Buffer
	archive := zip.NewWriter(&module)
	source, err := archive.Create("example.com/m@v1.0.0/m.go")
	must(t, err)
	_, err = io.WriteString(source, "package greeting\n")
	must(t, err)
	must(t, archive.Close())
	f.write("mirror/example.com/m/@v/v1.0.0.zip", module.String())
	f.write("mirror/example.com/m/@v/v1.0.0.mod", "module example.com/m\n")
	f.write("mirror/example.com/m/@v/v1.0.0.info", `{"Version": "v1.0.0"}`)
	f.write("state/job/checkout/go.mod", "module x\nrequire example.com/m v1.0.0\n")
	f.want(`go list -mod=mod -f '{{.Name}}' example.com/m 2>/dev/null`, "greeting")

	var tarball bytes.Buffer
	files := tar.NewWriter(&tarball)
	must(t, files.AddFS(fstest.MapFS{
		"package/package.json": {Data: []byte(`{"name": "m", "version": "1.0.0"}`), Mode: 0o644},
		"package/index.js":     {Data: []byte(`console.log("greeting")`), Mode: 0o644},
	}))
	must(t, files.Close())
	f.write("mirror/m.tgz", tarball.String())
	f.write("mirror/m", `{"name": "m", "dist-tags": {"latest": "1.0.0"},
		"versions": {"1.0.0": {"name": "m", "version": "1.0.0", "dist": {"tarball": "`+mirror.URL+`/m.tgz"}}}}`)
	f.want(`npm install --silent m; node -e 'require("m")'`, "greeting")
}

func TestToolchainsUnderHomeAreVisibleWithoutItsSecrets(t *testing.T) {
	f := newFixture(t, sandbox.Bubblewrap)
	for _, name := range []string{"PYENV_ROOT", "RUSTUP_HOME"} {
		t.Setenv(name, "")
	}
	tool := func(name, needs string) string {
		return f.write(name, "#!/bin/sh\ncat "+needs+"\n")
	}
	link := func(name, target string) { must(t, os.Symlink(target, filepath.Join(f.home, name))) }
	f.write(".pyenv/versions/3/lib", "pyenv ")
	f.write(".rustup/toolchains/stable", "rustup ")
	f.write("sdk/go/pkg/tool/compile", "")
	f.write(".local/share/pipx/venvs/black/pyvenv.cfg", "")
	path := []string{
		tool(".pyenv/shims/a", "$PYENV_ROOT/versions/3/lib"),
		tool(".cargo/bin/b", "$RUSTUP_HOME/toolchains/stable"),
		tool(".nvm/versions/node/v22/bin/c", f.write(".nvm/versions/node/v22/lib/node_modules/npm/index.js", "nvm ")),
		tool("sdk/go/bin/d", f.write("sdk/go/src/fmt/print.go", "go ")),
		f.write(".local/bin/other", ""), f.write("bin/other", ""), f.write("other", ""),
	}
	link(".local/bin/e", tool(".local/share/pipx/venvs/black/bin/e", f.write(".local/share/pipx/venvs/black/lib/black.py", "pipx ")))
	link("bin/f", tool("npm/node_modules/f/cli.js", f.write("npm/node_modules/dependency/index.js", "npm")))
	for i := range path {
		path[i] = filepath.Dir(path[i])
	}
	t.Setenv("PATH", strings.Join(append(path, ".", os.Getenv("PATH")), ":"))

	f.want("a; b; c; d; e; f", "pyenv rustup nvm go pipx npm")
	for _, secret := range []string{".cargo/credentials.toml", ".local/share/keyrings/login", ".netrc", "lib/key", "npm/.npmrc"} {
		f.refuses("cat " + f.write(secret, "secret"))
	}
	f.refuses("touch " + f.home + "/.pyenv/shims/planted")
	f.write("state/job/checkout/planted", "#!/bin/sh\n")
	f.refuses("planted")
}
