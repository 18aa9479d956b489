package registry

import (
	"context"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
)

// sample is something that every registry of a protocol has, and how its answer names a download.
type sample struct {
	path string
	// download captures the address. Without it, the sample is a download itself.
	download string
}

var samples = map[protocol]sample{
	goProxy: {path: "golang.org/x/text/@v/v0.3.0.zip"},
	npm:     {"ms", `"tarball"\s*:\s*"([^"]+)"`},
	python:  {"pip/", `href="([^"]+)"`},
	cargo:   {"config.json", `"dl"\s*:\s*"([^"{]+)`},
}

// DownloadHosts asks each mirror for a well-known package, and lists the other hosts that it is sent to.
// It sends requests to the mirrors alone. A mirror may name a host, but no address and no port of this machine.
func DownloadHosts(ctx context.Context, transport http.RoundTripper, mirrors []Source) []string {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	found := make([]string, len(mirrors))
	asked := map[string]bool{}
	var asking sync.WaitGroup
	for i, mirror := range mirrors {
		if s, known := samples[mirror.protocol]; known && !asked[mirror.url.String()] {
			asked[mirror.url.String()] = true
			asking.Go(func() { found[i] = s.follow(ctx, transport, mirror.url) })
		}
	}
	asking.Wait()
	return slices.DeleteFunc(found, func(host string) bool {
		_, err := netip.ParseAddr(host)
		return host == "" || err == nil || strings.Contains(host, "*")
	})
}

// follow returns the first host beyond the mirror on the way to the sample's download, if there is one.
func (s sample) follow(ctx context.Context, transport http.RoundTripper, mirror *url.URL) string {
	const mostHops = 5
	address := mirror.JoinPath(s.path)
	for range mostHops {
		next := s.next(ctx, transport, address)
		if next == nil {
			return ""
		}
		if next.Host != mirror.Host {
			return next.Hostname()
		}
		address = next
	}
	return ""
}

// next returns where a redirect or a page leads, or nil.
func (s sample) next(ctx context.Context, transport http.RoundTripper, address *url.URL) *url.URL {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return nil
	}
	defer func() { _ = response.Body.Close() }()
	if next, err := response.Location(); err == nil {
		return next
	}
	if s.download == "" || response.StatusCode != http.StatusOK {
		return nil
	}
	page, _ := io.ReadAll(io.LimitReader(response.Body, 1<<20))
	match := regexp.MustCompile(s.download).FindSubmatch(page)
	if match == nil {
		return nil
	}
	next, _ := address.Parse(string(match[1]))
	return next
}
