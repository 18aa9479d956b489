package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"threadsmith/internal/learn"
	"threadsmith/internal/lessons"
	"threadsmith/internal/mdfile"
	"threadsmith/internal/plaintext"
	"threadsmith/internal/textfile"
)

func (a *app) draftPlaybook(ctx context.Context, ref string) error {
	p, id, err := a.findTicket(ctx, ref)
	if err != nil {
		return err
	}
	draft, err := learn.DraftPlaybook(ctx, p.Project, id)
	if err != nil {
		return err
	}
	if a.json {
		return a.printJSON(struct {
			Playbook string `json:"playbook"`
		}{draft.String()})
	}
	_, err = fmt.Fprint(a.stdout, plaintext.Printable(draft.String()))
	a.warn("Put it in general terms, and commit it as .threadsmith/playbooks/NAME.md.")
	return err
}

func (a *app) exportSkill(ctx context.Context, dir, playbook string) error {
	whole, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	name := filepath.Base(whole)
	file := filepath.Join(dir, "SKILL.md")
	if err := lessons.CheckSkillName(name); err != nil {
		return usagef("--skill: %w", err)
	}
	switch old, err := textfile.Read(file, 4*mdfile.MaxFile); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return err
	case !lessons.IsExport(old):
		return fmt.Errorf("%s was not written by threadsmith; remove it, or name another folder", file)
	}
	skill, err := a.skill(ctx, playbook)
	if err != nil {
		return err
	}
	text, err := skill.Render(name)
	if err := cmp.Or(err, os.MkdirAll(dir, 0o755)); err != nil {
		return err
	}
	if err := textfile.Write(file, []byte(a.secrets.Redact(text)), 0o644); err != nil {
		return err
	}
	if a.json {
		return a.printJSON(struct {
			Skill string `json:"skill"`
		}{file})
	}
	a.say("Wrote %s", file)
	return nil
}

func (a *app) skill(ctx context.Context, playbook string) (lessons.Skill, error) {
	p, err := a.onlyProject("the skill")
	if err != nil {
		return lessons.Skill{}, err
	}
	if playbook == "" {
		return learn.LessonsSkill(ctx, p.Project)
	}
	return learn.PlaybookSkill(ctx, p.Project, playbook)
}
