package stages

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"threadsmith/internal/lessons"
	"threadsmith/internal/plaintext"
	"threadsmith/internal/textfile"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/prompt"
)

const (
	lessonsFile  = ownFolder + "/lessons.md"
	promptFolder = ownFolder + "/prompts"
	// lessonsShare is the part of limits.context that lessons may take.
	lessonsShare = 8
)

// lessonsAt reads the lessons file of a commit, which need not have one.
func (p *Project) lessonsAt(ctx context.Context, commit string) (*lessons.File, error) {
	text, err := p.Mirror.File(ctx, commit, lessonsFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	file, err := lessons.Parse(lessonsFile, text)
	if err != nil {
		return nil, blocked(md("The lessons cannot be read: %s.", markdown.Line(err.Error())), "correct the file, then "+thenResume)
	}
	return file, nil
}

func (p *Project) sharedLessons() (*lessons.File, error) {
	name := p.Config.Learn.Shared
	if name == "" {
		return &lessons.File{}, nil
	}
	text, err := textfile.Read(name, lessons.MaxFile)
	if err != nil {
		return nil, fmt.Errorf("learn.shared: %w", err)
	}
	return lessons.Parse(name, text)
}

// readGuidance reads the lessons and the additions to prompts, from the base, where a person has merged them.
func (p *Project) readGuidance(ctx context.Context, s *site) error {
	shared, err := p.sharedLessons()
	if err != nil {
		return err
	}
	own := &lessons.File{}
	if slices.Contains(s.own, lessonsFile) {
		own, err = p.lessonsAt(ctx, s.baseTip)
		if err != nil {
			return err
		}
	}
	s.lessons, s.additions = lessons.InForce(own.Lessons, shared.Lessons), map[string]string{}
	for name, file := range s.markdownIn(promptFolder) {
		if job := strings.ToLower(name); !prompt.Exists(job) {
			if job != "readme" {
				p.Log.Warn("a prompt file is named after no job, and is not used", "file", file)
			}
		} else if s.additions[job], err = s.read(ctx, p.Mirror, file); err != nil {
			return err
		}
	}
	return nil
}

// markdownIn gives the Markdown files of one of the base's own folders, by their bare names.
func (s *site) markdownIn(folder string) map[string]string {
	files := map[string]string{}
	for _, file := range s.own {
		if extension := path.Ext(file); path.Dir(file) == folder && strings.EqualFold(extension, ".md") {
			files[strings.TrimSuffix(path.Base(file), extension)] = file
		}
	}
	return files
}

// lessonsFor chooses by the job and the paths. A planner has yet to find its paths, so it gets the others too.
func (j *job) lessonsFor(template string) []lessons.Lesson {
	need := lessons.Need{Paths: slices.Clone(j.Files), Roaming: len(j.Files) == 0, Room: j.Config.Limits.Context / lessonsShare}
	switch step := Step(template); {
	case step == Plan || step == Answer:
		need.Paths, need.Roaming = append(need.Paths, pathsIn(j.Title+" "+j.Ticket.Description)...), true
	case step.Writes():
		need.Kind = lessons.Tactical
	}
	if j.action.Step == Address {
		for _, request := range j.Pull.Requests {
			if request.Discussion.Path != "" {
				need.Paths = append(need.Paths, request.Discussion.Path)
			}
		}
	}
	return lessons.Choose(j.site.lessons, need)
}

// pathsIn returns the first words of a text that look like paths.
func pathsIn(text string) (found []string) {
	const most = 50
	for word := range strings.FieldsSeq(text) {
		word = strings.Trim(word, "`'\"()*,.:;!?")
		if strings.ContainsAny(word, "/.") && len(word) < 200 && len(found) < most {
			found = append(found, word)
		}
	}
	return found
}

// lessonSections number the lessons from 1, so that a planner can say which it used.
func lessonSections(chosen []lessons.Lesson) []prompt.Section {
	sure := prompt.Section{Title: "lessons from earlier work here, to follow", Rank: prompt.Useful}
	unsure := prompt.Section{Title: "tentative lessons from earlier work here, as suggestions", Rank: prompt.Useful}
	for i, lesson := range chosen {
		section := &sure
		if lesson.Confidence() == lessons.Tentative {
			section = &unsure
		}
		section.Text = strings.TrimPrefix(fmt.Sprintf("%s\n%d. %s", section.Text, i+1, lesson.Advice()), "\n")
	}
	return []prompt.Section{unsure, sure}
}

// lessonsUsed names those that the planner says it used, or else those that it was given for the plan's files.
func lessonsUsed(given []lessons.Lesson, numbers []int, plan markers.Plan) markdown.Text {
	const most = 8
	var used, bearing []markdown.Text
	for i, lesson := range given {
		line := markdown.Line(plaintext.Clip(lesson.Text, 200))
		if slices.Contains(numbers, i+1) {
			used = append(used, line)
		}
		if len(plan.Files) == 0 || lesson.Concerns(paths(plan)) {
			bearing = append(bearing, line)
		}
	}
	heading := markdown.Text("Lessons used:")
	if len(used) == 0 {
		heading, used = "Lessons that the planner had for these files:", bearing
	}
	if len(used) == 0 {
		return ""
	}
	if more := len(used) - most; more > 0 {
		used = append(used[:most], md("and %s", counted(more, "other")))
	}
	return heading + "\n" + markdown.Bullets(used)
}

// defaultSite returns the default branch as a site without a checkout, and the tips of some other refs.
func (p *Project) defaultSite(ctx context.Context, refs ...string) (*site, map[string]string, error) {
	identity, err := p.Identity(ctx)
	if err != nil {
		return nil, nil, err
	}
	s := &site{base: identity.Repo.DefaultBranch}
	tips, err := p.Mirror.Fetch(ctx, append(refs, heads+s.base)...)
	if err != nil {
		return nil, nil, err
	}
	s.baseTip = tips[heads+s.base]
	if s.baseTip == "" {
		return nil, nil, fmt.Errorf("the default branch %s does not exist", s.base)
	}
	s.own, err = p.Mirror.Files(ctx, s.baseTip, ownFolder)
	return s, tips, err
}

// LessonsSkill exports the lessons that are in force on the default branch.
func (p *Project) LessonsSkill(ctx context.Context) (lessons.Skill, error) {
	s, _, err := p.defaultSite(ctx)
	if err == nil {
		err = p.readGuidance(ctx, s)
	}
	if err != nil {
		return lessons.Skill{}, err
	}
	if len(s.lessons) == 0 {
		return lessons.Skill{}, fmt.Errorf("there is nothing to export: %s on %s holds no lesson", lessonsFile, s.base)
	}
	return lessons.SkillOf(p.Config.Name, s.lessons), nil
}
