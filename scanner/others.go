package scanner

import (
	"context"
	"errors"
	"slices"
	"time"

	"threadsmith/internal/lists"
	"threadsmith/stages/job"
	"threadsmith/stages/project"
	"threadsmith/stages/ticket"
)

// A ticket may wait for one of another project, or have parts there. Where this scanner scans that project too, its index is
// fresh already. Otherwise, as with --project, its feeds are followed for as long as something waits, and nothing is done there.

// Of implements job.Index.
func (p *Project) Of(name string) (job.Tickets, error) {
	other, err := p.other(name)
	if err != nil {
		return nil, err
	}
	return visited{project: other}, nil
}

// other takes a name in any case.
func (p *Project) other(name string) (*Project, error) {
	found, err := p.Project.Other(name)
	if err != nil {
		return nil, err
	}
	return p.Others(found.Config.Name)
}

// visited is a project as the turns of another see it.
type visited struct{ project *Project }

func (v visited) Tickets() []*ticket.Facts { return v.project.Tickets() }

func (v visited) Sync(ctx context.Context) error { return v.project.syncIndex(ctx) }

// Record also tells the project that something may be due, which none of its own turns will.
func (v visited) Record(facts ticket.Facts) {
	v.project.Record(facts)
	v.project.backlog.outdated.Store(true)
	v.project.Index.TouchDependents()
}

// awaited returns the projects that are waited for by the tickets which were last read before a time.
// It also names those that cannot be opened.
func (p *Project) awaited(before time.Time) (others []*Project, closed []string) {
	for _, name := range p.Index.AwaitedProjects(before) {
		switch other, err := p.other(name); {
		case err == nil:
			others = append(others, other)
		case !errors.Is(err, project.ErrUnknown):
			closed = append(closed, name)
		}
	}
	return others, closed
}

// sync reads a project's feeds, and those of the projects that it waits for and that nothing else here reads.
func (s *Scanner) sync(ctx context.Context, p *Project) error {
	began := time.Now()
	if err := p.Sync(ctx); err != nil {
		return err
	}
	others, closed := p.awaited(began)
	for _, other := range lists.Without(others, s.Projects) {
		if other.NextPoll != nil && time.Now().Before(other.NextPoll()) {
			continue
		}
		if err := other.Index.Sync(ctx); err != nil {
			closed = append(closed, other.Name())
			continue
		}
		other.Index.SaveIfDue(ctx)
	}
	// The tickets that wait are then read themselves, which either works or tells the operator what is wrong.
	for _, name := range closed {
		p.Index.Doubt(name)
	}
	if len(closed) > 0 {
		return p.reread(ctx)
	}
	return nil
}

// catchUp has each project read again the tickets that wait for what has changed in another. It makes no request,
// and reports whether there are any such tickets.
func catchUp(projects []*Project) (found bool) {
	for _, p := range projects {
		others, _ := p.awaited(time.Now())
		for _, other := range others {
			found = p.Index.CatchUp(other.Index) || found
		}
	}
	return found
}

// withAwaited adds the projects that the scanner only follows.
func (s *Scanner) withAwaited() []*Project {
	all := slices.Clone(s.Projects)
	for _, p := range s.Projects {
		others, _ := p.awaited(time.Now())
		all = append(all, lists.Without(others, all)...)
	}
	return all
}

// introduce tells each project which of the others may have parts in it.
func (s *Scanner) introduce() {
	for _, p := range s.Projects {
		parents := lists.Keep(s.Projects, func(other *Project) bool { return slices.Contains(other.Project.Config.Related, p.Name()) })
		p.parents.Store(&parents)
	}
}

// heedParents holds back the parts to which a parent in another project has yet to pass a decision on.
func (p *Project) heedParents(v *view) {
	parents := p.parents.Load()
	if parents == nil {
		return
	}
	for _, parent := range *parents {
		v.outlook.HeedParents(p.Name(), parent.Index.Linked(nil))
	}
}
