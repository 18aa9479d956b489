package guidance

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"threadsmith/internal/lessons"
	"threadsmith/internal/mdfile"
	"threadsmith/internal/textfile"
	"threadsmith/internal/workspace"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/project"
	"threadsmith/stages/setback"
)

// LessonsFile is where a repository keeps its lessons.
const LessonsFile = Folder + "/lessons.md"

// Lessons returns those that are in force: the repository's own, and the operator's shared ones.
func (b *Base) Lessons(ctx context.Context) ([]lessons.Lesson, error) {
	shared, err := SharedLessons(b.project)
	if err != nil {
		return nil, err
	}
	if !b.has(LessonsFile) {
		return lessons.InForce(nil, shared.Lessons), nil
	}
	own, err := LessonsAt(ctx, b.project, b.Tip)
	if err != nil {
		return nil, err
	}
	return lessons.InForce(own.Lessons, shared.Lessons), nil
}

// LessonsAt reads the lessons file of a commit, which need not have one.
func LessonsAt(ctx context.Context, p *project.Project, commit string) (*lessons.File, error) {
	return parseAt(ctx, p, commit, LessonsFile, "lessons", lessons.Parse)
}

// parseAt takes a file that a commit lacks for an empty one. One that cannot be read is for a person to correct.
func parseAt[File any](
	ctx context.Context, p *project.Project, commit, name string, holds markdown.Text, parse func(name, saved string) (*File, error),
) (file *File, err error) {
	text, err := p.Mirror.File(ctx, commit, name)
	switch {
	case err == nil, errors.Is(err, fs.ErrNotExist):
		file, err = parse(name, text)
	case !errors.Is(err, workspace.ErrLargeFile):
		return nil, err
	}
	if err != nil {
		gist := markdown.Sprintf("The %s cannot be read: %s.", holds, markdown.Line(err.Error()))
		return nil, setback.Blocked(gist, "correct the file, then "+markers.ThenResume)
	}
	return file, nil
}

// SharedLessons reads the file that learn.shared names, if it names one.
func SharedLessons(p *project.Project) (*lessons.File, error) {
	name := p.Config.Learn.Shared
	if name == "" {
		return &lessons.File{}, nil
	}
	text, err := textfile.Read(name, mdfile.MaxFile)
	if err != nil {
		return nil, fmt.Errorf("learn.shared: %w", err)
	}
	return lessons.Parse(name, text)
}
