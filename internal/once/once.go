// Package once remembers the result of a look-up for as long as the process lives.
package once

import "sync"

// Succeeded returns a function that calls lookUp until that has succeeded, and gives the same value from then on.
// Unlike sync.OnceValues it remembers no error, since the cause may pass.
func Succeeded[T any](lookUp func() (T, error)) func() (T, error) {
	var (
		mu    sync.Mutex
		known bool
		value T
	)
	return func() (_ T, err error) {
		mu.Lock()
		defer mu.Unlock()
		if !known {
			value, err = lookUp()
			known = err == nil
		}
		return value, err
	}
}
