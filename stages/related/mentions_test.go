package related

import (
	"strings"
	"testing"
)

func TestReferencesIn(t *testing.T) {
	for text, want := range map[string]string{
		"As specified in #1, #2 and (#30).":              "#1 #2 #30",
		"#4 needs !5, acme/api#6 and SHOP-7":             "#4 !5 acme/api#6 SHOP-7",
		"[it](https://example.com/a/b/pull/8#c-9).":      "https://example.com/a/b/pull/8#c-9",
		"See https://example.com/a/b/issues/9.":          "https://example.com/a/b/issues/9",
		"Not `#1`, &#39;, #12ab3f, C#9 or\n```\n#2\n```": "",
	} {
		if got := strings.Join(referencesIn(text), " "); got != want {
			t.Errorf("%q has %q, want %q", text, got, want)
		}
	}
}

func TestSafeName(t *testing.T) {
	for name, want := range map[string]string{
		"shot 1,2.PNG": "shot_1_2.PNG", "../../up": ".._.._up", "": "", strings.Repeat("a", 300) + ".log": strings.Repeat("a", 76) + ".log",
	} {
		if got := safeName(name); got != want {
			t.Errorf("safeName(%q) = %q, want %q", name, got, want)
		}
	}
}
