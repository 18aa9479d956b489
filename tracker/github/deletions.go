package github

import (
	"context"
	"fmt"
	"time"
)

// GitHub is slow to serve deep pages, or refuses, so only the newer comments are watched for deletions.
const (
	// watchedPages is the most pages of comments that a watch starts with.
	watchedPages = 50
	// maxWatchedPages is how far the watched list may grow before the watch starts anew.
	maxWatchedPages = 99
)

// tail is the place of the newest comment in the repository's list of
// comments, oldest first. A deletion changes no timestamp, but it moves every
// later comment up by one place, and so changes the ETag of this page.
type tail struct {
	// Since leaves older comments out of the list.
	Since time.Time `json:",omitzero"`
	Page  int
	// Length counts the comments on the page, of which ID is the last.
	Length int
	ID     int64
	ETag   string
}

// movedTo returns the tail that is the last comment of the page with that number.
func (t tail) movedTo(number int, page listing) tail {
	t = tail{Since: t.Since, Page: number, Length: len(page.entries), ETag: page.etag}
	if t.Length > 0 {
		t.ID = page.entries[t.Length-1].ID
	}
	return t
}

// isInPlace reports whether the page still has the tail's comment at the same position.
func (t tail) isInPlace(page listing) bool {
	if t.Length < 1 {
		return t.Page == 1
	}
	return len(page.entries) >= t.Length && page.entries[t.Length-1].ID == t.ID
}

func (g *GitHub) tailPage(ctx context.Context, of tail, number int, etag string) (listing, error) {
	list := fmt.Sprintf("%ssort=created&direction=asc&per_page=%d&page=%d", commentList, pageSize, number)
	if !of.Since.IsZero() {
		list += "&since=" + of.Since.UTC().Format(time.RFC3339)
	}
	return g.readPage(ctx, g.address(list), etag)
}

// findTail starts a watch for deletions, at the newest comment.
func (g *GitHub) findTail(ctx context.Context) (tail, error) {
	var start tail
	page, err := g.tailPage(ctx, start, 1, "")
	if err == nil && page.lastPage > watchedPages {
		var oldest listing
		list := fmt.Sprintf("%ssort=updated&direction=desc&per_page=%d&page=%d", commentList, pageSize, watchedPages)
		oldest, err = g.readPage(ctx, g.address(list), "")
		if err == nil && len(oldest.entries) > 0 {
			start.Since = oldest.entries[len(oldest.entries)-1].Updated.Add(time.Second)
			page, err = g.tailPage(ctx, start, 1, "")
		}
	}
	number := max(1, page.lastPage)
	if err == nil && number > 1 {
		page, err = g.tailPage(ctx, start, number, "")
	}
	return start.movedTo(number, page), err
}

// checkTail reports whether the watched comments are all still there, and moves the tail on to the newest.
func (g *GitHub) checkTail(ctx context.Context, last tail, commented bool) (next tail, intact bool, err error) {
	etag := last.ETag
	if commented && last.Length == pageSize {
		etag = "" // A full page stays the same when the list grows.
	}
	page, err := g.tailPage(ctx, last, last.Page, etag)
	switch {
	case err != nil || page.unchanged:
		return last, true, err
	case !last.isInPlace(page) || page.lastPage > maxWatchedPages:
		return last, false, nil
	case page.lastPage <= last.Page:
		return last.movedTo(last.Page, page), true, nil
	}
	end, err := g.tailPage(ctx, last, page.lastPage, "")
	if err != nil {
		return last, false, err
	}
	next = last.movedTo(page.lastPage, end)
	// A deletion between those two requests would show in neither tail.
	page, err = g.tailPage(ctx, last, last.Page, page.etag)
	return next, page.unchanged || last.isInPlace(page), err
}
