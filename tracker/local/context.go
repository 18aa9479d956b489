package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"threadsmith/tracker"
)

var _ tracker.Surroundings = (*Tickets)(nil)

var linkTarget = regexp.MustCompile(`\]\(<?([^\s()<>:#?]+)>?[\s)]`)

// isAttachment reports whether a path stays in the folder, and leads neither to a ticket nor to anything hidden.
func isAttachment(file string) bool {
	return fs.ValidPath(file) && !strings.Contains("/"+file, "/.") && !numberedFile.MatchString(file)
}

// Attachments implements tracker.Surroundings. They are the files in the tickets' folder that a text links to.
func (t *Tickets) Attachments(_ context.Context, ticket tracker.Ticket) ([]tracker.Attachment, error) {
	return tracker.Attached(ticket, func(c tracker.Comment) (files []tracker.Attachment, _ error) {
		for _, match := range linkTarget.FindAllStringSubmatch(c.Body, -1) {
			target, err := url.PathUnescape(match[1])
			file := c.File(path.Base(target), path.Clean(target))
			if err == nil && isAttachment(file.Source) && !slices.Contains(files, file) {
				files = append(files, file)
			}
		}
		return files, nil
	})
}

// Download implements tracker.Downloader. It follows no link that leaves the folder.
func (t *Tickets) Download(_ context.Context, file tracker.Attachment, limit int64) ([]byte, error) {
	root, err := os.OpenRoot(string(t.folder))
	if err != nil {
		return nil, err
	}
	defer root.Close()
	info, err := root.Stat(file.Source)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%s: %w", file.Source, tracker.ErrNotFound)
	case err != nil || !isAttachment(file.Source) || !info.Mode().IsRegular():
		return nil, fmt.Errorf("%w: %s is no plain file in %s", tracker.ErrRefused, file.Source, t.folder)
	case info.Size() > limit:
		return nil, fmt.Errorf("%s: %w", file.Source, tracker.ErrTooLarge)
	}
	return root.ReadFile(file.Source)
}

// Links implements tracker.Surroundings. Files are linked only by their words.
func (t *Tickets) Links(context.Context, string) ([]tracker.Link, error) { return nil, nil }
