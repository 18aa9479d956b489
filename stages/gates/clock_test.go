package gates_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"threadsmith/internal/expect"
	"threadsmith/stages/gates"
)

// The time in this test is synctest's, so nothing waits.
func TestAClockRunsOnlyWhileItBoundsSomething(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		clock := gates.StartClock(30 * time.Minute)
		timeLeft := func() time.Duration {
			began := time.Now()
			bounded, stop := clock.Bound(t.Context())
			defer stop()
			<-bounded.Done()
			expect.Is(t, context.Cause(bounded), gates.ErrTimeout)
			return time.Since(began)
		}
		_, stopAgent := clock.Bound(t.Context())
		time.Sleep(10 * time.Minute)
		stopAgent()
		const suite = time.Hour
		time.Sleep(suite)
		stopAgent()
		expect.Equal(t, timeLeft(), 20*time.Minute)
		expect.Equal(t, timeLeft(), 0)
		clock.Restart()
		expect.Equal(t, timeLeft(), 30*time.Minute)
	})
}

func TestACommandThatHangsIsEndedByItsOwnClock(t *testing.T) {
	t.Parallel()
	runner, _ := newRunner(t, files{"a.txt": "a"}, files{"b.txt": "b"})
	runner.Limit = 50 * time.Millisecond
	check, err := runner.Run(t.Context(), gates.Check{Command: "tail -f /dev/null"})
	expect.Equal(t, errors.As(err, new(*gates.TimeoutError)), true)
	expect.Equal(t, check.Result, gates.TimedOut)

	runner.Limit = time.Minute
	check = expect.Value(runner.Run(t.Context(), gates.Check{Command: "test -e a.txt"}))(t)
	expect.Equal(t, check.Result, gates.Passed)
}
