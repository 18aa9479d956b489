package httpapi

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"threadsmith/internal/silence"
	"threadsmith/tracker"

	"github.com/cenkalti/backoff/v5"
)

const (
	// MaxBody bounds one reply.
	MaxBody = 256 << 20

	tries      = 3
	tryTimeout = 2 * time.Minute
)

var (
	errTooLarge = fmt.Errorf("the reply is larger than the limit of %d MiB", MaxBody>>20)
	errServer   = errors.New("the service failed")
)

// transport logs requests in, keeps them within the rate limits, and retries reads.
type transport struct {
	network http.RoundTripper
	// origin is the only one that sees the credential, and whose replies count towards the quota.
	origin    *url.URL
	authorize Authorizer
	quota     *Quota
	writes    []Rate
}

func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	var payload []byte
	if req.Body != nil {
		var err error
		payload, err = io.ReadAll(req.Body)
		if err := errors.Join(err, req.Body.Close()); err != nil {
			return nil, err
		}
	}
	if isRead(req) {
		return t.read(req, payload)
	}
	if err := t.quota.awaitWrite(req.Context(), t.writes); err != nil {
		return nil, err
	}
	req, err := t.prepare(req)
	if err != nil {
		return nil, err
	}
	// Either header would make net/http send the write again after a dropped connection.
	req.Header.Del("Idempotency-Key")
	req.Header.Del("X-Idempotency-Key")
	return t.send(req, payload)
}

func (t *transport) read(req *http.Request, payload []byte) (*http.Response, error) {
	pace := backoff.NewExponentialBackOff()
	pace.InitialInterval = 100 * time.Millisecond
	resp, err := backoff.Retry(req.Context(), func() (*http.Response, error) {
		req, err := t.prepare(req)
		if err != nil {
			return nil, backoff.Permanent(err)
		}
		resp, err := t.send(req, payload)
		if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
			return nil, backoff.Permanent(fmt.Errorf("%w; name a private authority's certificate in ca_file", err))
		}
		switch {
		case errors.Is(err, errTooLarge), errors.Is(err, tracker.ErrTooLarge), silence.Is(err):
			return nil, backoff.Permanent(err)
		case err == nil && resp.StatusCode >= http.StatusInternalServerError:
			return resp, errServer
		}
		return resp, err
	}, backoff.WithBackOff(pace), backoff.WithMaxTries(tries))
	if errors.Is(err, errServer) {
		return resp, nil
	}
	if err != nil {
		return nil, err
	}
	return resp, nil
}

// prepare waits out a pause, and returns a copy of the request that is logged in.
func (t *transport) prepare(req *http.Request) (*http.Request, error) {
	if err := t.quota.awaitPause(req.Context()); err != nil {
		return nil, err
	}
	req = req.Clone(req.Context())
	if t.authorize == nil || !sameOrigin(req.URL, t.origin) {
		return req, nil
	}
	return req, t.authorize(req)
}

// send makes one attempt. It reads the whole reply, so that one which is cut short is an error here and not half a list later.
func (t *transport) send(req *http.Request, payload []byte) (*http.Response, error) {
	ctx, cancel := context.WithTimeout(req.Context(), tryTimeout)
	defer cancel()
	ctx, call := silence.Begin(ctx, req.URL.Host)
	req = req.WithContext(ctx)
	req.Body = nil
	req.ContentLength = int64(len(payload))
	if len(payload) > 0 {
		req.Body = bodyOf(payload)
		req.GetBody = func() (io.ReadCloser, error) { return bodyOf(payload), nil }
	}
	resp, err := t.network.RoundTrip(req)
	if err != nil {
		return nil, call.End(err)
	}
	body, err := readBounded(resp, call, limitOf(req))
	if err := call.End(err); err != nil {
		return nil, err
	}
	resp.Body = bodyOf(body)
	if sameOrigin(req.URL, t.origin) {
		if err := t.quota.observe(resp, body); err != nil {
			return nil, err
		}
	}
	return resp, nil
}

// readBounded holds only a file to the limit, and not a redirect or a refusal.
func readBounded(resp *http.Response, call *silence.Call, limit int64) ([]byte, error) {
	defer resp.Body.Close()
	tooLarge := fmt.Errorf("%w: the limit is %d bytes", tracker.ErrTooLarge, limit)
	if limit == MaxBody || resp.StatusCode != http.StatusOK {
		limit = MaxBody
		tooLarge = errTooLarge
	}
	if resp.ContentLength > limit {
		return nil, tooLarge
	}
	body, err := io.ReadAll(io.LimitReader(progressReader{resp.Body, call}, limit+1))
	if int64(len(body)) > limit {
		return nil, tooLarge
	}
	return body, err
}

// progressReader renews a call's deadline each time that more of its reply is asked for.
type progressReader struct {
	body io.Reader
	call *silence.Call
}

func (r progressReader) Read(into []byte) (int, error) {
	r.call.Progress()
	return r.body.Read(into)
}

// bufferedBody lets the cache keep a reply's bytes without reading them again.
type bufferedBody struct {
	*bytes.Reader
	content []byte
}

func (bufferedBody) Close() error { return nil }

func bodyOf(content []byte) bufferedBody { return bufferedBody{bytes.NewReader(content), content} }
