package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"threadsmith/internal/secrets"
)

// activity is something that is under way.
type activity struct {
	what, about string
	since       time.Time
}

// soleActivity holds the activity of a command that does one thing at a time.
type soleActivity struct{ current atomic.Pointer[activity] }

func (s *soleActivity) begin(what string) { s.current.Store(&activity{what: what, since: time.Now()}) }

func (s *soleActivity) list() []activity {
	if current := s.current.Load(); current != nil {
		return []activity{*current}
	}
	return nil
}

// screen keeps a line for each activity below all that is printed.
// It never hides the cursor, so a process that is killed leaves the terminal as it was.
type screen struct {
	out io.Writer
	// size is nil unless out is a terminal that can move its cursor.
	size    func() (width, height int, err error)
	secrets *secrets.Set

	mu    sync.Mutex
	drawn int
}

func newScreen(out io.Writer, known *secrets.Set) *screen {
	s := &screen{out: out, secrets: known}
	if name := os.Getenv("TERM"); isTerminal(out) && name != "" && name != "dumb" {
		s.size = func() (int, int, error) { return term.GetSize(int(out.(*os.File).Fd())) }
	}
	return s
}

// follow shows activities until the function that it returns is called.
func (s *screen) follow(activities func() []activity) (stop func()) {
	if s.size == nil {
		return func() {}
	}
	done := make(chan struct{})
	go func() {
		ticks := time.Tick(250 * time.Millisecond)
		for {
			select {
			case now := <-ticks:
				s.draw(activities(), now)
			case done <- struct{}{}:
				return
			}
		}
	}()
	return func() {
		<-done
		s.draw(nil, time.Now())
	}
}

func (s *screen) draw(activities []activity, now time.Time) {
	spinner := []rune("⠋⠙⠸⠴⠦⠇")
	frame := spinner[now.UnixMilli()/250%int64(len(spinner))]
	width, height, _ := s.size() // With no size, nothing is drawn.
	// A line that wrapped, or scrolled away, could not be erased.
	activities = activities[:min(len(activities), max(height-2, 0))]
	var text strings.Builder
	for _, a := range activities {
		elapsed := max(now.Sub(a.since), 0).Truncate(time.Second)
		line := fmt.Sprintf("%c %s  %s  %s", frame, oneLine(a.what), elapsed, oneLine(a.about))
		text.WriteString(ansi.Truncate(s.secrets.Redact(line), width-1, "…") + "\n")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.replace(text.String(), len(activities))
}

func (s *screen) replace(text string, lines int) {
	if s.drawn > 0 {
		text = "\r" + ansi.CursorUp(s.drawn) + ansi.EraseScreenBelow + text
	}
	s.drawn = lines
	if text != "" {
		_, _ = io.WriteString(s.out, text)
	}
}

// above writes whole lines where the activities were. The next tick draws those again.
type above struct {
	screen *screen
	to     io.Writer
}

func (a above) Write(text []byte) (int, error) {
	a.screen.mu.Lock()
	defer a.screen.mu.Unlock()
	a.screen.replace("", 0)
	return a.to.Write(text)
}
