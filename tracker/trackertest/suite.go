package trackertest

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"

	"threadsmith/config"
	"threadsmith/tracker"
)

// moreThanAPage is more than any service puts on one page.
const moreThanAPage = 103

type testCase[S Service] struct {
	name string
	run  func(*testing.T, S)
}

// runCases gives each case a project of its own. It is for fresh to call
// t.Parallel, or to skip by t.Name a promise that its service cannot keep.
func runCases[S Service](t *testing.T, fresh func(*testing.T) S, cases []testCase[S]) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) { c.run(t, fresh(t)) })
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func isLocal(service Service) bool { return service.Config().Kind == config.Local }

// Eventually waits for what a service does in the background, and returns at once when it is done.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	pace := &backoff.ExponentialBackOff{InitialInterval: 10 * time.Millisecond, Multiplier: 1.3, MaxInterval: 2 * time.Second}
	_, err := backoff.Retry(t.Context(), func() (bool, error) {
		t.Helper()
		if !done() {
			return false, fmt.Errorf("never saw %s", what)
		}
		return true, nil
	}, backoff.WithBackOff(pace), backoff.WithMaxElapsedTime(2*time.Minute))
	must(t, err)
}

var spacing = regexp.MustCompile(`(?:</?p>|\s)+`)

// rendered is the same for two spellings of one Markdown text.
func rendered(markdown string) string {
	var html strings.Builder
	_ = goldmark.New(goldmark.WithExtensions(extension.GFM)).Convert([]byte(markdown), &html) // A Builder takes every write.
	return strings.TrimSpace(spacing.ReplaceAllString(html.String(), " "))
}

// sameMarkdown reports whether two texts show the same.
func sameMarkdown(a, b string) bool { return rendered(a) == rendered(b) }

// haveBodies reports whether the comments are exactly those texts, in order.
func haveBodies(comments []tracker.Comment, bodies ...string) bool {
	if len(comments) != len(bodies) {
		return false
	}
	for i, comment := range comments {
		if !sameMarkdown(comment.Body, bodies[i]) {
			return false
		}
	}
	return true
}

func numbered(word string, count int) []string {
	texts := make([]string, count)
	for i := range texts {
		texts[i] = fmt.Sprintf("%s %d", word, i+1)
	}
	return texts
}

// missingID is an id of the same form as id that nothing has.
func missingID(id string) string { return strings.TrimRight(id, "0123456789") + "987654" }

func checkCommentIDs(t *testing.T, comments []tracker.Comment) {
	t.Helper()
	seen := map[string]bool{}
	for _, c := range comments {
		if len(strings.Fields(c.ID)) != 1 || seen[c.ID] {
			t.Errorf("comment id %q is empty, holds a space or is not unique", c.ID)
		}
		seen[c.ID] = true
		if c.Created.IsZero() || c.Author.ID == "" {
			t.Errorf("comment %+v lacks its time or its author", c)
		}
	}
}

func checkNamed(t *testing.T, service Service, people tracker.People, account tracker.Account, who Person) {
	t.Helper()
	for _, name := range []Person{Bridge, Writer} {
		if named, err := people.Named(t.Context(), account, service.Name(name)); err != nil || named != (name == who) {
			t.Errorf("Named(%+v, %q) = %v, %v", account, service.Name(name), named, err)
		}
	}
	if named, _ := people.Named(t.Context(), account, "no-such-login"); named {
		t.Errorf("%+v answers to a name that nobody has", account)
	}
}

func checkRights(t *testing.T, service Service, people tracker.People, writer, stranger tracker.Account) {
	t.Helper()
	if can, err := people.CanWrite(t.Context(), writer); err != nil || !can {
		t.Errorf("CanWrite(writer) = %v, %v", can, err)
	}
	if can, err := people.CanWrite(t.Context(), stranger); err != nil || can != isLocal(service) {
		t.Errorf("CanWrite(stranger) = %v, %v", can, err)
	}
}
