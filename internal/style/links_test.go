package style

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
)

var (
	// notInAnchor matches what GitHub and Gitea drop from a heading to make its anchor.
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
	htmlAddress = regexp.MustCompile(`\b(?:src|href)="([^"]*)"`)
)

// page holds where a Markdown file leads, and the places in it that others can lead to.
type page struct{ links, anchors []string }

func parsePage(source []byte) page {
	var p page
	addHTML := func(html []byte) {
		for _, match := range htmlAddress.FindAllSubmatch(html, -1) {
			p.links = append(p.links, string(match[1]))
		}
	}
	repeats := map[string]int{}
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	// The visitor returns no error, so neither does the walk.
	_ = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.Link:
			p.links = append(p.links, string(node.Destination))
		case *ast.Image:
			p.links = append(p.links, string(node.Destination))
		case *ast.RawHTML:
			addHTML(node.Segments.Value(source))
		case *ast.HTMLBlock:
			addHTML(node.Lines().Value(source))
		case *ast.Heading:
			words := notInAnchor.ReplaceAllString(strings.ToLower(string(node.Lines().Value(source))), "")
			anchor := strings.ReplaceAll(words, " ", "-")
			if earlier := repeats[words]; earlier > 0 {
				anchor += fmt.Sprint("-", earlier)
			}
			repeats[words]++
			p.anchors = append(p.anchors, anchor)
		}
		return ast.WalkContinue, nil
	})
	return p
}

// readPages parses the Markdown files, apart from test data and the templates of prompts.
func readPages(files fs.FS) (map[string]page, error) {
	pages := map[string]page{}
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains([]string{".git", "dist", "testdata", "templates"}, entry.Name()):
			return fs.SkipDir
		case path.Ext(name) != ".md":
			return nil
		}
		source, err := fs.ReadFile(files, name)
		pages[name] = parsePage(source)
		return err
	})
	return pages, err
}

// follow says why a link in the file from leads nowhere. A link to another site is taken on trust.
func follow(files fs.FS, pages map[string]page, from, link string) error {
	address, err := url.Parse(link)
	if err != nil || address.IsAbs() {
		return err
	}
	target := from
	if address.Path != "" {
		target = path.Join(path.Dir(from), address.Path)
	}
	if _, err := fs.Stat(files, target); err != nil {
		return errors.New("no such file")
	}
	if address.Fragment != "" && !slices.Contains(pages[target].anchors, address.Fragment) {
		return errors.New("no such heading")
	}
	return nil
}

func brokenLinks(t *testing.T, files fs.FS) []string {
	t.Helper()
	pages, err := readPages(files)
	if err != nil || len(pages) == 0 {
		t.Fatalf("read %d pages: %v", len(pages), err)
	}
	var broken []string
	for name, p := range pages {
		for _, link := range p.links {
			if err := follow(files, pages, name, link); err != nil {
				broken = append(broken, fmt.Sprintf("%s: %s: %v", name, link, err))
			}
		}
	}
	slices.Sort(broken)
	return broken
}

func TestEveryLinkInTheManualResolves(t *testing.T) {
	for _, link := range brokenLinks(t, os.DirFS("../..")) {
		t.Error(link)
	}
}

func TestBrokenLinksAreFound(t *testing.T) {
	const readme = "# Top\n\n[a](#top) [b](docs) [c](docs/a.md#what-init-does) [d](docs/a.md#set-up-1) [e](https://example.com/#x)\n\n" +
		"`[code](none.md)` [f](#bottom) ![g](none.png)\n\n| A |\n|---|\n| [h](docs/a.md#comment) <img src=\"gone.png\"> |\n"
	const other = "## What `init` does?\n## Set-up\n## Set-up\n```sh\n# comment\n```\n[i](../README.md#top) [j](README.md)\n"
	got := brokenLinks(t, fstest.MapFS{"README.md": {Data: []byte(readme)}, "docs/a.md": {Data: []byte(other)}})
	want := []string{
		"README.md: #bottom: no such heading",
		"README.md: docs/a.md#comment: no such heading",
		"README.md: gone.png: no such file",
		"README.md: none.png: no such file",
		"docs/a.md: README.md: no such file",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
