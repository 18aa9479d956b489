package gitea

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"path"
	"slices"

	sdk "code.gitea.io/sdk/gitea"
)

// maxLedgerPages bounds the search for deleted comments. Each deletion takes about log2 of the number of pages.
const maxLedgerPages = 60

// errLedgerIsOff means that the ledger cannot explain what the server lists, so that only a cold read will do.
var errLedgerIsOff = errors.New("the comments are not as they were listed")

// ledger lists all the repository's comments in Gitea's own order. A deletion leaves no trace, but it moves every later
// comment up by one place, so comparing a few pages with the ledger finds it.
type ledger []ledgerEntry

// ledgerEntry has the ticket 0 for a comment on a pull request.
type ledgerEntry struct{ comment, ticket int64 }

// ledgerOf takes comments in any order. One that was edited while they were being listed may be there twice.
func ledgerOf(comments []datedEntry) ledger {
	slices.SortFunc(comments, func(a, b datedEntry) int {
		return cmp.Or(cmp.Compare(a.created, b.created), cmp.Compare(a.comment, b.comment))
	})
	var l ledger
	for _, c := range slices.Compact(comments) {
		l = append(l, c.ledgerEntry)
	}
	return l
}

type datedEntry struct {
	ledgerEntry
	created int64
}

func entryOf(c *sdk.Comment) datedEntry {
	entry := datedEntry{ledgerEntry: ledgerEntry{comment: c.ID}, created: c.Created.Unix()}
	if c.IssueURL != "" {
		entry.ticket = numberOf(path.Base(c.IssueURL))
	}
	return entry
}

// encode writes each entry as its difference from the one before, which takes two or three bytes.
func (l ledger) encode() (data []byte) {
	var last ledgerEntry
	for _, entry := range l {
		data = binary.AppendVarint(binary.AppendVarint(data, entry.comment-last.comment), entry.ticket-last.ticket)
		last = entry
	}
	return data
}

// decodeLedger gives nothing for data that is damaged.
func decodeLedger(data []byte) (l ledger) {
	var last ledgerEntry
	for len(data) > 0 {
		for _, field := range []*int64{&last.comment, &last.ticket} {
			difference, size := binary.Varint(data)
			if size <= 0 {
				return nil
			}
			*field += difference
			data = data[size:]
		}
		l = append(l, last)
	}
	return l
}

func (l ledger) index(comment int64) int {
	return slices.IndexFunc(l, func(entry ledgerEntry) bool { return entry.comment == comment })
}

// with adds those of some comments that are new. They come oldest first.
func (l ledger) with(comments []*sdk.Comment) ledger {
	known := make(map[int64]bool, len(l))
	for _, entry := range l {
		known[entry.comment] = true
	}
	for _, c := range comments {
		if !known[c.ID] {
			l = append(l, entryOf(c).ledgerEntry)
		}
	}
	return l
}

// deletionSearch compares a ledger with the list on the server, which has total comments.
type deletionSearch struct {
	gitea   *Gitea
	total   int
	pages   int
	deleted []ledgerEntry
}

// compare finds the deletions in a stretch of the ledger, whose remaining comments have the places from up to end on the server.
func (s *deletionSearch) compare(ctx context.Context, stretch ledger, from, end int) error {
	switch {
	case len(stretch) == end-from:
		return nil
	case from == end:
		s.deleted = append(s.deleted, stretch...)
		return nil
	case len(stretch) < end-from || s.pages == maxLedgerPages:
		return errLedgerIsOff
	}
	number := (from + end - 1) / 2 / pageSize
	start := number * pageSize
	page, err := s.readPage(ctx, number)
	if err != nil {
		return err
	}
	first := stretch.index(page[0].ID)
	if first < 0 {
		return errLedgerIsOff
	}
	rest := stretch[first:]
	for _, c := range page {
		at := rest.index(c.ID)
		if at < 0 {
			return errLedgerIsOff
		}
		s.deleted = append(s.deleted, rest[:at]...)
		rest = rest[at+1:]
	}
	if err := s.compare(ctx, stretch[:first], from, start); err != nil {
		return err
	}
	return s.compare(ctx, rest, start+len(page), end)
}

// readPage counts from 0. It refuses a page that is capped, or of a list that has changed since it was counted.
func (s *deletionSearch) readPage(ctx context.Context, number int) ([]*sdk.Comment, error) {
	s.pages++
	g := s.gitea
	options := sdk.ListIssueCommentOptions{ListOptions: sdk.ListOptions{Page: number + 1, PageSize: pageSize}}
	page, resp, err := g.api(ctx).ListRepoIssueComments(g.repo.Owner(), g.repo.Base(), options)
	if err != nil {
		return nil, explain(resp, err)
	}
	total, err := totalOf(resp)
	if err == nil && (total != s.total || len(page) != min(pageSize, total-number*pageSize)) {
		err = errLedgerIsOff
	}
	return page, err
}

// findDeleted returns the comments that the server has lost, and the ledger without them.
func (g *Gitea) findDeleted(ctx context.Context, l ledger, total int) (deleted []ledgerEntry, left ledger, err error) {
	search := &deletionSearch{gitea: g, total: total}
	if err := search.compare(ctx, l, 0, total); err != nil {
		return nil, nil, err
	}
	if len(search.deleted) == 0 {
		return nil, nil, errLedgerIsOff
	}
	isDeleted := map[ledgerEntry]bool{}
	for _, entry := range search.deleted {
		isDeleted[entry] = true
	}
	return search.deleted, slices.DeleteFunc(l, func(entry ledgerEntry) bool { return isDeleted[entry] }), nil
}
