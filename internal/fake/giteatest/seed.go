package giteatest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"threadsmith/tracker"
	"threadsmith/tracker/trackertest"
)

// Seed is a ticket or pull request, opened by Writer, that a project starts with.
type Seed struct {
	tracker.Draft
	Closed bool
	// Branch makes it a pull request from a new branch of that name, which adds the file SeedFile.
	Branch string
	// At is when all of it was written. Zero means an hour ago.
	At     time.Time
	Thread []Said
}

// SeedFile has one line.
const SeedFile = "seed.txt"

// Said is a comment of a Seed. An author with no account makes the project one that was migrated from another server.
type Said struct {
	Who  trackertest.Person
	Body string
}

// The files of a repository dump. Gitea reads them as YAML, of which JSON is a part.
type (
	dumpedText struct {
		PosterID   int64     `json:"poster_id"`
		PosterName string    `json:"poster_name"`
		Content    string    `json:"content"`
		Created    time.Time `json:"created"`
		Updated    time.Time `json:"updated"`
	}
	dumpedIssue struct {
		dumpedText
		Number int           `json:"number"`
		Title  string        `json:"title"`
		State  string        `json:"state"`
		Labels []dumpedLabel `json:"labels"`
	}
	dumpedPull struct {
		dumpedIssue
		Head dumpedBranch `json:"head"`
		Base dumpedBranch `json:"base"`
		// Patch must name a file of the dump, although nothing reads its copy.
		Patch string `json:"patch_url"`
	}
	dumpedBranch struct {
		Name   string `json:"ref"`
		Commit string `json:"sha"`
	}
	dumpedComment struct {
		dumpedText
		Issue int `json:"issue_index"`
	}
	dumpedLabel struct {
		Name  string `json:"name"`
		Color string `json:"color"`
	}
	dumpedRepo struct {
		// An origin on the same server keeps the authors' accounts.
		Origin string `json:"original_url"`
		Branch string `json:"default_branch"`
	}
)

// Seeded is New with tickets and pull requests, numbered from 1. It restores them from a dump,
// which is many times faster than the API and can date them in the past.
func Seeded(t testing.TB, seeds []Seed) *Project {
	t.Helper()
	p := newProject(t)
	dir := t.TempDir()
	repo := trackertest.NewRepository(t)
	base := dumpedBranch{trackertest.DefaultBranch, repo.Tip(trackertest.DefaultBranch)}
	p.must(os.Mkdir(filepath.Join(dir, "comments"), 0o755))
	var (
		issues []dumpedIssue
		pulls  []dumpedPull
	)
	labels := map[string]dumpedLabel{}
	origin := p.Page()
	for i, seed := range seeds {
		at := cmp.Or(seed.At, time.Now().Add(-time.Hour))
		text := func(who trackertest.Person, body string) dumpedText {
			if _, known := p.server.accounts[who]; !known {
				origin = "https://elsewhere.example/shop"
			}
			return dumpedText{p.server.accounts[who].id, string(who), body, at, at}
		}
		issue := dumpedIssue{dumpedText: text(trackertest.Writer, seed.Description), Number: i + 1, Title: seed.Title, State: "open"}
		if seed.Closed {
			issue.State = "closed"
		}
		for _, name := range seed.Labels {
			labels[name] = dumpedLabel{name, tracker.StyleOf(name).Color}
			issue.Labels = append(issue.Labels, labels[name])
		}
		switch {
		case seed.Branch == "":
			issues = append(issues, issue)
		case len(pulls) == 0:
			head := trackertest.Push(t, repo.Dir, base.Name, seed.Branch, trackertest.Files{SeedFile: "seed\n"})
			pulls = append(pulls, dumpedPull{issue, dumpedBranch{seed.Branch, head}, base, "repo.yml"})
		default:
			repo.Git("branch", seed.Branch, pulls[0].Head.Commit)
			pulls = append(pulls, dumpedPull{issue, dumpedBranch{seed.Branch, pulls[0].Head.Commit}, base, "repo.yml"})
		}
		var comments []dumpedComment
		for _, said := range seed.Thread {
			comments = append(comments, dumpedComment{text(said.Who, said.Body), issue.Number})
		}
		p.must(dump(filepath.Join(dir, "comments", fmt.Sprintf("%d.yml", issue.Number)), comments))
	}
	p.must(dump(filepath.Join(dir, "repo.yml"), dumpedRepo{origin, trackertest.DefaultBranch}))
	p.must(dump(filepath.Join(dir, "label.yml"), slices.Collect(maps.Values(labels))))
	p.must(dump(filepath.Join(dir, "issue.yml"), issues))
	p.must(dump(filepath.Join(dir, "pull_request.yml"), pulls))
	p.must(os.CopyFS(filepath.Join(dir, "git"), os.DirFS(repo.Dir)))
	const units = "labels,issues,comments,pull_requests"
	p.must(p.server.run("restore-repo", "--repo_dir", dir, "--owner_name", Organisation, "--repo_name", p.Repo, "--units", units))
	p.addCollaborators()
	return p
}

func dump[T any](path string, value T) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o600)
}
