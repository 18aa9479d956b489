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

func TestWhatCountsAsCuttingAChange(t *testing.T) {
	const header = "diff --git a/f b/f\n--- a/f\n+++ b/f\n@@ -1 +1 @@\n"
	earlier := Patch{Text: header + "+a\n+b\n"}
	for later, want := range map[string]bool{" a\n-b\n": true, " a\n-b\n+c\n": false, " b\n-c\n": false, " b\n+c\n": false} {
		if got := earlier.IsCutBy(Patch{Text: header + later}); got != want {
			t.Errorf("%q: got %t", later, got)
		}
	}
}
