package markers

import (
	"errors"
	"fmt"

	"threadsmith/markers/markdown"
)

// MaxComments bounds a thread. Past it, or past a limit of package markdown in a comment that could count, nothing is decided.
const MaxComments = 20_000

// ErrTooLarge is wrapped by the error for a thread past a limit.
var ErrTooLarge = errors.New("the thread cannot be read")

func (t Thread) checkSize() error {
	if len(t.Comments) > MaxComments {
		return fmt.Errorf("%w: it has %d comments, and the limit is %d; go on in a new ticket", ErrTooLarge, len(t.Comments), MaxComments)
	}
	for _, c := range t.Comments {
		if !c.Trusted() {
			continue
		}
		if err := markdown.CheckSize(c.Body); err != nil {
			return fmt.Errorf("%w: comment %s by %s: %w; shorten or delete it", ErrTooLarge, c.ID, c.Author.Login, err)
		}
	}
	return nil
}

// parseStart reads only the start of a comment, so that a stranger cannot make a fold slow.
func parseStart(body string) Reading {
	return Parse(body[:min(len(body), 2<<10)])
}
