package gitea

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"unicode/utf16"
	"unicode/utf8"
)

// asciiJSON sends every character beyond ASCII as a JSON escape. Gitea's JSON decoder spoils
// a character whose bytes arrive in two reads, as some do in a text of a few kilobytes.
type asciiJSON struct{ next http.RoundTripper }

func (a asciiJSON) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Body == nil {
		return a.next.RoundTrip(req)
	}
	defer req.Body.Close()
	body, err := io.ReadAll(req.Body)
	if err != nil {
		return nil, err
	}
	var escaped []byte
	for _, unit := range utf16.Encode(bytes.Runes(body)) {
		if unit < utf8.RuneSelf {
			escaped = append(escaped, byte(unit))
		} else {
			escaped = fmt.Appendf(escaped, `\u%04x`, unit)
		}
	}
	req = req.Clone(req.Context())
	req.Body = io.NopCloser(bytes.NewReader(escaped))
	req.ContentLength = int64(len(escaped))
	req.GetBody = nil
	return a.next.RoundTrip(req)
}
