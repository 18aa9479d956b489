package httpapi

import (
	"bytes"
	"encoding/json"
	"maps"
	"net/http"
	"strconv"
)

// cache makes every repeated GET conditional, and never answers without asking.
// It leaves alone a request with its own If-None-Match, or with Cache-Control: no-store.
type cache struct {
	next    http.RoundTripper
	replies *LRU[reply]
}

type reply struct {
	header http.Header
	body   []byte
}

func (c *cache) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Method != http.MethodGet || req.Header.Get("If-None-Match") != "" || req.Header.Get("Cache-Control") == "no-store" {
		return c.next.RoundTrip(req)
	}
	key := req.Header.Get("Accept") + " " + req.URL.String()
	kept, known := c.replies.Get(key)
	if known {
		req = req.Clone(req.Context())
		req.Header.Set("If-None-Match", kept.header.Get("ETag"))
	}
	resp, err := c.next.RoundTrip(req)
	switch {
	case err != nil:
		return nil, err
	case known && resp.StatusCode == http.StatusNotModified:
		kept.restore(resp)
	case resp.StatusCode == http.StatusOK && resp.Header.Get("ETag") != "":
		const overhead = 2 << 10
		if body := resp.Body.(bufferedBody).content; !mayHideNewPages(resp, body) {
			c.replies.Put(key, reply{resp.Header.Clone(), body}, cap(body)+overhead)
		}
	}
	return resp, nil
}

// mayHideNewPages reports whether a list could grow while this page stays the
// same. An ETag covers the body alone, so the kept headers would then hide the rest.
func mayHideNewPages(resp *http.Response, body []byte) bool {
	if resp.Header.Get("X-Total-Count") != "" || resp.Header.Get("X-Page") != "" {
		return true
	}
	if next, _ := Link(resp, "next"); next != "" || !bytes.HasPrefix(bytes.TrimSpace(body), []byte("[")) {
		return false
	}
	var items []json.RawMessage
	size, _ := strconv.Atoi(resp.Request.URL.Query().Get("per_page"))
	return json.Unmarshal(body, &items) != nil || len(items) >= size
}

// restore turns a 304 into the reply that it stands for. The headers of the 304 are newer, so they win.
func (r reply) restore(resp *http.Response) {
	header := r.header.Clone()
	resp.Header.Del("Content-Length")
	maps.Copy(header, resp.Header)
	resp.StatusCode = http.StatusOK
	resp.Status = "200 OK"
	resp.Header = header
	resp.Body = bodyOf(r.body)
	resp.ContentLength = int64(len(r.body))
}
