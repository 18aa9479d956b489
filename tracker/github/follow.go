package github

import (
	"context"
	"fmt"
	"hash/crc32"
	"net/http"
	"path"
	"slices"
	"time"

	sdk "github.com/google/go-github/v66/github"

	"threadsmith/tracker/internal/httpapi"
)

const (
	// overlap is how long a list may trail a change.
	overlap = 2 * time.Minute
	// followPageSize is the size of one page of a followed list.
	followPageSize = 50
	// Beyond maxFollowPages of changes, reading everything is cheaper, and stays clear of GitHub's limits on paging.
	maxFollowPages = 20
	// maxSeen keeps a cursor small. What it has no room for is reported twice.
	maxSeen = 64
)

// entry holds what can change in an item of the issue, comment or pull request list.
type entry struct {
	ID                 int64
	Number, Comments   int
	Title, Body, State string
	Draft              bool
	Labels             []struct{ Name string }
	Head               struct{ SHA string }
	Updated            time.Time `json:"updated_at"`
	// HTMLURL is the page of the item, or of the issue or pull request that a comment is on.
	HTMLURL  string `json:"html_url"`
	IssueURL string `json:"issue_url"`
}

// ticket is the number of the issue that an entry is about, unless that is a pull request.
func (e entry) ticket() (int, bool) {
	if path.Base(path.Dir(e.HTMLURL)) == "pull" {
		return 0, false
	}
	if e.Number != 0 {
		return e.Number, true
	}
	number, err := numberOf(path.Base(e.IssueURL))
	return number, err == nil
}

func (e entry) digest() uint32 { return crc32.ChecksumIEEE(fmt.Append(nil, e)) }

// settled reports whether a further change would bring a later time, since GitHub counts whole seconds.
func (e entry) settled(now time.Time) bool { return now.Sub(e.Updated) > time.Second }

// position is how far a list has been followed.
type position struct {
	ETag string
	// At is the server's time at the last reply that was not a 304.
	At time.Time
	// Seen holds digests of what lies in the overlap, so that it is reported once.
	Seen []uint32 `json:",omitempty"`
	// Crowded says that the overlap ran past the first page, where a change that shows up late leaves the ETag alone.
	Crowded bool `json:",omitempty"`
}

// listChanges is what a list shows as new since a position.
type listChanges struct {
	entries []entry
	// changed is false when GitHub answered with a 304.
	changed bool
	// complete says that entries holds every change.
	complete bool
	// next is where the following poll starts.
	next position
	now  time.Time
}

// follow reads a list, newest first, back to the last position. Its address never
// changes, so that its ETag holds for as long as nothing happens.
func (g *GitHub) follow(ctx context.Context, list string, last position) (listChanges, error) {
	address := g.address(fmt.Sprintf("%ssort=updated&direction=desc&per_page=%d", list, followPageSize))
	got, err := g.readPage(ctx, address, last.ETag)
	if err == nil && got.unchanged && last.Crowded && got.now.After(last.At.Add(overlap)) {
		got, err = g.readPage(ctx, address, "")
	}
	if err != nil || got.unchanged {
		return listChanges{complete: true, next: last, now: got.now}, err
	}
	found := listChanges{changed: true, complete: true, now: got.now, next: position{ETag: got.etag, At: got.now}}
	pagesLeft := maxFollowPages
	if last.At.IsZero() || last.At.After(got.now.Add(overlap)) {
		// This is the first poll, or the clock was set back. One page is enough to find a position.
		last = position{At: got.now}
		found.complete = false
		pagesLeft = 1
	}
	found.next.Crowded = got.goesOnAfter(got.now.Add(-overlap))
	for {
		found.add(got.entries, last)
		if !got.goesOnAfter(last.At.Add(-overlap)) {
			return found, nil
		}
		pagesLeft--
		if pagesLeft == 0 {
			found.complete = false
			return found, nil
		}
		got, err = g.readPage(ctx, got.next, "")
		if err != nil {
			return listChanges{}, err
		}
	}
}

// add keeps the entries that are new since last, and notes as seen those that the next poll will list again.
func (c *listChanges) add(entries []entry, last position) {
	for _, e := range entries {
		digest := e.digest()
		if !e.Updated.Before(last.At.Add(-overlap)) && !slices.Contains(last.Seen, digest) {
			c.entries = append(c.entries, e)
		}
		if !e.Updated.Before(c.now.Add(-overlap)) && e.settled(c.now) && len(c.next.Seen) < maxSeen {
			c.next.Seen = append(c.next.Seen, digest)
		}
	}
}

// listing is one page of a REST list.
type listing struct {
	entries    []entry
	unchanged  bool
	etag, next string
	// lastPage is 0 on the last page itself.
	lastPage int
	now      time.Time
}

// goesOnAfter reports whether the next page may hold something no older than since.
func (l listing) goesOnAfter(since time.Time) bool {
	return l.next != "" && (len(l.entries) == 0 || !l.entries[len(l.entries)-1].Updated.Before(since))
}

// readPage reads one page of a list. It uses go-github's raw request, since its options know neither ETags nor the cursors in Link.
func (g *GitHub) readPage(ctx context.Context, address, etag string) (got listing, err error) {
	req, err := g.rest.NewRequest(http.MethodGet, address, nil, func(req *http.Request) {
		req.Header.Set("Cache-Control", "no-store")
		if etag != "" {
			req.Header.Set("If-None-Match", etag)
		}
	})
	if err != nil {
		return got, err
	}
	var resp *sdk.Response
	resp, err = g.rest.Do(ctx, req, &got.entries)
	err = explain(resp, err)
	g.followRename(ctx, resp)
	got.unchanged = httpapi.HasStatus(err, http.StatusNotModified)
	if err != nil && !got.unchanged {
		return got, err
	}
	got.etag = resp.Header.Get("ETag")
	got.lastPage = resp.LastPage
	got.next, err = httpapi.Link(resp.Response, "next")
	if err != nil {
		return got, err
	}
	got.now, err = httpapi.ServerTime(resp.Response)
	return got, err
}
