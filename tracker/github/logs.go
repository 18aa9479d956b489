package github

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"

	"threadsmith/internal/plaintext"
	"threadsmith/tracker"
	"threadsmith/tracker/internal/httpapi"
)

// logNoise is the time that starts each line of an Actions log, and its colours.
var logNoise = regexp.MustCompile(`(?m)^\x{feff}?\d{4}-\d\d-\d\dT[\d:.]+Z ?|\x1b\[[\d;?]*[A-Za-z]`)

// CheckLog implements tracker.Reviews. Only Actions keeps logs.
func (g *GitHub) CheckLog(ctx context.Context, check tracker.Check) (string, error) {
	job := jobOf(check).job
	if job == 0 {
		return "", fmt.Errorf("the log of %s: %w", check.Name, tracker.ErrNotFound)
	}
	signed, err := checked(g.rest.Actions.GetWorkflowJobLogs(ctx, g.repo.Owner(), g.repo.Base(), job, 1))
	if err != nil {
		return "", err
	}
	log, err := g.download(ctx, signed)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err // The address is signed, so it is a secret.
	}
	if err != nil {
		return "", fmt.Errorf("the log of %s at %s: %w", check.Name, signed.Host, err)
	}
	return logNoise.ReplaceAllString(plaintext.Unix(string(log)), ""), nil
}

func (g *GitHub) download(ctx context.Context, from *url.URL) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, from.String(), nil)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Cache-Control", "no-store")
	resp, err := g.anonymous.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, &httpapi.StatusError{
			Status:  resp.StatusCode,
			Method:  req.Method,
			Path:    "the log",
			Message: http.StatusText(resp.StatusCode),
		}
	}
	return io.ReadAll(resp.Body)
}
