package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/colorprofile"
	"golang.org/x/term"

	"threadsmith/internal/plaintext"
	"threadsmith/internal/secrets"
)

// masked keeps secrets out of a stream that is written in whole lines.
type masked struct {
	mu      sync.Mutex
	out     io.Writer
	secrets *secrets.Set
}

func (m *masked) Write(text []byte) (int, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	_, err := io.WriteString(m.out, m.secrets.Redact(string(text)))
	return len(text), err
}

// say prints a line of results, and warn one of anything else. Nothing can be done about a closed stream.
func (a *app) say(format string, args ...any)  { _, _ = fmt.Fprintf(a.stdout, format+"\n", args...) }
func (a *app) warn(format string, args ...any) { _, _ = fmt.Fprintf(a.stderr, format+"\n", args...) }

// styled keeps only as much style as stdout takes, which is none in a pipe and no colour under NO_COLOR.
func (a *app) styled(style lipgloss.Style, text string) string {
	var fitted strings.Builder
	filter := &colorprofile.Writer{Forward: &fitted, Profile: colorprofile.Detect(a.rawOut, os.Environ())}
	_, _ = io.WriteString(filter, style.Render(text))
	return fitted.String()
}

func (a *app) printJSON(value any) error {
	encoder := json.NewEncoder(a.stdout)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// oneLine makes other people's text fit for one line of a terminal.
func oneLine(text string) string { return plaintext.Printable(plaintext.OneLine(text)) }

// isTerminal takes either end of a stream.
func isTerminal[S any](stream S) bool {
	file, ok := any(stream).(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// ticketName is a ticket as lines about several projects name it.
func ticketName(project, id string) string {
	if id == "" {
		return project
	}
	return project + "#" + oneLine(id)
}

// progress writes log records as short lines for a person.
type progress struct {
	out   io.Writer
	attrs []slog.Attr
}

func (p progress) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelInfo }
func (p progress) WithGroup(string) slog.Handler                    { return p }

func (p progress) WithAttrs(attrs []slog.Attr) slog.Handler {
	return progress{p.out, slices.Concat(p.attrs, attrs)}
}

func (p progress) Handle(_ context.Context, record slog.Record) error {
	var project, ticket, details string
	var asides []string
	beforeWhy := ": "
	record = record.Clone()
	record.AddAttrs(p.attrs...)
	for attr := range record.Attrs {
		switch value := oneLine(attr.Value.String()); attr.Key {
		case "project":
			project = value
		case "ticket":
			ticket = value
		case "action":
			// The message has said it in words, and its reason goes on the same sentence.
			beforeWhy = ", since "
		case "why":
			details += beforeWhy + value
		case "error", "what", "agent":
			details += ": " + value
		default:
			asides = append(asides, strings.ReplaceAll(attr.Key, "_", " ")+": "+value)
		}
	}
	if len(asides) > 0 {
		details += " (" + strings.Join(asides, ", ") + ")"
	}
	_, err := fmt.Fprintln(p.out, strings.TrimSpace(ticketName(project, ticket)+"  "+record.Message+details))
	return err
}
