package expect

import (
	"os"
	"regexp"
	"testing"
)

// Page fails unless a page of the manual holds each text between <!-- NAME --> and <!-- end -->. With update, it writes them there.
func Page(t testing.TB, path string, texts map[string]string, update bool) {
	t.Helper()
	page := string(Value(os.ReadFile(path))(t))
	for name, text := range texts {
		slot := regexp.MustCompile(`(?s)<!-- ` + regexp.QuoteMeta(name) + ` -->\n.*?<!-- end -->`)
		want := "<!-- " + name + " -->\n" + text + "<!-- end -->"
		switch written := slot.FindString(page); {
		case written == "":
			t.Errorf("%s has no place for %q", path, name)
		case written != want && !update:
			t.Errorf("%s is stale; run this test with -update. It should have:\n%s", path, want)
		}
		page = slot.ReplaceAllLiteralString(page, want)
	}
	if update {
		OK(t, os.WriteFile(path, []byte(page), 0o644))
	}
}
