package registry

import (
	"context"
	"path"
	"slices"
	"strings"
)

// Question is a shell script that prints the addresses from which a job's tools fetch when nothing else is set.
// It must be run where the job's tools are, and in an empty folder, so that no checkout has a say.
type Question string

// Questions lists them from the quickest to the slowest. A tool that cannot name its public registry is only looked for.
func Questions() []Question {
	return []Question{
		`has() { for program; do command -v "$program" >/dev/null && return; done; false; }
		has go && go env GOPROXY && go env GOSUMDB | sed -n '/^off$/!s|^\([^+ ]*\).*|https://\1|p'
		has pip pip3 uv python3 && [ -z "$PIP_INDEX_URL" ] && echo https://pypi.org https://files.pythonhosted.org
		has cargo && echo https://index.crates.io https://static.crates.io
		has java && echo https://repo.maven.apache.org https://repo1.maven.org
		has java && echo https://plugins.gradle.org https://plugins-artifacts.gradle.org
		has gem && echo https://rubygems.org https://index.rubygems.org
		has dotnet && echo https://api.nuget.org
		has composer && echo https://repo.packagist.org
		has mix && echo https://repo.hex.pm https://builds.hex.pm
		has dart && echo https://pub.dev`,
		`npm config get registry --no-update-notifier || pnpm config get registry`,
		`command -v yarn >/dev/null && echo https://repo.yarnpkg.com && yarn config get registry`,
		`conda config --show channel_alias default_channels`,
	}
}

// Answer reads what a Question printed.
func Answer(output string) []Source { return sourcesIn(output, other) }

// Storage lists the hosts to which a public registry sends some of this repository's downloads. Anyone can keep files
// there, so they are allowed to no project that has no use for them.
func (b Base) Storage(ctx context.Context, env map[string]string) ([]string, error) {
	names, err := b.files(ctx)
	usesGo := slices.ContainsFunc(names, func(name string) bool { return path.Base(name) == "go.mod" })
	if usesGo && strings.TrimSpace(env["GOPROXY"]) == "" {
		return []string{"storage.googleapis.com:443"}, nil // It holds the largest modules.
	}
	return nil, err
}
