package playbook

import (
	"fmt"
	"regexp"

	"threadsmith/internal/lessons"
	"threadsmith/internal/mdfile"
)

var frontMatter = regexp.MustCompile(`(?s)\A---\n.*?\n---\n`)

// AsSkill makes a skill of a playbook's text, less any front matter of its own.
func AsSkill(name, text string) lessons.Skill {
	when := Parse(text).When
	return lessons.Skill{
		Description: fmt.Sprintf("The playbook %s: the parts of the work, and their checks. When to use it: %s", name, when),
		Body:        frontMatter.ReplaceAllString(mdfile.Visible(text), ""),
	}
}
