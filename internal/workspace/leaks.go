package workspace

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"sort"
	"strings"
)

// Leaks returns the changed paths whose name or new content holds a secret that
// the old content did not. A secret in a returned path is masked.
func (m *Mirror) Leaks(ctx context.Context, from, to string) (paths []string, err error) {
	err = m.diff(ctx, from, to, func(differences []difference, _ *bufio.Reader) error {
		paths = nil
		var after, before []string
		for _, d := range differences {
			after = append(after, d.after)
		}
		secretsOf := map[string][]string{}
		if err := m.findSecrets(ctx, after, secretsOf); err != nil {
			return err
		}
		for _, d := range differences {
			if len(secretsOf[d.after]) > 0 {
				before = append(before, d.before)
			}
		}
		if err := m.findSecrets(ctx, before, secretsOf); err != nil {
			return err
		}
		for _, d := range differences {
			isNew := func(secret string) bool { return !slices.Contains(secretsOf[d.before], secret) }
			inName := d.kind == Added && m.opts.Secrets.Leaks(d.path)
			if inName || slices.ContainsFunc(secretsOf[d.after], isNew) {
				paths = append(paths, m.opts.Secrets.Redact(d.path))
			}
		}
		return nil
	})
	return paths, err
}

// findSecrets notes the secrets in each blob, and in the LFS object that it points to.
func (m *Mirror) findSecrets(ctx context.Context, blobs []string, secretsOf map[string][]string) error {
	blobs = slices.DeleteFunc(blobs, func(id string) bool { return id == "" })
	window := make([]byte, 1<<20)
	return m.eachObject(ctx, blobs, func(blob object, content io.Reader) (err error) {
		buffered := bufio.NewReader(content)
		start, _ := buffered.Peek(maxPointer)
		content = buffered
		// An object that is not stored here cannot be pushed from here.
		if oid := m.storedObject(start); oid != "" {
			large, err := os.Open(m.lfsPath(oid))
			if err != nil {
				return err
			}
			defer func() { _ = large.Close() }()
			content = io.MultiReader(buffered, large)
		}
		secretsOf[blob.id], err = m.secretsInStream(content, window)
		return err
	})
}

// overlap is longer than any secret, in any encoding.
const overlap = 64 << 10

// secretsInStream searches one window at a time. Each starts with the end of the last, so that no secret is split.
func (m *Mirror) secretsInStream(content io.Reader, window []byte) (found []string, err error) {
	carried := 0
	for {
		n, err := io.ReadFull(content, window[carried:])
		found = m.appendSecrets(found, string(window[:carried+n]))
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return found, nil
		}
		if err != nil {
			return nil, err
		}
		carried = copy(window, window[len(window)-overlap:])
	}
}

// appendSecrets finds each secret as the shortest stretch of text that still leaks.
func (m *Mirror) appendSecrets(found []string, text string) []string {
	leaks := m.opts.Secrets.Leaks
	for {
		// Looking at a growing prefix keeps a text with many secrets from taking quadratic time.
		reach := min(256, len(text))
		for !leaks(text[:reach]) {
			if reach == len(text) {
				return found
			}
			reach = min(reach*8, len(text))
		}
		end := sort.Search(reach, func(i int) bool { return leaks(text[:i]) })
		start := sort.Search(end, func(i int) bool { return !leaks(text[i+1 : end]) })
		secret := text[start:end]
		if !slices.Contains(found, secret) {
			found = append(found, strings.Clone(secret))
		}
		text = text[start+1:]
	}
}
