package config_test

import (
	"strings"
	"testing"

	"threadsmith/config"
)

func TestBranchPatterns(t *testing.T) {
	for _, c := range []struct {
		pattern             config.BranchPattern
		name, prefix, other string
	}{
		{config.DefaultBranchPattern, "threadsmith/12-greet", "threadsmith/", "threadsmith/123-greet"},
		{"feature/{ticket}", "feature/12", "feature/", "feature/12-greet"},
		{"{slug}/issue.{ticket}", "greet/issue.12", "", "greet/issue-12"},
	} {
		if got := c.pattern.Name("12", "greet"); got != c.name || !strings.HasPrefix(got, c.pattern.PrefixFor("12")) {
			t.Errorf("%s gives %q, with the prefix %q", c.pattern, got, c.pattern.PrefixFor("12"))
		}
		if got := c.pattern.Prefix(); got != c.prefix {
			t.Errorf("all names of %s start with %q, not %q", c.pattern, got, c.prefix)
		}
		if !c.pattern.Matches("12", c.name) || !c.pattern.Matches("12", c.name+"-2") || c.pattern.Matches("12", c.other) {
			t.Errorf("%s must match %q and its numbered form, and not %q", c.pattern, c.name, c.other)
		}
	}
}
