package polled

import (
	"errors"
	"iter"
)

// ErrShifting is returned for a list that changes faster than it can be read.
var ErrShifting = errors.New("the list kept changing while it was read")

// ByOffset reads a list that is paged by position. Each page starts on the last
// item of the one before, which shows when a removal has moved others out of sight.
func ByOffset[T any](id func(T) string, page func(start int) (items []T, more bool, err error)) iter.Seq2[T, error] {
	// maxSetbacks is how many pages may show that the list has moved before the read is given up.
	const maxSetbacks = 20
	return func(yield func(T, error) bool) {
		var none T
		var start, setbacks int
		step := 1
		seen := map[string]bool{}
		for {
			items, more, err := page(start)
			if err != nil {
				yield(none, err)
				return
			}
			shifted := start > 0 && (len(items) == 0 || !seen[id(items[0])])
			repeated := len(items) > 1 && seen[id(items[len(items)-1])]
			if shifted || repeated {
				setbacks++
			}
			if setbacks > maxSetbacks {
				yield(none, ErrShifting)
				return
			}
			if shifted {
				start = max(start-step, 0)
				continue
			}
			for _, item := range items {
				if !seen[id(item)] && !yield(item, nil) {
					return
				}
				seen[id(item)] = true
			}
			if !more || len(items) < 2 {
				return
			}
			step = len(items) - 1
			start += step
		}
	}
}

// Collect reads a list whole or not at all.
func Collect[T any](list iter.Seq2[T, error]) ([]T, error) {
	var items []T
	for item, err := range list {
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, nil
}
