// Package parallel spreads reads over a few goroutines, so that they overlap without flooding a service.
package parallel

import "golang.org/x/sync/errgroup"

// width is as many reads as a service is asked for at once.
const width = 8

// Each calls do for every index below count, and waits for all.
func Each(count int, do func(i int)) {
	var group errgroup.Group
	group.SetLimit(width)
	for i := range count {
		group.Go(func() error {
			do(i)
			return nil
		})
	}
	_ = group.Wait() // No goroutine returns an error.
}
