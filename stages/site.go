package stages

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"threadsmith/internal/lessons"
	"threadsmith/internal/textfile"
	"threadsmith/internal/workspace"
	"threadsmith/markers/markdown"
	"threadsmith/stages/prompt"
)

// place says what a job needs checked out.
type place struct {
	// base is empty for the default branch.
	base string
	// headRef and head are set when the job works on an open pull request.
	headRef, head string
	// branches is a prefix of other branches to fetch, if any.
	branches string
}

func placeOf(f *Facts, step Step) place {
	at := place{base: f.State.Base}
	if step == Forge {
		at.branches = branchPrefix(f.ID)
	}
	pull := f.Pull
	onPull := step != Plan && step != Answer && step != Forge
	if pull.IsOpen() && (onPull || pull.Branch != "" && cmp.Or(at.base, pull.Base) == pull.Base) {
		at.base, at.head, at.headRef = pull.Base, pull.Head, headRef(pull.Pull)
	}
	return at
}

// site is a checkout at a fresh base, or at the head of a pull request.
type site struct {
	*workspace.Checkout
	base, defaultBranch string
	baseTip, start      string
	// branches holds the ticket's own, by name.
	branches map[string]string
	// own lists the base's files that speak to agents and to the bridge.
	own          []string
	instructions []prompt.Section
	// lessons are those in force, and additions extend prompts, by job.
	lessons   []lessons.Lesson
	additions map[string]string
}

// ownFolder holds what a repository tells the bridge.
const ownFolder = ".threadsmith"

var instructionFiles = []string{"AGENTS.md", "CLAUDE.md"}

func (p *Project) prepare(ctx context.Context, at place) (*site, error) {
	repo, err := p.Host.Repo(ctx)
	if err != nil {
		return nil, err
	}
	s := &site{base: cmp.Or(at.base, repo.DefaultBranch), defaultBranch: repo.DefaultBranch, branches: map[string]string{}}
	refs := []string{heads + s.base}
	if at.headRef != "" {
		refs = append(refs, at.headRef)
	}
	if at.branches != "" {
		refs = append(refs, heads+at.branches+"*")
	}
	tips, err := p.Mirror.Fetch(ctx, refs...)
	if err != nil {
		return nil, err
	}
	s.baseTip = tips[heads+s.base]
	switch {
	case s.baseTip == "":
		return nil, blocked(md("The base branch %s does not exist.", markdown.Code(s.base)), "push it and comment `[RESUME]`, or name another with `[BASE: branch] [RESUME]` and approve the plan for that base.")
	case tips[at.headRef] != at.head:
		return nil, &staleError{"the branch has moved"}
	}
	for ref, tip := range tips {
		if name := strings.TrimPrefix(ref, heads); at.branches != "" && strings.HasPrefix(name, at.branches) {
			s.branches[name] = tip
		}
	}
	s.start = cmp.Or(at.head, s.baseTip)
	if err := s.readInstructions(ctx, p.Mirror); err != nil {
		return nil, err
	}
	if err := p.readGuidance(ctx, s); err != nil {
		return nil, err
	}
	s.Checkout, err = p.Mirror.Checkout(ctx, s.start)
	if err != nil {
		return nil, err
	}
	return s, nil
}

// readInstructions reads from the base, where a person has merged them.
func (s *site) readInstructions(ctx context.Context, mirror *workspace.Mirror) (err error) {
	s.own, err = mirror.Files(ctx, s.baseTip, append([]string{ownFolder}, instructionFiles...)...)
	if err != nil {
		return err
	}
	for _, name := range instructionFiles {
		text, err := s.read(ctx, mirror, name)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(s.instructions, func(other prompt.Section) bool { return other.Text == text }) {
			s.instructions = append(s.instructions, prompt.Section{Title: "the repository's conventions, to follow", From: name, Text: text, Rank: prompt.Useful})
		}
	}
	return nil
}

// read returns one of the base's own files, or nothing.
func (s *site) read(ctx context.Context, mirror *workspace.Mirror, name string) (string, error) {
	if !slices.Contains(s.own, name) {
		return "", nil
	}
	text, err := mirror.File(ctx, s.baseTip, name)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil // A link that leads nowhere.
	}
	if err != nil {
		return "", err
	}
	return textfile.Decode(strings.NewReader(text), name, 4<<20)
}

func (s *site) close() {
	if s != nil {
		_ = s.Close() // A folder that is left is swept later.
	}
}

// preparation is a site that is made while the lease is claimed.
type preparation struct {
	at    place
	done  chan struct{}
	site  *site
	stop  context.CancelFunc
	spent bool
}

func (p *Project) prepareAhead(ctx context.Context, f *Facts, step Step) *preparation {
	if !step.RunsAgent() {
		return nil
	}
	ahead := &preparation{at: placeOf(f, step), done: make(chan struct{})}
	ctx, ahead.stop = context.WithCancel(ctx)
	go func() {
		defer close(ahead.done)
		// Errors are met again when the job asks.
		ahead.site, _ = p.prepare(ctx, ahead.at)
		_ = p.Box.Prove(ctx)
	}()
	return ahead
}

// take returns the prepared site if it is the right one, and else a new one.
func (a *preparation) take(ctx context.Context, p *Project, at place) (*site, error) {
	if a != nil && !a.spent && a.at == at {
		<-a.done
		if a.site != nil {
			a.spent = true
			return a.site, nil
		}
	}
	a.discard()
	return p.prepare(ctx, at)
}

func (a *preparation) discard() {
	if a == nil {
		return
	}
	a.stop()
	<-a.done
	if !a.spent {
		a.spent = true
		a.site.close()
	}
}
