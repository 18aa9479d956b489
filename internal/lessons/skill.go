package lessons

import (
	"fmt"
	"regexp"
	"strings"

	"threadsmith/internal/mdfile"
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
		rule := fmt.Sprintf("up to %d lowercase letters and digits with single hyphens between them", maxSkillName)
		return fmt.Errorf("a skill is named after its folder, and %q is not %s", name, rule)
	}
	return nil
}

const generator = "generator: threadsmith"

// IsExport tells a SKILL.md that Render wrote from a person's own.
func IsExport(text string) bool { return strings.Contains(text, "\n  "+generator+"\n") }

// Render writes the file.
func (s Skill) Render(name string) (string, error) {
	// Some loaders refuse angle brackets in a description.
	description := strings.NewReplacer("<", "", ">", "").Replace(plaintext.OneLine(s.Description))
	description = plaintext.Clip(description, maxDescription-len("…"))
	front, err := yaml.Marshal(struct{ Name, Description string }{name, description})
	return fmt.Sprintf("---\n%smetadata:\n  %s\n---\n\n%s\n", front, generator, strings.TrimSpace(s.Body)), err
}

// SkillOf lists a project's lessons, the surest first.
func SkillOf(project string, all []Lesson) Skill {
	return Skill{
		Description: fmt.Sprintf("What earlier work on %s has taught. Use when planning, changing or reviewing its code.", project),
		Body: "# Lessons of " + mdfile.ToMarkdown(project) + "\n" +
			skillSection("Rules", Rule, all) +
			skillSection("Lessons", Reliable, all) +
			skillSection("Suggestions", Tentative, all),
	}
}

// skillSection lists the lessons of one confidence under a heading. It is empty if there are none.
func skillSection(heading string, confidence Confidence, all []Lesson) string {
	var items []string
	for _, lesson := range all {
		if lesson.Confidence() != confidence {
			continue
		}
		item := mdfile.ToMarkdown(lesson.Text)
		if len(lesson.Paths) > 0 {
			item += " (for `" + strings.Join(lesson.Paths, "`, `") + "`)"
		}
		items = append(items, item)
	}
	if len(items) == 0 {
		return ""
	}
	return "\n## " + heading + "\n\n" + plaintext.Bullets(items) + "\n"
}
