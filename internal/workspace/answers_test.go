package workspace

import (
	"errors"
	"strings"
	"testing"

	"threadsmith/internal/expect"
)

func TestOnlyShortAnswersAreRemembered(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		answer string
		err    error
		asked  int
	}{
		"a short answer": {answer: "short", asked: 1},
		"an empty one":   {asked: 1},
		"a long one":     {answer: strings.Repeat("x", longestAnswer+1), asked: 2},
		"an error":       {err: errors.New("git was killed"), asked: 2},
	} {
		m := Open(Options{Dir: t.TempDir()})
		asked := 0
		for range 2 {
			answer, err := m.remembered([]string{"a question"}, func() (string, error) {
				asked++
				return c.answer, c.err
			})
			expect.Equal(t, answer, c.answer)
			expect.Is(t, err, c.err)
		}
		if asked != c.asked {
			t.Errorf("%s was asked for %d times", name, asked)
		}
	}
}
