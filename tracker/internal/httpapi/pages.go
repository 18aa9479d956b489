package httpapi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// All reads a JSON list to its end, by the Link header. Short and empty pages do not end it.
func All[T any](ctx context.Context, client *http.Client, address string) ([]T, error) {
	var all []T
	visited := map[string]bool{}
	for address != "" {
		if visited[address] {
			return nil, errors.New("the service's pages link in a circle")
		}
		visited[address] = true
		page, next, err := readPage[T](ctx, client, address)
		if err != nil {
			return nil, err
		}
		all = append(all, page...)
		address = next
	}
	return all, nil
}

func readPage[T any](ctx context.Context, client *http.Client, address string) (page []T, next string, err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, "", err
	}
	resp, err := client.Do(req)
	if err != nil {
		return nil, "", err
	}
	defer resp.Body.Close()
	if err := decode(resp, &page); err != nil {
		return nil, "", err
	}
	next, err = Link(resp, "next")
	return page, next, err
}

var link = regexp.MustCompile(`<([^>]*)>[^<]*?;\s*rel="?([^";,]*)`)

// Link returns the address that a reply links to as rel, or "" if there is
// none. One on another origin is an error, since the list cannot be read whole.
func Link(resp *http.Response, rel string) (string, error) {
	for _, match := range link.FindAllStringSubmatch(strings.Join(resp.Header.Values("Link"), ","), -1) {
		if !slices.Contains(strings.Fields(match[2]), rel) {
			continue
		}
		from := resp.Request.URL
		to, err := from.Parse(match[1])
		if err != nil {
			return "", Explain(resp, err)
		}
		if !sameOrigin(from, to) {
			return "", fmt.Errorf("%s goes on at %s://%s: put the service's own address in the config", from.Path, to.Scheme, to.Host)
		}
		return to.String(), nil
	}
	return "", nil
}

// decode reads a JSON reply into out. For any status but 200, the body becomes the error.
func decode(resp *http.Response, out any) error {
	body, err := io.ReadAll(resp.Body)
	switch {
	case err != nil:
	case resp.StatusCode != http.StatusOK:
		err = errors.New(string(body))
	default:
		err = json.Unmarshal(body, out)
	}
	return Explain(resp, err)
}
