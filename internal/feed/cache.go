package feed

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/gob"
	"io"
	"os"

	"threadsmith/internal/textfile"
)

// Save writes a cache whole and in one step, so that any number of processes can share the file with no lock.
func Save[T any](path string, cache T) error {
	var data bytes.Buffer
	zipped, err := gzip.NewWriterLevel(&data, gzip.BestSpeed)
	if err != nil {
		return err
	}
	if err := cmp.Or(gob.NewEncoder(zipped).Encode(cache), zipped.Close()); err != nil {
		return err
	}
	return textfile.Write(path, data.Bytes(), 0o600)
}

// Load reads what Save wrote. A file that is missing or damaged gives an error, and the caller then starts afresh.
func Load[T any](path string) (T, error) {
	var cache, nothing T
	file, err := os.Open(path)
	if err != nil {
		return nothing, err
	}
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	if err != nil {
		return nothing, err
	}
	// Reading to the end checks the checksum before anything is decoded.
	data, err := io.ReadAll(unzipped)
	if err != nil {
		return nothing, err
	}
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(&cache); err != nil {
		return nothing, err
	}
	return cache, nil
}
