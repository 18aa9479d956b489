package local

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gofrs/flock"
	"go.yaml.in/yaml/v3"

	"threadsmith/internal/plaintext"
	"threadsmith/internal/textfile"
	"threadsmith/tracker"
)

// maxFile bounds a ticket or pull request on disk.
const maxFile = 64 << 20

// folder holds numbered Markdown files, each with YAML front matter.
type folder string

var numberedFile = regexp.MustCompile(`^([1-9]\d{0,8})\.md$`)

func (f folder) path(id string) string { return filepath.Join(string(f), id+".md") }

// list returns the ids of the numbered files, in order, and the names of other Markdown files.
func (f folder) list() (ids, misnamed []string, err error) {
	entries, err := os.ReadDir(string(f))
	if errors.Is(err, os.ErrNotExist) {
		return nil, nil, nil
	}
	for _, entry := range entries {
		name := entry.Name()
		if match := numberedFile.FindStringSubmatch(name); match != nil {
			ids = append(ids, match[1])
		} else if isMarkdown(name) && !strings.EqualFold(name, "README.md") {
			misnamed = append(misnamed, name)
		}
	}
	slices.SortFunc(ids, func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) })
	return ids, misnamed, err
}

func isMarkdown(name string) bool {
	return strings.EqualFold(filepath.Ext(name), ".md") && name[0] != '.'
}

// fingerprint changes when a file does. It is empty while one is unsettled.
func (f folder) fingerprint() string {
	entries, err := os.ReadDir(string(f))
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return ""
	}
	var state []byte
	for _, entry := range entries {
		if !isMarkdown(entry.Name()) {
			continue
		}
		stamp := stampOf(filepath.Join(string(f), entry.Name()))
		if stamp == unsettled {
			return ""
		}
		state = fmt.Appendln(state, entry.Name(), stamp)
	}
	return fmt.Sprintf("%x", sha256.Sum256(state))
}

// document is a ticket or pull request as it is on disk.
type document struct {
	front string
	thread
	mode os.FileMode
}

var (
	frontMatter = regexp.MustCompile(`(?s)\A\s*---+[ \t]*\n(.*?\n)??---+[ \t]*(?:\n|\z)`)
	ownKey      = regexp.MustCompile(`(?mi)^(title|author|labels|state|branch|base|draft)[ \t\p{Zs}]*[:：][ \t\p{Zs}]*`)
)

// read gives a file's front matter both as text and decoded.
func read[Header any](f folder, id string) (doc document, header Header, err error) {
	if !numberedFile.MatchString(id + ".md") {
		return doc, header, fmt.Errorf("%q is no number: %w", id, tracker.ErrNotFound)
	}
	path := f.path(id)
	text, err := textfile.Read(path, maxFile)
	info, statErr := os.Stat(path)
	switch err := cmp.Or(err, statErr); {
	case errors.Is(err, os.ErrNotExist):
		return doc, header, fmt.Errorf("%s: %w", path, tracker.ErrNotFound)
	case err != nil:
		return doc, header, err
	case text == "": // It may be in the middle of being saved.
		return doc, header, fmt.Errorf("%s is empty", path)
	case text != storable(text):
		return doc, header, fmt.Errorf("%s is not UTF-8 text: save it as UTF-8", path)
	}
	if match := frontMatter.FindStringSubmatch(text); match != nil {
		text = text[len(match[0]):]
		doc.front = normalizeKeys(match[1])
	} else if strings.HasPrefix(strings.TrimSpace(text), "---") {
		return doc, header, fmt.Errorf("%s: the front matter has no closing line of ---", path)
	}
	// The opening line makes an error's line number the file's.
	if err := yaml.Unmarshal([]byte("---\n"+doc.front), &header); err != nil {
		return doc, header, fmt.Errorf("%s: front matter: %w", path, err)
	}
	doc.thread = parseThread(text, info.ModTime())
	doc.mode = info.Mode().Perm()
	return doc, header, nil
}

// normalizeKeys forgives the ways in which people mistype the keys that threadsmith reads: capitals, odd spaces and a wide colon.
func normalizeKeys(front string) string {
	front = ownKey.ReplaceAllStringFunc(front, func(key string) string {
		return strings.ToLower(ownKey.FindStringSubmatch(key)[1]) + ": "
	})
	return strings.ReplaceAll(front, ": \n", ":\n")
}

// storable replaces what a text file cannot hold.
func storable(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(plaintext.Unix(text), "\ufffd"), "\x00", "\ufffd")
}

// write replaces a file in one step, so that no reader sees half of it.
func (f folder) write(id string, doc document) error {
	text := doc.String()
	if doc.front != "" {
		text = "---\n" + doc.front + "---\n" + text
	}
	return textfile.Write(f.path(id), []byte(storable(text)), cmp.Or(doc.mode, 0o644))
}

// locked runs change while no other process changes the folder.
func (f folder) locked(change func() error) error {
	lock := flock.New(filepath.Join(string(f), ".lock"))
	err := lock.Lock()
	if errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("%s: %w", f, tracker.ErrNotFound)
	}
	if err != nil {
		return err
	}
	return errors.Join(change(), lock.Unlock())
}

// lockedToAdd also makes the folder. No other change does, since that would hide the loss of one.
func (f folder) lockedToAdd(change func() error) error {
	if err := os.MkdirAll(string(f), 0o755); err != nil {
		return err
	}
	return f.locked(change)
}

// add writes a file with the next number. The folder must be locked.
func (f folder) add(front []byte, opening string) (id string, err error) {
	ids, _, err := f.list()
	if err != nil {
		return "", err
	}
	highest := 0
	if len(ids) > 0 {
		highest, _ = strconv.Atoi(ids[len(ids)-1])
	}
	id = strconv.Itoa(highest + 1)
	return id, f.write(id, document{front: string(front), thread: thread{opening: escape(storable(opening))}})
}

// checksum shows whether a comment was edited. It ignores spacing, which editors change by themselves.
func checksum(author, body string) string {
	return fmt.Sprintf("%.4x", sha256.Sum256([]byte(author+" "+plaintext.OneLine(body))))
}
