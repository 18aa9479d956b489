package lessons

import (
	"fmt"
	"regexp"
	"strings"

	"threadsmith/internal/plaintext"

	"go.yaml.in/yaml/v3"
)

// Skill is a SKILL.md, as the Agent Skills specification has it.
type Skill struct{ Description, Body string }

// The specification's limits.
const (
	maxSkillName   = 64
	maxDescription = 1024
)

var skillName = regexp.MustCompile(`^[a-z0-9]+(?:-[a-z0-9]+)*$`)

// CheckSkillName says why a folder's name cannot be that of a skill, as it must.
func CheckSkillName(name string) error {
	if !skillName.MatchString(name) || len(name) > maxSkillName {
		return fmt.Errorf("a skill is named after its folder, and %q is not up to %d lowercase letters and digits with single hyphens between them", name, maxSkillName)
	}
	return nil
}

const generator = "generator: threadsmith"

// IsExport tells a SKILL.md that Render wrote from a person's own.
func IsExport(text string) bool { return strings.Contains(text, "\n  "+generator+"\n") }

// Render writes the file.
func (s Skill) Render(name string) (string, error) {
	// Some loaders refuse angle brackets in a description.
	description := strings.NewReplacer("<", "", ">", "").Replace(strings.Join(strings.Fields(s.Description), " "))
	front, err := yaml.Marshal(struct{ Name, Description string }{name, plaintext.Clip(description, maxDescription-len("…"))})
	return fmt.Sprintf("---\n%smetadata:\n  %s\n---\n\n%s\n", front, generator, strings.TrimSpace(s.Body)), err
}

// SkillOf lists a project's lessons, the surest first.
func SkillOf(project string, all []Lesson) Skill {
	body := "# Lessons of " + written(project) + "\n"
	for _, confidence := range []Confidence{Rule, Reliable, Tentative} {
		heading := "\n## " + map[Confidence]string{Rule: "Rules", Reliable: "Lessons", Tentative: "Suggestions"}[confidence] + "\n\n"
		for _, lesson := range all {
			if lesson.Confidence() != confidence {
				continue
			}
			body, heading = body+heading+"- "+written(lesson.Text), ""
			if len(lesson.Paths) > 0 {
				body += " (for `" + strings.Join(lesson.Paths, "`, `") + "`)"
			}
			body += "\n"
		}
	}
	return Skill{fmt.Sprintf("What earlier work on %s has taught. Use when planning, changing or reviewing its code.", project), body}
}

var frontMatter = regexp.MustCompile(`(?s)\A---\n.*?\n---\n`)

// PlaybookSkill takes a playbook's name and text.
func PlaybookSkill(name, text string) Skill {
	return Skill{fmt.Sprintf("The playbook %s: the parts of the work, and their checks. When to use it: %s", name, ParsePlaybook(text).When), frontMatter.ReplaceAllString(shown(text), "")}
}
