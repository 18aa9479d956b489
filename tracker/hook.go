package tracker

import (
	"errors"
	"net/http"
)

// ErrSignature is wrapped by the error for a delivery that does not prove its sender.
var ErrSignature = errors.New("the signature is missing or wrong")

// Hooked is a Tracker or Host that sends webhooks.
type Hooked interface {
	// Hook checks a delivery against a secret, and says what to reread. It makes no
	// request. With an empty secret, every delivery is refused. For an event of no
	// interest, or of another project, the result is empty.
	Hook(header http.Header, body []byte, secret string) (Touched, error)
}

// Touched is what a webhook says has changed.
type Touched struct {
	Tickets []string
	Pulls   []string
	// Commits are those whose checks have changed.
	Commits []string
	// OnlyEdit says that nothing happened but an edit of one comment.
	OnlyEdit bool
	// By is who made that edit, which need not be the comment's author. Either its ID or its Login may be empty.
	By Account
}

// IsEditBy reports whether nothing happened but that account's edit of a comment.
func (t Touched) IsEditBy(who Account) bool {
	if t.By.ID != "" {
		return t.OnlyEdit && t.By.ID == who.ID
	}
	return t.OnlyEdit && t.By.Login != "" && t.By.Login == who.Login
}
