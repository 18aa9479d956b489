package job

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"threadsmith/config"
)

func TestAJobStopsWhenItCannotSeeItsTicket(t *testing.T) {
	for name, c := range map[string]struct {
		look  func(ctx context.Context, count int) error
		stops bool
	}{
		"every look fails": {stops: true, look: func(context.Context, int) error { return errors.New("down") }},
		"a look hangs": {stops: true, look: func(ctx context.Context, _ int) error {
			<-ctx.Done()
			return ctx.Err()
		}},
		"some looks succeed": {look: func(_ context.Context, count int) error {
			if count%20 == 0 {
				return nil
			}
			return errors.New("down")
		}},
	} {
		synctest.Test(t, func(t *testing.T) {
			count := 0
			watched, watch := StartWatch(t.Context(), config.Limits{Lease: time.Hour}, nil, func(ctx context.Context) error {
				count++
				return c.look(ctx, count)
			})
			defer watch.Stop()
			select {
			case <-watched.Done():
			case <-time.After(2 * longestBlind):
			}
			if stopped := errors.Is(context.Cause(watched), errBlind); stopped != c.stops {
				t.Errorf("%s: stopped is %t", name, stopped)
			}
		})
	}
}
