package local

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"os"
	"path/filepath"
	"strings"
	"time"

	"threadsmith/tracker"
)

// A cursor has a line for each ticket, with its number and the stamp of its file, after the line cursorHeading.
// A ticket that must be read again has the stamp unsettled.
const (
	cursorHeading = "stamps\n"
	unsettled     = "-"
)

// Changes implements tracker.Tracker. It reads only the files whose size or time is not as in the cursor.
func (t *Tickets) Changes(ctx context.Context, _, cursor string) (tracker.Changes, error) {
	ids, misnamed, err := t.folder.list()
	if err != nil {
		return tracker.Changes{}, err
	}
	lines, warm := strings.CutPrefix(cursor, cursorHeading)
	changes := tracker.Changes{Cold: !warm}
	if _, err := os.Stat(string(t.folder)); errors.Is(err, os.ErrNotExist) {
		changes.Absent = string(t.folder)
	}
	for _, name := range misnamed {
		path := filepath.Join(string(t.folder), name)
		changes.Fail(name, fmt.Errorf("%s is not read: name a ticket by a number alone, such as 12.md", path))
	}
	before := make(map[string]string, len(ids))
	for line := range strings.Lines(lines) {
		if id, stamp, found := strings.Cut(strings.TrimSuffix(line, "\n"), " "); warm && found {
			before[id] = stamp
		}
	}
	stamps := make([]string, len(ids))
	var changed []string
	for i, id := range ids {
		stamps[i] = stampOf(t.folder.path(id))
		if stamps[i] == unsettled || stamps[i] != before[id] {
			changed = append(changed, id)
		}
		delete(before, id)
	}
	for id := range before {
		changes.Gone = append(changes.Gone, id)
	}
	changes.ReadEach(ctx, changed, t.Ticket)

	next := []byte(cursorHeading)
	for i, id := range ids {
		if changes.Unread[id] != nil {
			stamps[i] = unsettled
		}
		next = fmt.Appendln(next, id, stamps[i])
	}
	changes.Cursor = string(next)
	return changes, nil
}

// stampOf changes when a file does. It is unsettled while the file is so new that its next change might get the same time.
func stampOf(path string) string {
	info, err := os.Stat(path)
	if err != nil || time.Since(info.ModTime()) < 2*time.Second {
		return unsettled
	}
	sum := fnv.New64a()
	_, _ = fmt.Fprint(sum, info.Size(), info.ModTime().UnixNano()) // A hash takes every write.
	return fmt.Sprintf("%x", sum.Sum64())
}
