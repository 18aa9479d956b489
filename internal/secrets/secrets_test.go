package secrets_test

import (
	"encoding/base64"
	"encoding/hex"
	"net/url"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"threadsmith/internal/secrets"
	"threadsmith/internal/testseed"
)

func TestMain(m *testing.M) { testseed.Main(m, 100) }

const token = `tok/en+<"v a l">?0123456789`

func TestEncodingsAreFound(t *testing.T) {
	var set secrets.Set
	set.Add(token + "\n")
	for name, text := range map[string]string{
		"plain":            token,
		"query":            url.QueryEscape(token),
		"path":             url.PathEscape(token),
		"hex":              hex.EncodeToString([]byte(token)),
		"JSON":             `tok/en+<\"v a l\">?0123456789`,
		"JSON for HTML":    `tok/en+\u003c\"v a l\"\u003e?0123456789`,
		"base64":           base64.StdEncoding.EncodeToString([]byte(token + "\n")),
		"base64, offset 1": base64.StdEncoding.EncodeToString([]byte("bot:" + token)),
		"base64, offset 2": base64.URLEncoding.EncodeToString([]byte("user:" + token)),
	} {
		text = "before " + text + " after"
		got := set.Redact(text)
		keepsTheRest := strings.HasPrefix(got, "before ") && strings.HasSuffix(got, " after")
		if !set.Leaks(text) || set.Leaks(got) || !keepsTheRest || len(got) > 35 {
			t.Errorf("%s: Redact(%q) = %q", name, text, got)
		}
	}
}

func TestRedact(t *testing.T) {
	var set secrets.Set
	set.Add("", "short", "first-secret", "secret-second")
	for text, want := range map[string]string{
		"":                          "",
		"a short text":              "a short text",
		"first-secret-second":       "[redacted]",
		"first-secret first-secret": "[redacted] [redacted]",
	} {
		if got := set.Redact(text); got != want {
			t.Errorf("Redact(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestAddVariable(t *testing.T) {
	folder := t.TempDir()
	for _, test := range []struct{ name, value, want string }{
		{"NPM_TOKEN", "some-value", "[redacted]"},
		{"AWS_SECRET_ACCESS_KEY", "/starts/like/a/path", "[redacted]"},
		{"ANYTHING", "ghp_a1B2c3D4e5F6g7H8i9J0k1", "[redacted]"},
		{"HTTPS_PROXY", "http://me:pass%20word@proxy:8080", "http://me:[redacted]@proxy:8080"},
		{"NODE_ENV", "production", "production"},
		{"KEYBOARD", "dvorak-left", "dvorak-left"},
		{"ANTHROPIC_MODEL", "claude-sonnet-4-5-20250929", "claude-sonnet-4-5-20250929"},
		{"CREDENTIALS_DIR", folder, folder},
	} {
		var set secrets.Set
		set.AddVariable(test.name, test.value)
		if got := set.Redact(test.value); got != test.want {
			t.Errorf("%s: got %q, want %q", test.name, got, test.want)
		}
	}
}

func TestWriterAgreesWithRedactHoweverTheStreamIsSplit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var set secrets.Set
		set.Add("abababab", "ababcdefgh", "efghijklm")
		pieces := rapid.SampledFrom([]string{"ab", "abab", "ababab", "cdefgh", "ijklm", "\n"})
		text := strings.Join(rapid.SliceOf(pieces).Draw(t, "text"), "")
		var got strings.Builder
		w := set.Writer(&got)
		for rest := text; rest != ""; {
			n := rapid.IntRange(1, len(rest)).Draw(t, "size")
			if written, err := w.Write([]byte(rest[:n])); written != n || err != nil {
				t.Fatalf("Write = %d, %v", written, err)
			}
			rest = rest[n:]
		}
		if strings.HasSuffix(text, "\n") && got.String() != set.Redact(text) {
			t.Fatalf("a whole line was held back: %q", &got)
		}
		if err := w.Close(); err != nil || got.String() != set.Redact(text) {
			t.Fatalf("got %q, %v; want %q", &got, err, set.Redact(text))
		}
	})
}
