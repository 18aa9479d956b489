package scanner

import (
	"context"
	"errors"
	"maps"
	"slices"

	"threadsmith/internal/parallel"
	"threadsmith/stages"
)

// Look brings every board up to date, and returns those that could be read. It changes nothing outside.
func (s *Scanner) Look(ctx context.Context) []*Board {
	failures := make([]error, len(s.Boards))
	parallel.Each(len(s.Boards), func(i int) { failures[i] = s.Boards[i].Sync(ctx) })
	var read []*Board
	for i, board := range s.Boards {
		if failures[i] != nil {
			s.OnTurn(Turn{Project: board.Config.Name, Err: failures[i]})
			continue
		}
		read = append(read, board)
		unread := board.Unread()
		for _, id := range slices.SortedFunc(maps.Keys(unread), stages.CompareIDs) {
			s.OnTurn(Turn{Project: board.Config.Name, Ticket: id, Err: errors.New(unread[id])})
		}
	}
	return read
}

// Save writes every board's cache.
func (s *Scanner) Save(ctx context.Context) {
	parallel.Each(len(s.Boards), func(i int) { s.Boards[i].Save(ctx) })
}

// Scan is one pass: it advances every ticket until each waits on someone. What fails is left for a later one.
func (s *Scanner) Scan(ctx context.Context) {
	s.open()
	boards := s.Look(ctx)
	defer s.Save(ctx)
	for {
		for _, board := range boards {
			select {
			case <-board.touched:
				if err := board.Reread(ctx); err != nil {
					s.OnTurn(Turn{Project: board.Config.Name, Err: err})
				}
			default:
			}
		}
		s.dispatch(ctx, boards)
		if s.idle() {
			break
		}
		s.settle(<-s.finished)
	}
	for _, board := range boards {
		board.sweep(ctx)
	}
}

func (b *Board) sweep(ctx context.Context) {
	if err := b.Sweep(ctx); err != nil && ctx.Err() == nil {
		b.Log.Warn("old files were not removed", "error", err)
	}
}
