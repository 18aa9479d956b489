package scanner

import (
	"context"
	"errors"
	"maps"
	"slices"

	"threadsmith/internal/parallel"
	"threadsmith/markers"
)

// Look brings every project's index up to date, and returns the projects that could be read. It writes to no service.
func (s *Scanner) Look(ctx context.Context) []*Project {
	failures := make([]error, len(s.Projects))
	parallel.Each(len(s.Projects), func(i int) { failures[i] = s.Projects[i].Sync(ctx) })
	var read []*Project
	for i, project := range s.Projects {
		if failures[i] != nil {
			s.OnTurn(Turn{Project: project.Name(), Err: failures[i]})
			continue
		}
		read = append(read, project)
		unread := project.Index.Unread()
		for _, id := range slices.SortedFunc(maps.Keys(unread), markers.CompareIDs) {
			s.OnTurn(Turn{Project: project.Name(), Ticket: id, Err: errors.New(unread[id])})
		}
	}
	return read
}

// Scan is one pass: it advances every ticket until each waits on someone. What fails is left for a later pass.
func (s *Scanner) Scan(ctx context.Context) {
	s.prepare()
	projects := s.Look(ctx)
	defer s.Save(ctx)
	for {
		for _, project := range projects {
			s.rereadIfWanted(ctx, project)
		}
		s.dispatch(ctx, projects)
		if s.isIdle() {
			break
		}
		select {
		case finished := <-s.finished:
			s.finish(finished)
		case <-s.waiting.lookAgain():
		}
	}
	for _, project := range projects {
		project.sweep(ctx)
	}
}

// rereadIfWanted lets the same pass go on to the tickets that were waiting for one that has just finished.
func (s *Scanner) rereadIfWanted(ctx context.Context, project *Project) {
	select {
	case <-project.Index.RereadWanted():
		if err := project.Index.Reread(ctx); err != nil {
			s.OnTurn(Turn{Project: project.Name(), Err: err})
		}
	default:
	}
}
