package workspace

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"threadsmith/internal/textfile"
)

// ensureFile gives a file its content in one step, unless it already has it.
// It runs before most git commands, so the comparison keeps the slow, synced write rare.
func ensureFile(path, content string) error {
	present, err := os.ReadFile(path)
	if err == nil && string(present) == content {
		return nil
	}
	return textfile.Write(path, []byte(content), 0o600)
}

func copyFile(from, to string) error {
	content, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return os.WriteFile(to, content, 0o600)
}

// removeAll also removes folders without write permission, which Go's module cache has.
func removeAll(path string) error {
	if os.RemoveAll(path) == nil {
		return nil
	}
	openFolders(path)
	return os.RemoveAll(path)
}

// openFolders lets the owner into every folder under a path. The removal that follows reports any that it could not open.
func openFolders(path string) {
	_ = filepath.WalkDir(path, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
}

// readDir returns the entries of a folder that need not exist.
func readDir(dir string) ([]fs.DirEntry, error) {
	entries, err := os.ReadDir(dir)
	return entries, unlessMissing(err)
}

func unlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func randomName() string { return strings.ToLower(rand.Text()[:16]) }

// digest names any text in a way that suits every file system.
func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:12])
}

// records splits the output of a git command that was given -z.
func records(output string) []string {
	return strings.FieldsFunc(output, func(r rune) bool { return r == 0 })
}
