package tracker

import (
	"errors"
	"net/url"
)

// Adapters wrap these errors, so that callers can tell what a failure means without knowing the service.
var (
	// ErrNotFound is about a ticket, pull request or comment that does not exist.
	ErrNotFound = errors.New("not found")
	// ErrLogin means that the service does not accept the token at all.
	ErrLogin = errors.New("the token is wrong or has expired")
	// ErrRefused means that the service turned the request itself down, so repeating it will not help.
	ErrRefused = errors.New("the service refused the request")
	// ErrUnavailable means that the service is failing, busy or at its rate limit.
	ErrUnavailable = errors.New("the service is unavailable")
	// ErrTooLarge is about an attachment that is over the limit that the caller has set.
	ErrTooLarge = errors.New("the file is too large")
	// ErrUnsupported means that the service has no way to do it.
	ErrUnsupported = errors.New("the service cannot do that")
)

// IsTemporary reports whether the same request may well succeed later.
func IsTemporary(err error) bool {
	return errors.Is(err, ErrUnavailable) || errors.As(err, new(*url.Error))
}
