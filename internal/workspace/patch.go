package workspace

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"
)

// Patch is the unified diff of one file.
type Patch struct {
	Path, Text string
	// Lines are the added or changed lines, numbered as in the new file.
	Lines []int
	// Omitted patches have no text and no lines: they are over 1 MiB, or over 32 MiB with those before them.
	Omitted bool
}

const maxPatches = 32 << 20

// Patches returns a patch for each of the Changes. For a text file in LFS that
// has been checked out, it shows the text in place of the pointer.
func (m *Mirror) Patches(ctx context.Context, from, to string) (patches []Patch, err error) {
	err = m.diff(ctx, from, to, func(differences []difference, out *bufio.Reader) error {
		patches = nil
		_, _ = out.Discard(1) // A NUL ends the raw part. A failure shows in the next read.
		room := maxPatches
		for _, d := range differences {
			text, whole, err := readPatch(out, min(maxFile, room))
			if err != nil {
				return fmt.Errorf("read the patch of %s: %w", d.path, err)
			}
			if pointerLine.MatchString(text) {
				text, whole, err = m.diffLargeFile(ctx, d, text, min(maxFile, room))
				if err != nil {
					return err
				}
			}
			room -= len(text)
			patches = append(patches, Patch{Path: d.path, Text: text, Lines: addedLines(text), Omitted: !whole})
		}
		return nil
	}, "--patch")
	return patches, err
}

// readPatch reads up to the next file's header. A file that became a symlink has its header twice.
func readPatch(out *bufio.Reader, limit int) (text string, whole bool, err error) {
	header, err := out.ReadBytes('\n')
	if err != nil {
		return "", false, err
	}
	patch := bytes.Clone(header)
	size := len(header)
	// A line may be longer than the reader's buffer, and then comes in several pieces.
	lineStart := true
	for {
		if lineStart {
			next, err := out.Peek(len(header))
			if err != nil && !errors.Is(err, io.EOF) {
				return "", false, err
			}
			nextFile := bytes.HasPrefix(next, []byte("diff --git ")) && !bytes.Equal(next, header)
			if len(next) == 0 || nextFile {
				break
			}
		}
		piece, err := out.ReadSlice('\n')
		lineStart = err == nil
		if !lineStart && !errors.Is(err, bufio.ErrBufferFull) {
			return "", false, err
		}
		size += len(piece)
		if size <= limit {
			patch = append(patch, piece...)
		}
	}
	if size > limit {
		return "", false, nil
	}
	return string(patch), true, nil
}

var pointerLine = regexp.MustCompile(`(?m)^\+oid sha256:`)

// diffLargeFile compares the content behind LFS pointers, so that filter=lfs hides no text.
func (m *Mirror) diffLargeFile(ctx context.Context, d difference, patch string, limit int) (text string, whole bool, err error) {
	before, err := m.contentBlob(ctx, d.before)
	if err != nil {
		return "", false, err
	}
	after, err := m.contentBlob(ctx, d.after)
	if err != nil || after == d.after {
		return patch, true, err
	}
	out, err := m.git().Run(ctx, "diff", "--no-ext-diff", before, after)
	header, _, _ := strings.Cut(patch, "\n@@")
	if _, hunks, isText := strings.Cut(out, "\n@@"); isText {
		patch = header + "\n@@" + hunks + "\n"
	}
	if len(patch) > limit {
		return "", false, err
	}
	return patch, true, err
}

// contentBlob returns a blob of the small LFS object that a blob points to, or else the blob itself.
func (m *Mirror) contentBlob(ctx context.Context, blob string) (string, error) {
	source := []string{"--stdin"}
	if blob != "" {
		var oid string
		err := m.eachObject(ctx, []string{blob}, func(_ object, content io.Reader) error {
			start, err := io.ReadAll(io.LimitReader(content, maxPointer))
			oid = m.storedObject(start)
			return err
		})
		if err != nil || oid == "" {
			return blob, err
		}
		if info, err := os.Stat(m.lfsPath(oid)); err != nil || info.Size() > maxFile {
			return blob, err
		}
		source = []string{m.lfsPath(oid)}
	}
	return m.git().Run(ctx, append([]string{"hash-object", "-w", "--no-filters"}, source...)...)
}

// addedLines returns the numbers, in the new file, of the lines that a patch adds.
func addedLines(patch string) (lines []int) {
	next := 0 // It is zero outside a hunk.
	for line := range strings.Lines(patch) {
		switch {
		case line[0] == '@': // A hunk starts with "@@ -OLD,COUNT +NEW,COUNT @@".
			_, after, _ := strings.Cut(line, "+")
			next, _ = strconv.Atoi(after[:strings.IndexAny(after, ", ")])
		case line[0] == 'd': // A second header starts with "diff".
			next = 0
		case next > 0 && line[0] == '+':
			lines = append(lines, next)
			next++
		case next > 0 && line[0] == ' ':
			next++
		}
	}
	return lines
}
