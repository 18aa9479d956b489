package markers

import (
	"errors"
	"fmt"

	"threadsmith/markers/markdown"
)

// MaxComments bounds the comments in a thread that could count. Past it, or past a limit of package markdown in one of
// them, nothing is decided. Strangers can trip no limit.
const MaxComments = 20_000

// ErrTooLarge is wrapped by the error for a thread past a limit.
var ErrTooLarge = errors.New("the thread cannot be read")

func (t Thread) checkSize() error {
	trusted := 0
	for _, c := range t.Comments {
		if !c.Trusted() {
			continue
		}
		trusted++
		if err := markdown.CheckSize(c.Body); err != nil {
			return fmt.Errorf("%w: comment %s by %s: %w; shorten or delete it", ErrTooLarge, c.ID, c.Author.Login, err)
		}
	}
	if trusted > MaxComments {
		return fmt.Errorf("%w: it has %d comments, and the limit is %d; go on in a new ticket", ErrTooLarge, trusted, MaxComments)
	}
	return nil
}

// maxIgnored bounds the ignored markers that a state lists, since strangers can write any number.
const maxIgnored = 1000

// readablePart is only the start of a stranger's comment, so that a stranger cannot make a fold slow.
func readablePart(c *Comment) string {
	if c.Trusted() {
		return c.Body
	}
	return c.Body[:min(len(c.Body), 2<<10)]
}
