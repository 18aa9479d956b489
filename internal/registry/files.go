package registry

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"
)

// Repository reads committed files.
type Repository interface {
	// Files lists the files at or under some paths, or all files.
	Files(ctx context.Context, commit string, paths ...string) ([]string, error)
	ReadFiles(ctx context.Context, commit string, names []string, visit func(name, text string)) error
}

// Base is a commit of a base branch, whose files a person has merged. Its zero value has no files.
type Base struct {
	Repository Repository
	Commit     string
}

// format says where a kind of file names registries. Its other addresses, such as a home page, allow nothing.
type format struct {
	glob     string
	protocol protocol
	passages *regexp.Regexp
}

// formats is compiled when it is first needed, since most commands run no job.
var formats = sync.OnceValue(func() []format {
	lines := func(start string) *regexp.Regexp { return regexp.MustCompile(`(?m)^[ \t]*(` + start + `).*`) }
	return []format{
		{"{.npmrc,.yarnrc}", npm, lines(`"?(@\S+:)?registry\b`)},
		{".npmrc", other, lines(`[\w-]*(mirror|disturl|binary_host|binary_site)`)},
		{".yarnrc.yml", npm, lines(`npmRegistryServer:`)},
		{"{package-lock.json,npm-shrinkwrap.json,yarn.lock}", other, lines(`"resolved":|resolved `)},
		{"pnpm-lock.yaml", other, regexp.MustCompile(`tarball: \S+`)},
		{"{requirements*.txt,requirements/*.txt}", python, lines(`-[if] |--(extra-)?index-url|--find-links`)},
		{"{pyproject.toml,uv.toml,Pipfile}", python, regexp.MustCompile(`index-url *=.*|\[\[(tool\.\w+\.)?(source|index)]][^\[]*`)},
		{"uv.lock", other, regexp.MustCompile(`\b(registry|url) = "[^"]*"`)},
		{".cargo/config{,.toml}", cargo, regexp.MustCompile(`(?m)^[^#\n]*"sparse\+[^"]*"`)},
		{"Gemfile", other, lines(`source\b`)},
		{
			"{pom.xml,settings.xml}", other,
			regexp.MustCompile(`(?s)<(mirrors|repositories|pluginRepositories)>.*?</(mirrors|\w*ositories)>`),
		},
		{"{build,settings}.gradle{,.kts}", other, regexp.MustCompile(`\bmaven\s*[({][^})]*`)},
		{"{gradle,maven}-wrapper.properties", other, lines(`distributionUrl`)},
		{"{nuget.config,NuGet.config,NuGet.Config}", other, regexp.MustCompile(`(?s)<packageSources>.*?</packageSources>`)},
	}
})

func (f format) covers(name string) bool { return doublestar.MatchUnvalidated("**/"+f.glob, name) }

func sourcesInFile(name, text string) []Source {
	var sources []Source
	for _, f := range formats() {
		if !f.covers(name) {
			continue
		}
		for _, passage := range f.passages.FindAllString(text, -1) {
			// A properties file escapes its colons.
			sources = append(sources, sourcesIn(strings.ReplaceAll(passage, `\:`, ":"), f.protocol)...)
		}
	}
	return sources
}

// Settings lists the sources in the usual settings files at the top. It is quick enough to ask before every job.
func (b Base) Settings(ctx context.Context) ([]Source, error) {
	return b.sources(ctx, ".npmrc", ".yarnrc", ".yarnrc.yml", ".cargo", "pyproject.toml", "requirements.txt", "Gemfile", "pom.xml")
}

// All lists the sources in every settings file and lock file.
func (b Base) All(ctx context.Context) ([]Source, error) { return b.sources(ctx) }

func (b Base) sources(ctx context.Context, paths ...string) ([]Source, error) {
	names, err := b.files(ctx, paths...)
	names = slices.DeleteFunc(names, func(name string) bool {
		return !slices.ContainsFunc(formats(), func(f format) bool { return f.covers(name) })
	})
	if err != nil || len(names) == 0 {
		return nil, err
	}
	var sources []Source
	err = b.Repository.ReadFiles(ctx, b.Commit, names, func(name, text string) { sources = append(sources, sourcesInFile(name, text)...) })
	return sources, err
}

// files leaves out what is other people's code, or only a test's data.
func (b Base) files(ctx context.Context, paths ...string) ([]string, error) {
	if b.Repository == nil {
		return nil, nil
	}
	names, err := b.Repository.Files(ctx, b.Commit, paths...)
	isForeign := func(folder string) bool {
		return slices.Contains([]string{"node_modules", "vendor", "third_party", "testdata", "fixtures", "__fixtures__"}, folder)
	}
	return slices.DeleteFunc(names, func(name string) bool { return slices.ContainsFunc(strings.Split(name, "/"), isForeign) }), err
}
