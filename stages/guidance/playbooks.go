package guidance

import (
	"maps"
	"slices"
	"strings"

	"github.com/gosimple/slug"

	"threadsmith/markers/markdown"
)

const playbookFolder = Folder + "/playbooks"

// Playbook says where one is kept. Base.Read gives its text.
type Playbook struct{ Name, File string }

// Playbooks lists them all, by name.
func (b *Base) Playbooks() []Playbook {
	files := b.markdownIn(playbookFolder)
	var playbooks []Playbook
	for _, name := range slices.Sorted(maps.Keys(files)) {
		playbooks = append(playbooks, Playbook{Name: name, File: files[name]})
	}
	return playbooks
}

// FindPlaybook takes a name as people type it. An exact match goes before one that differs in case or punctuation.
func (b *Base) FindPlaybook(typed string) (Playbook, bool) {
	playbooks := b.Playbooks()
	at := slices.IndexFunc(playbooks, func(p Playbook) bool { return p.Name == typed })
	if wanted := looseName(typed); at < 0 && wanted != "" {
		at = slices.IndexFunc(playbooks, func(p Playbook) bool { return looseName(p.Name) == wanted })
	}
	if at < 0 {
		return Playbook{}, false
	}
	return playbooks[at], true
}

func looseName(name string) string {
	return slug.Make(strings.ReplaceAll(strings.TrimSuffix(strings.ToLower(name), ".md"), "_", "-"))
}

// DescribePlaybooks tells someone who named a wrong one which there are.
func (b *Base) DescribePlaybooks() markdown.Text {
	var names []string
	for _, playbook := range b.Playbooks() {
		names = append(names, playbook.Name)
	}
	if len(names) == 0 {
		return markdown.Sprintf("%s has none in %s.", markdown.Code(b.Branch), markdown.Code(playbookFolder))
	}
	return markdown.Sprintf("%s has %s.", markdown.Code(b.Branch), markdown.Codes(names))
}
