package decide

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"threadsmith/config"
	"threadsmith/markers"
	"threadsmith/stages/ticket"
)

// mergeOf is a ticket that was merged some seconds after noon.
func mergeOf(id, seconds int, files ...string) *ticket.Facts {
	return &ticket.Facts{ID: fmt.Sprint(id), Files: files, State: markers.State{
		Phase: markers.PhaseDone, Pull: markers.Pull{ID: "9"}, HearsSince: noon,
		Finished: noon.Add(time.Duration(seconds) * time.Second), Turn: fmt.Sprint(100 + seconds),
	}}
}

// waitingSinceNoon has a plan for some files.
func waitingSinceNoon(phase markers.Phase, files ...string) *situation {
	s := in(phase)
	s.facts.Files = files
	s.facts.State.Plan.Origin = markers.Origin{Comment: "50", At: noon}
	return s
}

func (s *situation) statusAfter(merged ...*ticket.Facts) (markers.Report, bool) {
	return Status(&s.facts, Policy{Config: &s.config, Siblings: []config.Project{s.config}}, NewMerges(merged), Hold{})
}

func TestWhichMergesAStatusTellsOf(t *testing.T) {
	type change func(s *situation, merged *ticket.Facts)
	for name, c := range map[string]struct {
		change change
		want   string
	}{
		"the same file":   {func(*situation, *ticket.Facts) {}, "#2 changed `cart/a.go`"},
		"our glob":        {func(s *situation, _ *ticket.Facts) { s.facts.Files = []string{"**/*.md"} }, "#2 changed `README.md`"},
		"our folder":      {func(s *situation, _ *ticket.Facts) { s.facts.Files = []string{"cart/"} }, "#2 changed `cart/a.go`"},
		"their glob":      {func(_ *situation, m *ticket.Facts) { m.Files = []string{"**/*.go"} }, "#2 changed `cart/a.go`, `cart/b.go`"},
		"other files":     {func(_ *situation, m *ticket.Facts) { m.Files = []string{"cart/c.go", "configure"} }, ""},
		"really changed":  {func(_ *situation, m *ticket.Facts) { m.State.Pull.Changed = []string{"cart/b.go"} }, "#2 changed `cart/b.go`"},
		"another base":    {func(_ *situation, m *ticket.Facts) { m.State.HeldBase = "release" }, ""},
		"before the plan": {func(_ *situation, m *ticket.Facts) { m.State.Finished = noon.Add(-time.Minute) }, ""},
		"while planning": {func(s *situation, m *ticket.Facts) {
			m.State.Finished = noon.Add(-time.Minute)
			s.facts.State.Plan.Took = 2 * time.Minute
		}, "#2 changed `cart/a.go`"},
		"later that second":   {func(_ *situation, m *ticket.Facts) { m.State.Finished = noon }, "#2 changed `cart/a.go`"},
		"earlier that second": {func(_ *situation, m *ticket.Facts) { m.State.Finished, m.State.Turn = noon, "49" }, ""},
		"a restricted plan":   {func(_ *situation, m *ticket.Facts) { m.FilesAreRestricted = true }, ""},
		"cancelled":           {func(s *situation, _ *ticket.Facts) { s.facts.State.Cancelled = true }, ""},
		"an open pull request": {func(s *situation, _ *ticket.Facts) {
			*s = *waitingSinceNoon(markers.PhaseForged, "cart/a.go")
			s.facts.State.Pull.Changed = []string{"README.md"}
		}, "#2 changed `README.md`"},
		"forged since": {func(s *situation, _ *ticket.Facts) {
			*s = *waitingSinceNoon(markers.PhaseForged, "cart/a.go")
			s.facts.State.Pull.Forged.At = noon.Add(time.Hour)
		}, ""},
	} {
		s, merged := waitingSinceNoon(markers.PhasePlanned, "cart/a.go", "cart/b.go"), mergeOf(2, 10, "cart/a.go", "README.md")
		c.change(s, merged)
		report, stale := s.statusAfter(merged)
		if _, got, _ := strings.Cut(string(report.Body), "- "); got != c.want || stale != (c.want != "") {
			t.Errorf("%s: got %q, stale %t", name, report.Body, stale)
		}
	}
}

func TestAFileThatEveryoneTouchesCostsATicketFewEdits(t *testing.T) {
	s := waitingSinceNoon(markers.PhasePlanned, "CHANGELOG.md")
	var merged []*ticket.Facts
	edits := 0
	for id := 2; id < 100; id++ {
		merged = append(merged, mergeOf(id, id, "CHANGELOG.md"))
		if report, stale := s.statusAfter(merged...); stale {
			s.facts.State.Status = markers.StatusComment{Comment: "60", Shows: report.Record.Shows}
			edits++
		}
	}
	if newest := NewMerges(merged).Last(&s.facts, 2); edits != mergesShown+1 || newest[0].Ticket != "98" || newest[1].Ticket != "99" {
		t.Errorf("%d edits, and the newest are %v", edits, newest)
	}
}

func TestMergesAreFoundAsByComparingThemAll(t *testing.T) {
	paths := rapid.SliceOfN(rapid.SampledFrom([]string{
		"a.go", "a/b.go", "a/b/c.go", "a/b/c.md", "a", "a/b", "a/**", "**/*.go", "a/b/*.md", "d/[id].tsx", "d/e.tsx", ".",
	}), 1, 3)
	rapid.Check(t, func(t *rapid.T) {
		s := waitingSinceNoon(markers.PhasePlanned, paths.Draw(t, "ours")...)
		var merged []*ticket.Facts
		var want []Overlap
		for i, files := range rapid.SliceOfN(paths, 0, 8).Draw(t, "theirs") {
			merged = append(merged, mergeOf(i+2, i+1, files...))
			if overlap := describeOverlaps(&s.facts, merged[i:])[0]; len(overlap.Files) > 0 {
				want = append(want, overlap)
			}
		}
		merges := NewMerges(merged)
		first, last := merges.First(&s.facts, 3), merges.Last(&s.facts, 3)
		if fmt.Sprint(first, last) != fmt.Sprint(want[:min(len(want), 3)], want[max(len(want)-3, 0):]) {
			t.Fatalf("got %v and %v of %v", first, last, want)
		}
	})
}

// BenchmarkStatusAmongMerges decides as many waiting tickets as there are merges, all of which share one file.
func BenchmarkStatusAmongMerges(b *testing.B) {
	for _, count := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			var merged []*ticket.Facts
			for id := range count {
				merged = append(merged, mergeOf(id+2, id+1, "CHANGELOG.md", fmt.Sprintf("cart/%d.go", id)))
			}
			s := waitingSinceNoon(markers.PhasePlanned, "CHANGELOG.md", "cart/new.go", "docs/cart.md")
			for b.Loop() {
				s.outlook.Merges = NewMerges(merged)
				for range count {
					s.next()
				}
			}
		})
	}
}
