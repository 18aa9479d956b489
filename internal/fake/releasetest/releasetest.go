// Package releasetest makes the files of a release, named as GoReleaser names them, and serves them.
package releasetest

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"path"
	"runtime"
	"testing"
	"testing/fstest"
)

// Release holds each file by its name.
type Release map[string][]byte

// Files makes a release for this machine, whose program is the given text.
func Files(t testing.TB, version, program string) Release {
	t.Helper()
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	packed := tar.NewWriter(zipped)
	err := packed.AddFS(fstest.MapFS{"threadsmith": {Data: []byte(program), Mode: 0o755}})
	if err := errors.Join(err, packed.Close(), zipped.Close()); err != nil {
		t.Fatal(err)
	}
	name := fmt.Sprintf("threadsmith_%s_%s_%s.tar.gz", version, runtime.GOOS, runtime.GOARCH)
	checksums := fmt.Appendf(nil, "%x  %s\n", sha256.Sum256(archive.Bytes()), name)
	return Release{name: archive.Bytes(), "threadsmith_" + version + "_checksums.txt": checksums}
}

// ServeHTTP serves the file that the path ends in.
func (r Release) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	content, found := r[path.Base(req.URL.Path)]
	if !found {
		http.NotFound(w, req)
		return
	}
	_, _ = w.Write(content)
}
