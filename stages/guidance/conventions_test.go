package guidance

import (
	"context"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"threadsmith/internal/workspace"
	"threadsmith/stages/project"
	"threadsmith/tracker"
)

// baseWith commits some files. A content that starts with "-> " makes a link.
func baseWith(t *testing.T, files map[string]string) *Base {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dir := t.TempDir()
	for name, content := range files {
		file := filepath.Join(dir, name)
		must(os.MkdirAll(filepath.Dir(file), 0o755))
		if target, isLink := strings.CutPrefix(content, "-> "); isLink {
			must(os.Symlink(target, file))
		} else {
			must(os.WriteFile(file, []byte(content), 0o644))
		}
	}
	commit := exec.Command("sh", "-c", "git init -qb trunk && git add -Af && "+
		"git -c user.name=a -c user.email=a@example.com commit -qm 'a (#1)'")
	commit.Dir = dir
	commit.Env = []string{"PATH=" + os.Getenv("PATH")}
	must(commit.Run())
	mirror := workspace.Open(workspace.Options{
		Dir:        t.TempDir(),
		CloneURL:   func(context.Context) (string, error) { return dir, nil },
		Credential: func(context.Context) (tracker.Credential, error) { return tracker.Credential{}, nil },
	})
	tips, err := mirror.Fetch(t.Context(), "refs/heads/trunk")
	must(err)
	base, err := Open(t.Context(), &project.Project{Mirror: mirror, Log: slog.New(slog.DiscardHandler)}, "trunk", tips["refs/heads/trunk"])
	must(err)
	return base
}

func conventionsOf(t *testing.T, files map[string]string) Conventions {
	found, err := baseWith(t, files).conventions(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func TestConventionsForThePathsAtHand(t *testing.T) {
	const rules = "<root> See @deep_er.md. Ask @someone. Not ` @code.md`, @../../outside.md or @big.md\n```\n@code.md\n```"
	conventions := conventionsOf(t, map[string]string{
		"CLAUDE.md":                       "@docs/rules.md\n",
		"docs/rules.md":                   rules,
		"docs/deep_er.md":                 "<deeper> @../CLAUDE.md",
		"docs/code.md":                    "<code>",
		"docs/big.md":                     strings.Repeat("x", 2<<20),
		"AGENTS.md":                       "-> docs/rules.md",
		"GEMINI.md":                       "\x00\xff\x00",
		".github/copilot-instructions.md": "<copilot>",
		".github/CONTRIBUTING.md":         "<contributing>",
		"api/AGENTS.md":                   "<api>",
		"api/CLAUDE.md":                   "-> AGENTS.md",
		"api/v2/CLAUDE.md":                "<v2>",
		"web/AGENTS.md":                   "<web>",
		"vendor/x/AGENTS.md":              "<vendored>",
		".claude/rules/all.md":            "<all>",
		".claude/rules/sql.md":            "---\npaths:\n  - \"**/*.{sql,psql}\"\n---\n<sql>",
		".cursor/rules/ts.mdc":            "---\r\ndescription: Note: types\r\nglobs: *.ts, *.tsx\r\nalwaysApply: false\r\n---\r\n<ts>",
		".cursor/rules/always.mdc":        "---\nglobs:\nalwaysApply: true\n---\n<always>",
		".cursor/rules/release.mdc":       "---\ndescription: How to release\n---\n<release>",
		".claude/skills/migrate/SKILL.md": "---\nname: migrate\ndescription: Write a migration\n---\n<skill>",

		".github/instructions/go.instructions.md": "---\napplyTo: \"**/*.go\"\n---\n<go>",
	})
	const everywhere = "root deeper copilot all always "
	for _, c := range []struct {
		need Need
		want string
	}{
		{Need{}, ""},
		{Need{Paths: []string{"api/main.go"}}, "api go"},
		{Need{Paths: []string{"./api/v2/up.psql"}}, "api v2 sql"},
		{Need{Paths: []string{"web/src/app.tsx", "apiary.txt"}}, "web ts"},
		{Need{Roaming: true, Room: 1000}, "api v2 web sql ts go"},
		{Need{Roaming: true, Room: 1}, ""},
	} {
		var all string
		for _, section := range conventions.For(c.need) {
			all += section.Text + "\n"
		}
		for name := range strings.FieldsSeq(everywhere + "api v2 web sql ts go code contributing vendored release skill") {
			want := strings.Count(" "+everywhere+c.want+" ", " "+name+" ")
			if got := strings.Count(all, "<"+name+">"); got != want {
				t.Errorf("%+v: <%s> is given %d times, want %d", c.need, name, got, want)
			}
		}
		for _, pointer := range []string{".github/CONTRIBUTING.md", "SKILL.md: Write a migration", "release.mdc: How to release"} {
			if !strings.Contains(all, pointer) {
				t.Errorf("%+v: nothing points to %s", c.need, pointer)
			}
		}
		if strings.Contains(all, "<web>") == strings.Contains(all, "web/AGENTS.md, for web/**") || strings.Contains(all, "@docs/rules.md") {
			t.Errorf("%+v: a file must be given or else pointed to, and a bare import is neither:\n%s", c.need, all)
		}
	}
}
