package stages

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"threadsmith/internal/plaintext"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/tracker"
)

// Message is a marker that a person or a CI bot posts by command.
type Message struct {
	Marker markers.Marker
	Text   string
	report bool
}

var markerName = regexp.MustCompile(`(?i)^\[? *([a-z-]+) *(?:v(\d{1,6})|: *(.*?))? *\]?$`)

// NewMessage takes a marker in any of its spellings. For one with an argument, that may be the text.
func NewMessage(name, text string) (Message, error) {
	parts := markerName.FindStringSubmatch(name)
	if parts == nil {
		parts = make([]string, 4)
	}
	spec, known := markers.Lookup(parts[1])
	if !known {
		return Message{}, fmt.Errorf("%q is not a marker; see threadsmith post --help", name)
	}
	m := Message{Marker: markers.Marker{Kind: spec.Kind, Argument: parts[3]}, Text: strings.TrimSpace(text), report: spec.Report}
	if spec.Argument != "" && m.Marker.Argument == "" {
		m.Marker.Argument, m.Text = m.Text, ""
	}
	if spec.Kind == markers.Approve && parts[2] == "" && versionAlone.MatchString(m.Text) {
		parts[2], m.Text = m.Text[1:], ""
	}
	m.Marker.Version, _ = strconv.Atoi(parts[2])
	if m.Text == "" && (spec.Kind == markers.Forged || spec.Kind == markers.Planned) {
		return m, fmt.Errorf("%s needs text: %s", m.Marker, spec.Meaning)
	}
	if reading := markers.Parse(m.Marker.String() + " text"); reading.Report.Kind != spec.Kind && (len(reading.Decisions) != 1 || len(reading.Misses) > 0) {
		return m, fmt.Errorf("%s is not well formed; write it like %s", m.Marker, spec.Example())
	}
	return m, nil
}

var versionAlone = regexp.MustCompile(`^[vV]\d{1,6}$`)

// Say posts a message through a tracker, unless it would not count, and returns the state that follows.
func (p *Project) Say(ctx context.Context, through tracker.Tracker, id string, m Message) (markers.State, error) {
	reader, err := p.NewReader(ctx)
	if err != nil {
		return markers.State{}, err
	}
	c, err := reader.thread(ctx, id)
	if err != nil {
		return markers.State{}, err
	}
	comment := markers.Comment{Comment: tracker.Comment{ID: "new", Created: time.Now()}}
	comment.Author, err = through.Self(ctx)
	if err != nil {
		return c.State, err
	}
	comment.Role, err = reader.Role(ctx, comment.Author)
	if err != nil {
		return c.State, err
	}
	if m.Marker.Kind == markers.Forged {
		m.Text, err = p.pullOf(ctx, c, reader.Repo, m.Text)
		if err != nil {
			return c.State, err
		}
	}
	comment.Body, err = m.body(through.Traits(), p.Secrets.Redact(m.Text))
	if err != nil {
		return c.State, err
	}
	c.Thread.Comments = append(c.Thread.Comments, comment)
	state, err := markers.Fold(c.Thread)
	if err != nil {
		return state, err
	}
	if at := slices.IndexFunc(state.Ignored, func(i markers.Ignored) bool { return i.Comment == comment.ID }); at >= 0 {
		return state, fmt.Errorf("nothing was posted: %s from %s would not count, as %s", state.Ignored[at].Marker, comment.Author.Login, state.Ignored[at].Why)
	}
	return state, through.Post(ctx, id, comment.Body)
}

func (m Message) body(traits tracker.Traits, text string) (string, error) {
	if !m.report {
		body := strings.TrimSpace(string(markdown.Paragraphs(markdown.Text(m.Marker.String()), markdown.Prose(text))))
		if !traits.Fits(body) {
			return "", markers.ErrTooLong
		}
		if reading := markers.Parse(body); len(reading.Decisions) != 1 || reading.Record != nil {
			return "", errors.New("nothing was posted: the text holds a marker of its own")
		}
		return body, nil
	}
	report := markers.Report{Marker: m.Marker, Next: "see `threadsmith explain` for where the ticket stands."}
	first, rest, _ := strings.Cut(text, "\n")
	switch m.Marker.Kind {
	case markers.Planned:
		report.Body, report.Next = markdown.Prose(text), toApprove
	case markers.Forged:
		url, more, _ := strings.Cut(first, " ")
		report.Gist, report.Passages, report.Next = markdown.Text(url)+" "+markdown.Line(more), []markers.Passage{{Text: rest}}, "nothing yet; a review follows."
	case markers.Failed:
		report.Next = "fix the cause; three failures in a row block the ticket until `[RESUME]`."
		report.Gist = markdown.Line(plaintext.Clip(first, 200))
		if rest != "" || len(first) > 200 {
			report.Passages = []markers.Passage{{Title: "Log", Text: relevant(text), Log: true}}
		}
	default:
		report.Gist, rest = markdown.Lead(text)
		report.Passages = []markers.Passage{{Text: rest}}
	}
	return report.Render(traits)
}

// pullOf checks the pull request that text starts with, by its URL or its branch, and returns text with its URL.
func (p *Project) pullOf(ctx context.Context, c *Case, repo tracker.Repo, text string) (string, error) {
	named := strings.Fields(text)[0]
	var pull tracker.Pull
	id, _, isPull := markers.PullIn(named, repo.URL)
	var err error
	switch {
	case isPull:
		pull, err = p.Host.Pull(ctx, id)
	case strings.Contains(named, "://"):
		err = fmt.Errorf("it is not a pull request of %s", repo.URL)
	default:
		pull, err = p.Host.FindPull(ctx, named)
		if errors.Is(err, tracker.ErrNotFound) {
			pull, err = p.Host.OpenPull(ctx, tracker.Proposal{Title: c.pullTitle(), Body: string(p.origin(c)), Branch: named, Base: cmp.Or(c.State.Base, repo.DefaultBranch)})
		}
	}
	if err != nil {
		return "", fmt.Errorf("nothing was posted: %s: %w", named, err)
	}
	return pull.URL + strings.TrimPrefix(text, named), nil
}
