package toolkit

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"threadsmith/config"
	"threadsmith/internal/digest"
	"threadsmith/internal/git"
	"threadsmith/internal/registry"
	"threadsmith/internal/sandbox"
	"threadsmith/internal/workspace"
	"threadsmith/markers/markdown"
	"threadsmith/stages/gates"
	"threadsmith/stages/guidance"
	"threadsmith/stages/project"
	"threadsmith/stages/setback"
)

// Wanted says what to check out. Its zero value asks for the default branch.
type Wanted struct {
	Base string
	// HeadRef and Head are set for work on an open pull request.
	HeadRef, Head string
	// Branch is the name that git shows for the checkout, if it is not that of the base.
	Branch string
	// BranchesOf is the ticket whose branches are wanted, if any.
	BranchesOf string
	// WorkRef is where the host may have kept work.
	WorkRef string
}

// Checkout is the files of a fresh base or of a pull request's head, with the guidance of that base.
type Checkout struct {
	Files    *workspace.Checkout
	Base     *guidance.Base
	Briefing guidance.Briefing
	// Start is the commit that was checked out.
	Start         string
	DefaultBranch string
	// Branches gives the tip of each branch that is named as the wanted ticket's are.
	Branches map[string]string
	// Work is the commit at the wanted WorkRef, if any.
	Work string

	clone workspace.Clone
}

// Prepare fetches what is wanted, and checks it out.
func Prepare(ctx context.Context, p *project.Project, wanted Wanted) (*Checkout, error) {
	repo, err := p.Host.Repo(ctx)
	if err != nil {
		return nil, err
	}
	base := cmp.Or(wanted.Base, repo.DefaultBranch)
	patterns := wanted.branchPatterns(p)
	tips, err := p.Mirror.FetchAll(ctx, wanted.refs(base, patterns)...)
	if err != nil {
		return nil, err
	}
	baseTip := tips[git.Heads+base]
	if tips[wanted.HeadRef] != wanted.Head {
		return nil, setback.Stale("the branch has moved")
	}
	if err := p.ReadJournal(ctx, baseTip, tips[git.Heads+project.JournalBranch]); err != nil {
		return nil, err
	}
	c := &Checkout{Start: cmp.Or(wanted.Head, baseTip), DefaultBranch: repo.DefaultBranch, Branches: map[string]string{}}
	for ref, tip := range tips {
		name, isBranch := strings.CutPrefix(ref, git.Heads)
		fits := func(pattern config.BranchPattern) bool { return pattern.Matches(wanted.BranchesOf, name) }
		if isBranch && slices.ContainsFunc(patterns, fits) {
			c.Branches[name] = tip
		}
	}
	c.Work = tips[wanted.WorkRef]
	if err := c.openBase(ctx, p, base, baseTip); err != nil {
		return nil, err
	}
	c.Files, err = p.Mirror.Checkout(ctx, c.Start)
	if err != nil {
		return nil, err
	}
	c.clone = workspace.Clone{URL: repo.CloneURL, Default: repo.DefaultBranch}
	if err := c.NameBranch(cmp.Or(wanted.Branch, base)); err != nil {
		c.Close()
		return nil, err
	}
	c.Files.Session = p.Sandbox.Open(sandbox.Job{
		Workspace: c.Files.Sandbox(false), Base: registry.Base{Repository: p.Mirror, Commit: baseTip}, Services: p.Config.Services,
	})
	return c, nil
}

// NameBranch has git show the checkout as a clone that is on that branch.
func (c *Checkout) NameBranch(branch string) error {
	c.clone.Base, c.clone.BaseTip, c.clone.Branch = c.Base.Branch, c.Base.Tip, branch
	return c.Files.ActAsClone(c.clone)
}

