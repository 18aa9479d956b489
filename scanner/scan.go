package scanner

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"threadsmith/internal/lists"
	"threadsmith/internal/parallel"
	"threadsmith/markers"
)

const (
	// patience is how long a pass waits for a project to be read, so that its urgent tickets can go first.
	// After that, the other projects go on without it.
	patience = 3 * time.Second
	// readsAtOnce is how many projects a pass reads at a time, apart from those that it no longer waits for.
	readsAtOnce = 8
)

// Look brings every project's index up to date, and returns the projects that could be read. It writes to no service.
func (s *Scanner) Look(ctx context.Context) []*Project {
	failures := make([]error, len(s.Projects))
	s.prepare()
	parallel.Each(len(s.Projects), func(i int) { failures[i] = s.sync(ctx, s.Projects[i]) })
	parallel.Each(len(s.Projects), func(i int) {
		catchUp(s.Projects[i : i+1])
		if failures[i] == nil && wantsReread(s.Projects[i]) {
			failures[i] = s.Projects[i].reread(ctx)
		}
	})
	var read []*Project
	for i, project := range s.Projects {
		s.reportSync(project, failures[i])
		if failures[i] == nil {
			read = append(read, project)
		}
	}
	return read
}

// reportSync tells of a project that could not be read, or else of its tickets that could not.
func (s *Scanner) reportSync(project *Project, err error) {
	if err != nil {
		s.OnTurn(Turn{Project: project.Name(), Err: err})
		return
	}
	unread := project.Index.Unread()
	for _, id := range slices.SortedFunc(maps.Keys(unread), markers.CompareIDs) {
		s.OnTurn(Turn{Project: project.Name(), Ticket: id, Err: errors.New(unread[id])})
	}
}

// Scan is one pass: it advances every ticket until each waits on someone. What fails is left for a later pass.
func (s *Scanner) Scan(ctx context.Context) {
	s.prepare()
	defer s.Save(ctx)
	p := &pass{
		scanner: s, synced: map[*Project]bool{}, reading: map[*Project]bool{},
		results: make(chan readResult, len(s.Projects)), readers: make(chan struct{}, readsAtOnce),
	}
	p.read(ctx, s.Projects)
	for {
		// Reading again lets the same pass go on to the tickets that were waiting for one that has just finished.
		catchUp(p.ready())
		p.read(ctx, lists.Keep(p.ready(), wantsReread))
		s.dispatch(ctx, p.ready())
		if s.isIdle() && len(p.reading) == 0 {
			// What was just read may in turn concern another project.
			if catchUp(p.ready()) {
				continue
			}
			break
		}
		select {
		case result := <-p.results:
			p.take(result)
		case finished := <-s.finished:
			s.finish(finished)
		case <-s.wakeups:
		case <-s.waiting.lookAgain():
		}
	}
	for _, project := range p.ready() {
		project.recheck(ctx)
		project.sweep(ctx)
	}
}

func wantsReread(project *Project) bool {
	select {
	case <-project.Index.RereadWanted():
		return true
	default:
		return false
	}
}

// pass knows how far one Scan has read each project. Only the goroutine that dispatches uses it.
type pass struct {
	scanner *Scanner
	// synced holds the projects whose feeds were read, and reading those for which a result is yet to come.
	synced, reading map[*Project]bool
	results         chan readResult
	readers         chan struct{}
}

type readResult struct {
	project *Project
	err     error
}

func (p *pass) ready() []*Project {
	return lists.Keep(p.scanner.Projects, func(project *Project) bool { return p.synced[project] && !p.reading[project] })
}

// read starts reading some projects, and waits for them as long as its patience lasts.
func (p *pass) read(ctx context.Context, projects []*Project) {
	for _, project := range projects {
		read := func(ctx context.Context) error { return p.scanner.sync(ctx, project) }
		if p.synced[project] {
			read = project.reread
		}
		p.reading[project] = true
		go func() {
			p.readers <- struct{}{}
			makeRoom := sync.OnceFunc(func() { <-p.readers })
			defer makeRoom()
			defer time.AfterFunc(patience, makeRoom).Stop()
			p.results <- readResult{project: project, err: read(ctx)}
		}()
	}
	tooLong := time.After(patience)
	for slices.ContainsFunc(projects, func(project *Project) bool { return p.reading[project] }) {
		select {
		case result := <-p.results:
			p.take(result)
		case <-tooLong:
			return
		}
	}
}

func (p *pass) take(result readResult) {
	project := result.project
	delete(p.reading, project)
	if result.err != nil || !p.synced[project] {
		p.scanner.reportSync(project, result.err)
	}
	p.synced[project] = p.synced[project] || result.err == nil
}
