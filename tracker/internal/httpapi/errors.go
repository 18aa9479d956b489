package httpapi

import (
	"errors"
	"fmt"
	"net/http"
	"time"

	"threadsmith/internal/plaintext"
	"threadsmith/tracker"
)

// StatusError is a request that the service refused.
type StatusError struct {
	Status       int
	Method, Path string
	Message      string
}

func (e *StatusError) Error() string {
	reply := fmt.Sprintf("%s %s: %d %.300s", e.Method, e.Path, e.Status, plaintext.OneLine(e.Message))
	meaning := e.Unwrap()
	// For what is missing or in conflict, the service's own words say more than ours.
	if meaning == nil || e.Status == http.StatusNotFound || e.Status == http.StatusConflict {
		return reply
	}
	return fmt.Sprintf("%v (%s)", meaning, reply)
}

// Unwrap gives the status the meaning that package tracker has for it, if any.
func (e *StatusError) Unwrap() error {
	switch e.Status {
	case http.StatusUnauthorized:
		return tracker.ErrLogin
	case http.StatusNotFound:
		return tracker.ErrNotFound
	case http.StatusBadRequest, http.StatusForbidden, http.StatusMethodNotAllowed,
		http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity:
		return tracker.ErrRefused
	case http.StatusConflict:
		return tracker.ErrUnavailable
	}
	if e.Status >= http.StatusInternalServerError {
		return tracker.ErrUnavailable
	}
	return nil
}

// Explain adds the request and status to a library's error.
func Explain(resp *http.Response, err error) error {
	if err == nil || resp == nil {
		return err
	}
	if resp.StatusCode < http.StatusMultipleChoices {
		const unexpected = "the server gave an unexpected reply, as it would if url or kind in the config were wrong (%s %s: %w)"
		return fmt.Errorf(unexpected, resp.Request.Method, resp.Request.URL.Path, err)
	}
	return &StatusError{Status: resp.StatusCode, Method: resp.Request.Method, Path: resp.Request.URL.Path, Message: err.Error()}
}

// HasStatus reports whether err is a refusal with that status.
func HasStatus(err error, status int) bool {
	refusal, ok := errors.AsType[*StatusError](err)
	return ok && refusal.Status == status
}

// ServerTime is the service's clock at a reply, which is what its timestamps follow.
func ServerTime(resp *http.Response) (time.Time, error) {
	now, err := http.ParseTime(resp.Header.Get("Date"))
	if err != nil {
		return now, fmt.Errorf("the reply to %s has no usable Date header", resp.Request.URL.Path)
	}
	return now, nil
}
