package httpapi

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"net/url"
	"regexp"

	"threadsmith/tracker"
)

type limitKey struct{}

// limitOf is the most bytes that the reply to a request may have.
func limitOf(req *http.Request) int64 {
	if limit, set := req.Context().Value(limitKey{}).(int64); set {
		return min(max(limit, 0), MaxBody)
	}
	return MaxBody
}

var loginPage = regexp.MustCompile(`/(?:login|sign_in|login\.jsp)$`)

// Download reads a file of at most limit bytes. It follows the service to its store of files on another origin,
// which does not see the credential. Its errors hold no address, since one that is signed is a secret.
func Download(ctx context.Context, client *http.Client, address string, limit int64) ([]byte, error) {
	req, err := http.NewRequestWithContext(context.WithValue(ctx, limitKey{}, limit), http.MethodGet, address, nil)
	if err != nil {
		return nil, errors.New("the file's address is malformed")
	}
	req.Header.Set("Cache-Control", "no-store")
	following := &http.Client{Transport: client.Transport, CheckRedirect: checkDownloadRedirect}
	resp, err := following.Do(req)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return nil, fmt.Errorf("downloading from %s: %w", req.URL.Host, failure.Err)
	}
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, &StatusError{Status: resp.StatusCode, Method: req.Method, Path: "the file", Message: http.StatusText(resp.StatusCode)}
	}
	return io.ReadAll(resp.Body)
}

func checkDownloadRedirect(req *http.Request, via []*http.Request) error {
	req.Header.Del("Referer") // It would show the store a signed address.
	switch {
	case len(via) > 5 || req.URL.Scheme != "https" && via[0].URL.Scheme == "https":
		return errors.New("the redirects go on too long, or leave HTTPS")
	case loginPage.MatchString(req.URL.Path) && sameOrigin(req.URL, via[0].URL):
		return fmt.Errorf("%w: the file is shown only to someone who logs in with a browser", tracker.ErrRefused)
	}
	return nil
}

// Upload posts one file as a form, in the field "file".
func Upload(ctx context.Context, client *http.Client, address, name string, content []byte) error {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	part, err := form.CreateFormFile("file", name)
	if err != nil {
		return err
	}
	_, err = part.Write(content)
	if err := errors.Join(err, form.Close()); err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, address, &body)
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", form.FormDataContentType())
	req.Header.Set("X-Atlassian-Token", "no-check") // Jira takes a form for a forgery without it.
	resp, err := client.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	return decode(resp, new(json.RawMessage))
}
