package recipe

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"threadsmith/internal/textfile"
)

// tree is the files of a clone.
type tree struct{ files fs.FS }

// has reports whether a folder holds any of some names or patterns.
func (t tree) has(dir string, globs ...string) bool {
	folder, err := fs.Sub(t.files, path.Clean(dir))
	return err == nil && slices.ContainsFunc(globs, func(glob string) bool { return len(tree{folder}.glob(glob)) > 0 })
}

func (t tree) glob(pattern string) []string {
	// A pattern that is not well formed finds nothing.
	found, _ := fs.Glob(t.files, pattern)
	return found
}

// text is empty for a file that cannot be read, which then suggests nothing.
func (t tree) text(parts ...string) string {
	name := path.Join(parts...)
	file, err := t.files.Open(name)
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	text, _ := textfile.Decode(file, name, 1<<20)
	return text
}

// decodeYAML fills in what it can. A value of an unexpected shape is passed over, and leaves its field empty.
func decodeYAML[T any](text string) (value T) {
	_ = yaml.Unmarshal([]byte(text), &value)
	return value
}

// decodeNode does the same for a part of a file.
func decodeNode[T any](node yaml.Node) (value T) {
	_ = node.Decode(&value)
	return value
}

// words is a list in YAML that may be written as its only item.
type words []string

// UnmarshalYAML implements yaml.Unmarshaler.
func (w *words) UnmarshalYAML(node *yaml.Node) error {
	switch node.Kind {
	case yaml.ScalarNode:
		*w = words{node.Value}
	case yaml.SequenceNode:
		for _, item := range node.Content {
			*w = append(*w, decodeNode[string](*item))
		}
	}
	return nil
}

// notProjects are the folders that hold other people's code, samples or a build's output.
var notProjects = []string{
	"node_modules", "vendor", "third_party", "testdata", "fixtures", "test", "tests", "example", "examples", "samples", "doc", "docs",
	"build", "dist", "target", "venv",
}

// folders lists the top and the folders down to two levels below it, with each after its parent.
func (t tree) folders() []string {
	found := []string{"."}
	for i := 0; i < len(found); i++ {
		if strings.Contains(found[i], "/") {
			continue
		}
		// A folder that cannot be read holds no projects.
		entries, _ := fs.ReadDir(t.files, found[i])
		for _, entry := range entries {
			if entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") && !slices.Contains(notProjects, entry.Name()) {
				found = append(found, path.Join(found[i], entry.Name()))
			}
		}
	}
	return found
}

var sourceExtensions = strings.Fields(".go .rs .py .js .mjs .jsx .ts .tsx .java .kt .scala .rb .php .cs .c .cc .cpp .swift .ex")

// sources lists some of the code, for telling which workflows a usual change would start.
func (t tree) sources() (found []string) {
	const enough = 5000
	_ = fs.WalkDir(t.files, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
			return nil
		case len(found) == enough:
			return fs.SkipAll
		case entry.IsDir() && (strings.HasPrefix(entry.Name(), ".") || slices.Contains(notProjects, entry.Name())):
			return fs.SkipDir
		case slices.Contains(sourceExtensions, path.Ext(name)):
			found = append(found, name)
		}
		return nil
	})
	return found
}

// within reports whether a folder is another, or lies below it.
func within(dir, parent string) bool {
	return parent == "." || dir == parent || strings.HasPrefix(dir, parent+"/")
}