func (c *Checkout) openBase(ctx context.Context, p *project.Project, branch, tip string) (err error) {
	if tip == "" {
		return setback.Blocked(markdown.Sprintf("The base branch %s does not exist.", markdown.Code(branch)),
			"push it and comment `[RESUME]`, or name another with `[BASE: branch] [RESUME]` and approve the plan for that base.")
	}
	c.Base, err = guidance.Open(ctx, p, branch, tip)
	if err != nil {
		return err
	}
	c.Briefing, err = c.Base.Briefing(ctx)
	return err
}

// branchPatterns has the default too, under which a branch may have been made before the config named another.
func (w Wanted) branchPatterns(p *project.Project) []config.BranchPattern {
	if w.BranchesOf == "" {
		return nil
	}
	return slices.Compact([]config.BranchPattern{p.Config.Branch, config.DefaultBranchPattern})
}

func (w Wanted) refs(base string, patterns []config.BranchPattern) []string {
	refs := []string{git.Heads + base, git.Heads + project.JournalBranch}
	if w.HeadRef != "" {
		refs = append(refs, w.HeadRef)
	}
	if w.WorkRef != "" {
		refs = append(refs, w.WorkRef)
	}
	for _, pattern := range patterns {
		refs = append(refs, git.Heads+pattern.PrefixFor(w.BranchesOf)+"*")
	}
	return refs
}

// Runner returns what runs the project's setup and gates here.
func (c *Checkout) Runner(p *project.Project, log io.Writer) *gates.Runner {
	// A variable that the config only names has the bridge's own value, which may differ from run to run.
	settings := digest.Of(fmt.Sprint(p.Config.Sandbox, p.Config.Services, p.Config.Commit, p.Sandbox.Env().List()))
	runner := &gates.Runner{
		Checkout: c.Files, Mirror: p.Mirror, Sandbox: p.Sandbox, Secrets: p.Secrets,
		Setup: p.Config.Setup, SetupInputs: p.Config.SetupInputs, Gates: p.Config.Gates, Tests: p.Config.Scope.Tests,
		Settings: settings, Limit: p.Config.Limits.JobTimeout, Log: log,
		Base: c.Base.Tip, BaseBranch: c.Base.Branch, BaseIsDefault: c.Base.Branch == c.DefaultBranch,
	}
	c.Files.Session.ReportTo(log)
	runner.Begin(c.Start)
	return runner
}

// Close gives the files up. A folder that is left behind is swept later.
func (c *Checkout) Close() { _ = c.Files.Close() }

// Ahead is a checkout that is prepared while the ticket's lease is being claimed, since both take a round trip.
// A nil Ahead has prepared nothing.
type Ahead struct {
	wanted Wanted
	stop   context.CancelFunc
	// checkout may be used once done is closed. It is nil if it could not be made, or has been handed on.
	done     chan struct{}
	checkout *Checkout
}

// PrepareAhead starts on a checkout, and does not wait for it.
func PrepareAhead(ctx context.Context, p *project.Project, wanted Wanted) *Ahead {
	ctx, stop := context.WithCancel(ctx)
	ahead := &Ahead{wanted: wanted, stop: stop, done: make(chan struct{})}
	go func() {
		defer close(ahead.done)
		// Errors are met again when the job asks.
		ahead.checkout, _ = Prepare(ctx, p, wanted)
		_ = p.Sandbox.Prove(ctx)
	}()
	return ahead
}

// Take returns the prepared checkout if it is the right one, and otherwise a new one.
func (a *Ahead) Take(ctx context.Context, p *project.Project, wanted Wanted) (*Checkout, error) {
	if a != nil && a.wanted == wanted {
		<-a.done
		if checkout := a.checkout; checkout != nil {
			a.checkout = nil
			return checkout, nil
		}
	}
	a.Discard()
	return Prepare(ctx, p, wanted)
}

// Discard gives up a checkout that was not taken.
func (a *Ahead) Discard() {
	if a == nil {
		return
	}
	a.stop()
	<-a.done
	if a.checkout != nil {
		a.checkout.Close()
		a.checkout = nil
	}
}
