package gitlabtest_test

import (
	"encoding/json"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"threadsmith/internal/fake/gitlabtest"
	"threadsmith/internal/testneed"
	"threadsmith/tracker"
	"threadsmith/tracker/trackertest"
)

// glab decodes each page that GitLab's own client prints.
func glab[Page any](t *testing.T, p *gitlabtest.Project, args ...string) (pages []Page) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), testneed.Program(t, "glab"), append([]string{"api", "--paginate"}, args...)...)
	cmd.Dir = t.TempDir()
	host := strings.TrimPrefix(p.URL, "http://")
	cmd.Env = append(
		p.Env(trackertest.Writer),
		"HOME="+cmd.Dir,
		"PATH="+cmd.Dir,
		"GITLAB_HOST="+p.URL,
		"GITLAB_API_HOST="+host,
		"API_PROTOCOL=http",
		"GLAB_CHECK_UPDATE=false",
		"GLAB_SEND_TELEMETRY=false",
		"NO_COLOR=1",
	)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %s\nafter %q", err, stderr.String(), p.Requests.Take())
	}
	for decoder := json.NewDecoder(strings.NewReader(string(out))); decoder.More(); {
		var page Page
		if err := decoder.Decode(&page); err != nil {
			t.Fatal(err)
		}
		pages = append(pages, page)
	}
	return pages
}

func TestGlabPagesThroughTheFake(t *testing.T) {
	const issues, project = 10_001, "projects/acme%2Ftools%2Fshop"
	p := gitlabtest.Seeded(t, slices.Repeat([]gitlabtest.Seed{{Draft: tracker.Draft{Title: "Cart"}}}, issues))
	distinct := map[int]bool{}
	for _, issue := range slices.Concat(glab[[]struct{ IID int }](t, p, project+"/issues")...) {
		distinct[issue.IID] = true
	}
	if len(distinct) != issues {
		t.Errorf("with no totals, it read %d of %d issues", len(distinct), issues)
	}

	for range 70 {
		p.Comment(trackertest.Writer, "1", "Hello")
		p.MentionPrivately("1")
	}
	if pages := glab[[]struct{}](t, p, project+"/issues/1/notes"); len(pages) != 2 || len(pages[0]) != 50 || len(pages[1]) != 20 {
		t.Errorf("with short pages, it read %v", pages)
	}

	type reply struct {
		Data struct {
			Project struct {
				Issue struct{ Notes struct{ Nodes []struct{} } }
			}
		}
	}
	pages := glab[reply](t, p, "graphql", "-f", `query=query($endCursor: String) { project(fullPath: "acme/tools/shop") {
		issue(iid: "1") { notes(after: $endCursor) { nodes { id } pageInfo { hasNextPage endCursor } } } } }`)
	if len(pages) != 2 || len(pages[1].Data.Project.Issue.Notes.Nodes) != 20 {
		t.Errorf("through GraphQL, it read %v", pages)
	}
}
