package recent

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestCacheForgetsAfterAMinuteAndKeepsNoError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cache := NewCache[int]()
		asked := 0
		ask := func() (int, error) { asked++; return asked, nil }
		if _, err := cache.Get("a", func() (int, error) { return 0, errors.New("down") }); err == nil {
			t.Error("the error was lost")
		}
		for _, want := range []int{1, 1, 2} {
			if got, _ := cache.Get("a", ask); got != want {
				t.Errorf("got answer %d, want %d", got, want)
			}
			time.Sleep(lifetime / 2)
		}
	})
}

func TestAnAnswerThatIsNotKeptIsAskedForAgain(t *testing.T) {
	cache := NewCache[int]()
	asked := 0
	ask := func() (int, error) { asked++; return asked, nil }
	for _, want := range []int{1, 2, 2} {
		if got, _ := cache.GetKeeping("a", ask, func(answer int) bool { return answer > 1 }); got != want {
			t.Errorf("got answer %d, want %d", got, want)
		}
	}
}
