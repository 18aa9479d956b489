package guidance

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	gtext "github.com/yuin/goldmark/text"

	"threadsmith/internal/textfile"
	"threadsmith/internal/workspace"
)

const (
	// mostHops is how far imports and links are followed, as in Claude Code.
	mostHops = 5
	// mostImports bounds what one file brings in.
	mostImports = 50
)

// library reads files of the base, each at most once. It reaches nothing outside that commit.
type library struct {
	base  *Base
	texts map[string]string
	// err is the first failure to read. A file that is absent or too large is none.
	err error
}

// add keeps a file's text. One that is no text is left out, so that a stray file does not stop every job.
func (l *library) add(name, content string) {
	text, err := textfile.Decode(strings.NewReader(content), name, maxFileBytes)
	if err != nil {
		l.base.project.Log.Warn("a file of instructions is not used", "error", err)
	}
	l.texts[name] = text
}

func (l *library) read(ctx context.Context, name string) string {
	if _, known := l.texts[name]; known || l.err != nil {
		return l.texts[name]
	}
	content, err := l.base.project.Mirror.File(ctx, l.base.Tip, name)
	switch {
	case errors.Is(err, workspace.ErrLargeFile):
		content = "(This file is too large to be shown.)"
	case !errors.Is(err, fs.ErrNotExist):
		l.err = err
	}
	l.add(name, content)
	return l.texts[name]
}

// follow returns a file, or the one that it links to. Git stores a link as a file that holds only the target's path.
func (l *library) follow(ctx context.Context, name string) (file, text string) {
	text = l.read(ctx, name)
	for range mostHops {
		target := path.Join(path.Dir(name), text)
		if !l.base.has(target) {
			break
		}
		name = target
		text = l.read(ctx, name)
	}
	return name, text
}

// withImports returns a document, and all that it brings in with @path. One that only imports is itself left out.
func (l *library) withImports(ctx context.Context, first document) []document {
	documents := []document{first}
	hops := []int{0}
	for i := 0; i < len(documents) && hops[i] < mostHops; i++ {
		rest := documents[i].text
		for _, written := range importsIn(documents[i].text) {
			name, found := l.locate(documents[i].file, written)
			if !found {
				continue
			}
			rest = strings.ReplaceAll(rest, "@"+written, "")
			file, text := l.follow(ctx, name)
			if len(documents) <= mostImports && !slices.ContainsFunc(documents, func(d document) bool { return d.file == file }) {
				documents = append(documents, document{file, strings.TrimSpace(text)})
				hops = append(hops, hops[i]+1)
			}
		}
		if strings.TrimSpace(rest) == "" {
			documents[i].text = ""
		}
	}
	return documents
}

// locate looks beside the importing file and then at the root, also without the punctuation of the sentence.
func (l *library) locate(importer, written string) (name string, found bool) {
	for _, candidate := range []string{written, strings.TrimRight(written, ".,;:!?)*_")} {
		for _, folder := range []string{path.Dir(importer), "."} {
			if name := path.Join(folder, strings.TrimPrefix(candidate, "/")); l.base.has(name) {
				return name, true
			}
		}
	}
	return "", false
}

var importWord = regexp.MustCompile(`(?:^|[\s(*])@(\S+)`)

// importsIn lists the words that start with @, except in code.
func importsIn(text string) (written []string) {
	if !strings.Contains(text, "@") {
		return nil
	}
	prose := []byte(text)
	blank := func(segment gtext.Segment) {
		copy(prose[segment.Start:], bytes.Repeat([]byte(" "), segment.Stop-segment.Start))
	}
	root := goldmark.DefaultParser().Parse(gtext.NewReader([]byte(text)))
	_ = ast.Walk(root, func(node ast.Node, _ bool) (ast.WalkStatus, error) { // The visitor never fails.
		if words, isText := node.(*ast.Text); isText && node.Parent().Kind() == ast.KindCodeSpan {
			blank(words.Segment)
		}
		if node.Type() == ast.TypeBlock && node.IsRaw() {
			for i := range node.Lines().Len() {
				blank(node.Lines().At(i))
			}
		}
		return ast.WalkContinue, nil
	})
	for _, match := range importWord.FindAllSubmatch(prose, -1) {
		written = append(written, string(match[1]))
	}
	return written
}
