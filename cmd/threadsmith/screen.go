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

// task is something that is under way.
type task struct {
	what, about string
	since       time.Time
}

// activity holds the task of a command that does one thing at a time.
type activity struct{ now atomic.Pointer[task] }

func (a *activity) begin(what string) { a.now.Store(&task{what: what, since: time.Now()}) }

func (a *activity) tasks() []task {
	if now := a.now.Load(); now != nil {
		return []task{*now}
	}
	return nil
}

// screen keeps a line for each task below all that is printed. It leaves the cursor as it is, so a kill spoils no terminal.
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

// follow shows tasks until the function that it returns is called.
func (s *screen) follow(tasks func() []task) (stop func()) {
	if s.size == nil {
		return func() {}
	}
	done := make(chan struct{})
	go func() {
		for ticks := time.Tick(250 * time.Millisecond); ; {
			select {
			case now := <-ticks:
				s.draw(tasks(), now)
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

func (s *screen) draw(tasks []task, now time.Time) {
	spinner := []rune("⠋⠙⠸⠴⠦⠇")
	width, height, _ := s.size() // With no size, nothing is drawn.
	// A line that wrapped, or scrolled away, could not be erased.
	tasks = tasks[:min(len(tasks), max(height-2, 0))]
	var text strings.Builder
	for _, t := range tasks {
		line := fmt.Sprintf("%c %s  %s  %s", spinner[now.UnixMilli()/250%int64(len(spinner))], oneLine(t.what), max(now.Sub(t.since), 0).Truncate(time.Second), oneLine(t.about))
		text.WriteString(ansi.Truncate(s.secrets.Redact(line), width-1, "…") + "\n")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.replace(text.String(), len(tasks))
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

// above writes whole lines where the tasks were. The next tick draws those again.
type above struct {
	*screen
	to io.Writer
}

func (a above) Write(text []byte) (int, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.replace("", 0)
	return a.to.Write(text)
}
