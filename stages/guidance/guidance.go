// Package guidance reads what a repository tells agents and the bridge: its conventions (conventions.go), its additions to
// prompts, its rules for commits and pull requests (commits.go), its lessons (lessons.go) and decisions (decisions.go),
// and its playbooks (playbooks.go) with the skills and roles that they name (uses.go).
// All of it comes from the base branch, where a person has merged it, and never from the branch that is being worked on.
//
// layouts.go knows where each agent keeps conventions and how they name their paths, and imports.go follows links and @imports.
package guidance

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"threadsmith/internal/lessons"
	"threadsmith/internal/textfile"
	"threadsmith/stages/project"
	"threadsmith/stages/prompt"
)

// Folder holds what a repository tells the bridge.
const Folder = ".threadsmith"

const (
	promptFolder = Folder + "/prompts"
	maxFileBytes = 4 << 20
)

// Base is the guidance at one commit of a base branch.
type Base struct {
	// Branch names the base, and Tip is the commit.
	Branch, Tip string

	project *project.Project
	// files lists the commit's files, in order.
	files []string
}

// Open lists a commit's guidance, and reads none of it yet.
func Open(ctx context.Context, p *project.Project, branch, tip string) (*Base, error) {
	files, err := p.Mirror.Files(ctx, tip)
	slices.Sort(files)
	return &Base{Branch: branch, Tip: tip, project: p, files: files}, err
}

// Briefing is what every agent is told of the repository.
type Briefing struct {
	Conventions Conventions
	// Additions extend the bridge's instructions, by job.
	Additions map[string]string
	// Lessons are all that are in force. A job is given those that bear on it.
	Lessons []lessons.Lesson
}

// Briefing reads all but the playbooks.
func (b *Base) Briefing(ctx context.Context) (briefing Briefing, err error) {
	briefing.Conventions, err = b.conventions(ctx)
	if err != nil {
		return briefing, err
	}
	briefing.Lessons, err = b.Lessons(ctx)
	if err != nil {
		return briefing, err
	}
	briefing.Additions, err = b.additions(ctx)
	return briefing, err
}

func (b *Base) has(name string) bool {
	_, found := slices.BinarySearch(b.files, name)
	return found
}

func (b *Base) additions(ctx context.Context) (map[string]string, error) {
	additions := map[string]string{}
	for name, file := range b.markdownIn(promptFolder) {
		job := strings.ToLower(name)
		if !prompt.Exists(job) {
			b.project.Log.Warn("a prompt file is named after no job, and is not used", "file", file)
			continue
		}
		text, err := b.Read(ctx, file)
		if err != nil {
			return nil, err
		}
		additions[job] = text
	}
	return additions, nil
}

// markdownIn gives the Markdown files of a folder by their bare names, except for a README.
func (b *Base) markdownIn(folder string) map[string]string {
	files := map[string]string{}
	for _, file := range b.files {
		extension := path.Ext(file)
		name := strings.TrimSuffix(path.Base(file), extension)
		if path.Dir(file) == folder && strings.EqualFold(extension, ".md") && !strings.EqualFold(name, "README") {
			files[name] = file
		}
	}
	return files
}

// Read returns one file of guidance, or nothing if there is none.
func (b *Base) Read(ctx context.Context, name string) (string, error) {
	if !b.has(name) {
		return "", nil
	}
	text, err := b.project.Mirror.File(ctx, b.Tip, name)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil // It is a link that leads nowhere.
	}
	if err != nil {
		return "", err
	}
	return textfile.Decode(strings.NewReader(text), name, maxFileBytes)
}
