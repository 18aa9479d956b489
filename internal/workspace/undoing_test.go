package workspace

import "testing"

func TestWhatCountsAsUndoingAPersonsChange(t *testing.T) {
	for name, c := range map[string]struct {
		theirs, ours string
		undoes       bool
	}{
		"a value is put back":        {"-n = 3\n+n = 5\n", "-n = 5\n+n = 3\n", true},
		"with other changes":         {"-n = 3\n+n = 5\n", "-a\n-n = 5\n+b\n+  n = 3\n", true},
		"one of two values":          {"-n = 3\n-m = 1\n+n = 5\n+m = 2\n", "-n = 5\n+n = 3\n m = 2\n", true},
		"an added line goes":         {"+check()\n", "-check()\n", true},
		"a removed line comes back":  {"-debug()\n", "+debug()\n", true},
		"their value goes":           {"-n = 3\n+n = 5\n", "-a\n-n = 5\n", true},
		"their line is moved":        {"-n = 3\n+n = 5\n", "-n = 5\n a\n+n = 5\n", false},
		"their line is built on":     {"+check()\n", "-check()\n+check(all)\n", false},
		"their value is kept":        {"-n = 3\n+n = 5\n", "-n = 5\n+n = 5 // Enough.\n", false},
		"another place":              {"-n = 3\n+n = 5\n", " n = 5\n-a\n+b\n", false},
		"their lines are indented":   {"+a\n+b\n", "-a\n-b\n+  a\n+  b\n", false},
		"a brace like one they took": {"-}\n", "+if x {\n+}\n", false},
	} {
		const header = "diff --git a/f b/f\n--- a/f\n+++ b/f\n@@ -1 +1 @@\n"
		if got := (Patch{Text: header + c.theirs}).IsUndoneBy(Patch{Text: header + c.ours}); got != c.undoes {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestWhatCountsAsTakingBackPartOfAChange(t *testing.T) {
	patch := func(hunk string) Patch {
		return Patch{Text: "diff --git a/f b/f\n--- a/f\n+++ b/f\n@@ -1 +1 @@\n" + hunk}
	}
	for name, c := range map[string]struct {
		first, later, whole string
		takesBack           bool
	}{
		"one line goes":           {"+a\n+b\n", " a\n-b\n", "+a\n", true},
		"one of two that match":   {"+a\n+a\n", " a\n-a\n", "+a\n", true},
		"a removed line is back":  {"-a\n x\n+b\n", "+a\n", "+b\n", true},
		"the old name is back":    {"-old(a)\n+new(a, b)\n", "-new(a, b)\n+old(a, b)\n", "-old(a)\n+old(a, b)\n", true},
		"the new name stays":      {"-old(a)\n+new(a, b)\n", "-new(a, b)\n+new(a, c)\n", "-old(a)\n+new(a, c)\n", false},
		"a line is rewritten":     {"+a\n+b\n", " a\n-b\n+c\n", "+a\n+c\n", false},
		"a line is added":         {"+a\n+b\n", " b\n+c\n", "+a\n+b\n+c\n", false},
		"another's brace goes":    {"+f() {\n+}\n", "-g() {\n-}\n", "-g() {\n-}\n x\n+f() {\n+}\n", false},
		"the base drops the like": {"+return\n", "-return\n", "+return\n", false},
	} {
		if got := patch(c.first).IsTakenBack(patch(c.later), patch(c.whole)); got != c.takesBack {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
