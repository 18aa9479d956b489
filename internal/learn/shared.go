package learn

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"threadsmith/internal/git"
	"threadsmith/internal/lessons"
	"threadsmith/internal/lists"
	"threadsmith/internal/textfile"
	"threadsmith/stages/guidance"
	"threadsmith/stages/job"
	"threadsmith/stages/project"
)

// Offer is a lesson that is reliable in several projects. It enters their shared file only when a person takes it with Share.
type Offer struct {
	ID       string   `json:"id"`
	Text     string   `json:"text"`
	Projects []string `json:"projects"`
	// File is what learn.shared names for those projects, which may be nothing yet.
	File string `json:"file"`

	lesson lessons.Lesson
}

// sharedKey is how a journal knows that a lesson was taken, so that it is not offered again once it is deleted.
func sharedKey(id string) string { return lessons.Key("shared " + id) }

// Offers must be given all the projects that read a shared file, or none of them, since its readers decide what may go into it.
func Offers(ctx context.Context, projects []*project.Project) (offers []Offer, err error) {
	var files []string
	for _, p := range projects {
		file := p.Config.Learn.Shared
		readers := lists.Keep(projects, func(other *project.Project) bool { return other.Config.Learn.Shared == file })
		if slices.Contains(files, file) || len(readers) < 2 {
			continue
		}
		files = append(files, file)
		found, failure := offersAmong(ctx, readers)
		offers, err = append(offers, found...), errors.Join(err, failure)
	}
	return offers, err
}

// offersAmong takes the projects that read one shared file.
func offersAmong(ctx context.Context, projects []*project.Project) (offers []Offer, err error) {
	shared, err := guidance.SharedLessons(projects[0])
	if err != nil {
		return nil, err
	}
	var (
		libraries    []lessons.Library
		repositories []string
		taken        []string
		readers      = make([]project.Readers, len(projects))
	)
	for i, p := range projects {
		readers[i], err = p.Readers(ctx)
		if err != nil {
			return nil, fmt.Errorf("project %s: %w", p.Config.Name, err)
		}
	}
	for i, p := range projects {
		merged, err := readMerged(ctx, p)
		if err != nil {
			return nil, fmt.Errorf("project %s: %w", p.Config.Name, err)
		}
		taken = append(taken, merged.entries...)
		// Two projects of one repository have one lessons file, which is no second witness.
		if !slices.Contains(repositories, merged.repository) {
			repositories = append(repositories, merged.repository)
			exposes := func(other project.Readers) bool { return !readers[i].MayTell(other) }
			libraries = append(libraries, lessons.Library{
				Project: p.Config.Name, Lessons: merged.lessons, Quotable: !slices.ContainsFunc(readers, exposes),
			})
		}
	}
	for _, offer := range lessons.Offers(libraries, shared.Lessons) {
		lesson := offer.Lesson
		if !slices.Contains(taken, sharedKey(lesson.ID)) && !projects[0].Secrets.Leaks(lesson.Advice()) {
			offers = append(offers, Offer{
				ID: lesson.ID, Text: lesson.Text, Projects: offer.Projects, File: projects[0].Config.Learn.Shared, lesson: lesson,
			})
		}
	}
	return offers, nil
}

// mergedLessons is a project's default branch, with the entries of its journal.
type mergedLessons struct {
	repository string
	lessons    []lessons.Lesson
	entries    []string
}

func readMerged(ctx context.Context, p *project.Project) (merged mergedLessons, err error) {
	base, tips, err := defaultBase(ctx, p, git.Heads+journalBranch)
	if err != nil {
		return merged, err
	}
	file, err := guidance.LessonsAt(ctx, p, base.Tip)
	if err != nil {
		return merged, err
	}
	journal, err := readJournal(ctx, p.Mirror, base.Tip, tips[git.Heads+journalBranch])
	if err != nil {
		return merged, err
	}
	identity, err := p.Identity(ctx)
	return mergedLessons{repository: identity.Repo.CloneURL, lessons: file.Lessons, entries: journal.entries}, err
}

// Share adds an offered lesson to the shared file. The project is one of the offer's, and its journal notes that.
func Share(ctx context.Context, p *project.Project, index job.Index, offer Offer) error {
	if offer.File == "" {
		return errors.New("there is no shared file; make an empty one, and name it as learn.shared under defaults")
	}
	l := newLearner(p, index)
	return l.underLease(ctx, nil, func(context.Context) error {
		l.entry.entries = append(l.entry.entries, sharedKey(offer.ID))
		return addToFile(offer.File, offer.lesson)
	})
}

// addToFile keeps the file's line ends and its mode, and a link to it stays a link.
func addToFile(name string, lesson lessons.Lesson) error {
	name, err := filepath.EvalSymlinks(name)
	if err != nil {
		return err
	}
	info, statErr := os.Stat(name)
	saved, err := os.ReadFile(name)
	if err := errors.Join(statErr, err); err != nil {
		return err
	}
	file, err := lessons.Parse(name, string(saved))
	if err != nil || slices.ContainsFunc(file.Lessons, func(other lessons.Lesson) bool { return other.ID == lesson.ID }) {
		return err
	}
	text := file.With([]lessons.Change{{Lesson: lesson}})
	if _, err := lessons.Parse(name, text); err != nil {
		return err
	}
	return textfile.Write(name, []byte(text), info.Mode().Perm())
}
