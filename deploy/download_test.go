package deploy

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"threadsmith/internal/fake/releasetest"
	"threadsmith/internal/testneed"
)

func TestOnlyASoundReleaseIsUsed(t *testing.T) {
	testneed.Program(t, "curl")
	release := releasetest.Files(t, "1.2.3", "PROGRAM")
	spoilt := releasetest.Files(t, "1.2.3", "ANOTHER")
	spoilt["threadsmith_1.2.3_checksums.txt"] = release["threadsmith_1.2.3_checksums.txt"]
	mux := http.NewServeMux()
	for folder, files := range map[string]releasetest.Release{
		"/hub/releases/download/v1.2.3/": release, "/lab/-/releases/v1.2.3/downloads/": release,
		"/spoilt/releases/download/v1.2.3/": spoilt,
	} {
		mux.Handle(folder, files)
	}
	server := httptest.NewServer(mux)
	defer server.Close()
	for source, want := range map[string]string{
		"hub@v1.2.3": "PROGRAM", "lab.git@v1.2.3": "PROGRAM", "spoilt@v1.2.3": "", "hub@v2.0.0": "", "hub@main": "",
	} {
		folder := filepath.Join(t.TempDir(), "a folder")
		download := exec.Command("bash", "download.sh", server.URL+"/"+source, folder)
		download.Env = []string{"PATH=" + os.Getenv("PATH")}
		said, err := download.CombinedOutput()
		got, _ := os.ReadFile(filepath.Join(folder, "threadsmith"))
		if string(got) != want || (err == nil) != (want != "") ||
			strings.Contains(string(said), "checksum") != (source == "spoilt@v1.2.3") {
			t.Errorf("%s gives %q, %v: %s", source, got, err, said)
		}
	}
}
