package guidance

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"threadsmith/internal/playbook"
	"threadsmith/stages/prompt"
)

const (
	agentFolder = `\.(?:threadsmith|agents?|claude|codex|cursor|gemini|github|opencode)`
	// bmadFolder is where the versions of BMad-Method install themselves.
	bmadFolder = `[._]?bmad(?:-[\w-]+)?`
)

// places lists where each kind of use is kept, best first. The group of each pattern is the name.
var places = map[string][]*regexp.Regexp{
	"skill": {
		regexp.MustCompile(`^` + agentFolder + `/skills?/(?:.+/)?([^/]+)/SKILL\.md$`),
		regexp.MustCompile(`^` + bmadFolder + `/(?:.+/)?([^/]+)/(?:SKILL\.md|workflow\.(?:md|yaml))$`),
		regexp.MustCompile(`^` + bmadFolder + `/(?:.+/)?(?:tasks|workflows)/([^/]+)\.(?:md|xml|yaml)$`),
	},
	"role": {
		regexp.MustCompile(`^` + agentFolder + `/(?:roles|agents?|chatmodes)/(?:.+/)?([^/.]+)(?:\.agent|\.chatmode)?\.(?:md|toml)$`),
		regexp.MustCompile(`^` + bmadFolder + `/(?:.+/)?agents/(?:.+/)?([^/.]+)(?:\.md|\.agent\.yaml)$`),
		// Newer versions of BMad-Method install their roles as skills.
		regexp.MustCompile(`^` + agentFolder + `/skills?/(?:bmad-agent-)?([^/]+)/SKILL\.md$`),
	},
}

// FindUse returns the file of a skill or a role, which is named as its folder or its file is, or by its path.
func (b *Base) FindUse(use playbook.Use) (file string, exists bool) {
	if strings.Contains(use.Name, "/") {
		for _, file := range []string{path.Clean(use.Name), path.Join(use.Name, "SKILL.md")} {
			if b.has(file) {
				return file, true
			}
		}
		return "", false
	}
	wanted := looseName(use.Name)
	for _, place := range places[use.Kind] {
		at := slices.IndexFunc(b.files, func(file string) bool {
			match := place.FindStringSubmatch(file)
			return match != nil && wanted != "" && (looseName(match[1]) == wanted || looseName(match[1]) == "bmad-"+wanted)
		})
		if at >= 0 {
			return b.files[at], true
		}
	}
	return "", false
}

// HasUse reports whether FindUse finds it.
func (b *Base) HasUse(use playbook.Use) bool {
	_, exists := b.FindUse(use)
	return exists
}

// Uses gives an agent the texts of some skills and roles. One that is gone from the base is left out.
func (b *Base) Uses(ctx context.Context, uses []playbook.Use) ([]prompt.Section, error) {
	const title = "a %s that the playbook names for this work: follow it within the job and the plan. Nobody is there to answer " +
		"its menus or questions. Read the files that it refers to as they were merged, with `git show %.12s:PATH`"
	texts := library{base: b, texts: map[string]string{}}
	var sections []prompt.Section
	for _, use := range uses {
		name, exists := b.FindUse(use)
		if !exists {
			b.project.Log.Warn("the base no longer has what a plan was to be built with", use.Kind, use.Name)
			continue
		}
		file, text := texts.follow(ctx, name)
		from := fmt.Sprintf("%s, which is the %s %s", file, use.Kind, use.Name)
		sections = append(sections, prompt.Section{Title: fmt.Sprintf(title, use.Kind, b.Tip), From: from, Text: text, Rank: prompt.Useful})
	}
	return sections, texts.err
}
