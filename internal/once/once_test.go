package once

import (
	"errors"
	"testing"
)

func TestOnlyASuccessIsRemembered(t *testing.T) {
	calls := 0
	get := Succeeded(func() (int, error) {
		calls++
		if calls == 1 {
			return 0, errors.New("killed")
		}
		return calls, nil
	})
	_, first := get()
	second, _ := get()
	third, err := get()
	if first == nil || second != 2 || third != 2 || err != nil {
		t.Errorf("got %v, then %d, then %d and %v", first, second, third, err)
	}
}
