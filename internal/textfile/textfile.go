// Package textfile reads and writes files that people edit. Reading evens out how editors
// save text, and writing never leaves a file half written.
package textfile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"threadsmith/internal/plaintext"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Read returns a file's text without its byte order mark and with LF line ends.
// It refuses more than limit bytes.
func Read(path string, limit int) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return Decode(file, path, limit)
}

// Decode is Read for a stream, which errors call name.
func Decode(r io.Reader, name string, limit int) (string, error) {
	// A byte order mark may say that the text is UTF-16.
	decoded := transform.NewReader(r, unicode.BOMOverride(transform.Nop))
	text, err := io.ReadAll(io.LimitReader(decoded, int64(limit)+1))
	if err != nil {
		return "", err
	}
	if len(text) > limit {
		return "", fmt.Errorf("%s is larger than the limit of %d MiB", name, limit>>20)
	}
	return plaintext.Unix(string(text)), nil
}

// Write replaces a file in one step, and makes its folder if need be.
// It waits until the data is on the disk, so it is too slow to call in a loop.
func Write(path string, data []byte, mode os.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".write-*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(data)
	if err := errors.Join(err, file.Chmod(mode), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
