package guidance

import (
	"cmp"
	"path"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// layout is a place where agents look for instructions. The first group of its pattern is the folder that they are for.
type layout struct {
	pattern *regexp.Regexp
	// optIn says that a file whose header names no paths is read only on demand, unless the header asks for more.
	optIn bool
	// onDemand says that it always is, and description what it holds if the header does not say.
	onDemand    bool
	description string
}

func under(pattern string) *regexp.Regexp {
	return regexp.MustCompile(`^((?:[^/]+/)*?)(?:` + pattern + `)$`)
}

var layouts = []layout{
	{pattern: under(`(?:AGENTS|CLAUDE|GEMINI|\.claude/CLAUDE|\.github/copilot-instructions)\.md|\.(?:cursor|windsurf|cline)rules`)},
	{pattern: under(`(?:\.claude/rules|\.agents/rules|\.clinerules|\.windsurf/rules)/.+\.md`)},
	{pattern: under(`\.cursor/rules/.+\.mdc?|\.github/instructions/.+\.instructions\.md`), optIn: true},
	{
		pattern: under(`\.(?:agents|claude|codex|cursor|gemini|github|opencode)/skills?/.+/SKILL\.md`), onDemand: true,
		description: "a skill",
	},
	{pattern: contributing, onDemand: true, description: "the rules for contributors"},
}

var contributing = regexp.MustCompile(`(?i)^()(?:\.github/|\.gitea/|\.gitlab/|docs/)?CONTRIBUTING(?:\.(?:md|rst|txt|adoc))?$`)

// foreign matches the folders whose instructions belong to another project, or to a test.
var foreign = regexp.MustCompile(`(^|/)(node_modules|vendor|third_party|testdata|fixtures)/`)

// ForeignFolder returns the outermost such folder that holds a file, with a slash at its end, or nothing.
func ForeignFolder(name string) string {
	if found := foreign.FindStringIndex(name); found != nil {
		return name[:found[1]]
	}
	return ""
}

// layoutOf is nil for a file that holds no instructions.
func layoutOf(name string) *layout {
	// A repository may have a million files, and few get past this.
	if !strings.Contains(name, ".md") && !strings.HasSuffix(name, "rules") && !strings.Contains(strings.ToUpper(name), "CONTRIBUTING") {
		return nil
	}
	for i, l := range layouts {
		if match := l.pattern.FindStringSubmatch(name); match != nil && !foreign.MatchString(match[1]) {
			return &layouts[i]
		}
	}
	return nil
}

// header is the front matter of a rule or a skill, in the words of each agent that has one.
type header struct {
	Description string   `yaml:"description"`
	Paths       globList `yaml:"paths"`
	Globs       globList `yaml:"globs"`
	ApplyTo     globList `yaml:"applyTo"`
	AlwaysApply bool     `yaml:"alwaysApply"`
	Trigger     string   `yaml:"trigger"`
}

// parse says what a file is for, and returns its text without the header.
func (l *layout) parse(name, text string) (r rule, body string) {
	h, body := splitHeader(text)
	folder := l.pattern.FindStringSubmatch(name)[1]
	always := h.AlwaysApply || h.Trigger == "always_on"
	for _, list := range []globList{h.Paths, h.Globs, h.ApplyTo} {
		for _, glob := range list {
			always = always || glob == "**" || glob == "**/*" || glob == "*"
			if !strings.Contains(glob, "/") && strings.Contains(glob, "*") {
				glob = "**/" + glob
			}
			r.globs = append(r.globs, path.Join(folder, strings.TrimPrefix(glob, "/")))
		}
	}
	asksToBeChosen := l.optIn && body != strings.TrimSpace(text) || h.Trigger != ""
	r.onDemand = l.onDemand || asksToBeChosen && !always && len(r.globs) == 0
	r.description = cmp.Or(h.Description, l.description)
	if always {
		r.globs = nil
	}
	if len(r.globs) == 0 && folder != "" {
		r.globs = []string{folder + "**"}
	}
	return r, body
}

var (
	frontMatter = regexp.MustCompile(`(?s)\A---[ \t]*\r?\n(.*?\n)??---[ \t]*(?:\r?\n|\z)`)
	// bareValue matches a value that is not quoted. Cursor writes globs and descriptions so, although YAML does not allow all of them.
	bareValue = regexp.MustCompile(`(?m)^((?:description|paths|globs|applyTo): +| *- +)([^\s"'\[|>].*?)\s*$`)
)

// splitHeader takes a text that only seems to start with a header for one that has none.
func splitHeader(text string) (h header, body string) {
	match := frontMatter.FindStringSubmatch(text)
	if match == nil {
		return h, strings.TrimSpace(text)
	}
	quoted := bareValue.ReplaceAllStringFunc(match[1], func(line string) string {
		parts := bareValue.FindStringSubmatch(line)
		return parts[1] + strconv.Quote(parts[2])
	})
	if yaml.Unmarshal([]byte(match[1]), &h) != nil && yaml.Unmarshal([]byte(quoted), &h) != nil {
		return header{}, strings.TrimSpace(text)
	}
	return h, strings.TrimSpace(text[len(match[0]):])
}

// globList is written as a list, or as one string with commas.
type globList []string

// oneGlob ends at a comma that is not within braces.
var oneGlob = regexp.MustCompile(`(?:\{[^}]*\}|[^,\s])(?:\{[^}]*\}|[^,])*`)

func (g *globList) UnmarshalYAML(node *yaml.Node) error {
	*g = nil
	for _, item := range append(node.Content, node) {
		for _, glob := range oneGlob.FindAllString(item.Value, -1) {
			*g = append(*g, strings.TrimSpace(glob))
		}
	}
	return nil
}
