package workspace

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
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
