package config

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// shape is what a value is, in the words of an error.
type shape string

const (
	empty   shape = "empty"
	scalar  shape = "a single value"
	list    shape = "a list"
	mapping shape = "a mapping"
)

// node is a YAML value with its anchors and merge keys resolved. A scalar stays
// the text that was typed, since only its key says whether "on" or "007" is text.
type node struct {
	shape  shape
	line   int
	text   string
	items  []*node
	fields map[string]*node
}

func (n *node) get(key string) *node {
	if n == nil {
		return nil
	}
	return n.fields[key]
}

// keys lists a mapping's keys in the order of their lines.
func (n *node) keys() []string {
	keys := slices.Sorted(maps.Keys(n.fields))
	slices.SortStableFunc(keys, func(a, b string) int { return n.fields[a].line - n.fields[b].line })
	return keys
}

// over lays a project's value over the shared one, key by key. A tracker, host or agent
// of another kind inherits nothing, so that one service's secret does not reach another.
func (n *node) over(shared *node) *node {
	if n.shape == empty && shared != nil {
		return shared
	}
	if n.shape != mapping || shared == nil || shared.shape != mapping {
		return n
	}
	merged := &node{shape: mapping, line: n.line, fields: maps.Clone(shared.fields)}
	for key, own := range n.fields {
		kind := own.get("kind")
		sharedKind := shared.get(key).get("kind")
		if key != "sandbox" && kind != nil && sharedKind != nil && kind.text != sharedKind.text {
			merged.fields[key] = own
		} else {
			merged.fields[key] = own.over(shared.get(key))
		}
	}
	return merged
}

// parse returns the one document of a file. After an error, it returns what it has.
func parse(text string, errs *firstError) *node {
	root := &node{shape: empty, line: 1}
	r := resolver{errors: errs, resolved: map[*yaml.Node]*node{}}
	for line := range strings.Lines(text) {
		r.lines = append(r.lines, []rune(line))
	}
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return root
		}
		if err != nil {
			line, message := locateSyntax(text, err)
			const fix = `check that lines are indented evenly and with spaces, that brackets and quotes are closed, ` +
				`and that text is in quotes if it starts with @ or * or holds ": "`
			errs.add(line, "this is not YAML ("+message+")", fix)
			return root
		}
		body := r.resolve(document.Content[0])
		if root.shape == empty {
			root = body
		} else if body.shape != empty {
			errs.add(body.line, "a second YAML document starts here", "remove the --- above it")
		}
	}
}

var syntaxError = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)

// locateSyntax finds the line of a parser's error. The parser's own figure is missing for
// some errors, and for others is where the enclosing block starts, so it is only a lower bound.
func locateSyntax(text string, err error) (line int, message string) {
	parts := syntaxError.FindStringSubmatch(err.Error())
	from, _ := strconv.Atoi(parts[1])
	lines := strings.SplitAfter(text, "\n")
	from = min(max(from, 1), len(lines))
	// The error is on the last line of the shortest start of the text that fails in the same way.
	more := sort.Search(len(lines)-from, func(more int) bool {
		again := yaml.Unmarshal([]byte(strings.Join(lines[:from+more], "")), new(yaml.Node))
		return again != nil && again.Error() == err.Error()
	})
	return from + more, parts[2]
}

// resolver turns the nodes of package yaml into those of this one.
type resolver struct {
	errors   *firstError
	lines    [][]rune
	resolved map[*yaml.Node]*node
}

func (r resolver) resolve(source *yaml.Node) *node {
	n := &node{shape: empty, line: source.Line}
	switch {
	case source.Kind == yaml.AliasNode && r.resolved[source.Alias] != nil:
		return r.resolved[source.Alias]
	case source.Kind == yaml.AliasNode:
		r.errors.add(n.line, fmt.Sprintf("*%s is inside its own anchor", source.Value), "remove it")
	case !strings.HasPrefix(source.ShortTag(), "!!"):
		r.errors.add(n.line, "a value that starts with ! is a YAML tag", "put it in quotes")
	case source.Kind == yaml.SequenceNode:
		n.shape = list
		for _, item := range source.Content {
			n.items = append(n.items, r.resolve(item))
		}
	case source.Kind == yaml.MappingNode:
		n.shape = mapping
		n.fields = r.fields(source)
	case r.dropsBang(source):
		r.errors.add(n.line, "YAML drops the ! that starts this value", "put it in quotes")
	case source.ShortTag() != "!!null":
		n.shape = scalar
		n.text = source.Value
	}
	r.resolved[source] = n
	return n
}

// dropsBang finds "! grep x", which would otherwise run as "grep x".
func (r resolver) dropsBang(source *yaml.Node) bool {
	if source.Line > len(r.lines) || source.Column > len(r.lines[source.Line-1]) {
		return false
	}
	return r.lines[source.Line-1][source.Column-1] == '!' && source.Style&yaml.TaggedStyle == 0
}

func (r resolver) fields(source *yaml.Node) map[string]*node {
	fields := map[string]*node{}
	var merged []*node
	for pair := range slices.Chunk(source.Content, 2) {
		key := r.resolve(pair[0])
		value := *r.resolve(pair[1]) // It is copied, since other keys may share it through an anchor.
		value.line = pair[0].Line
		earlier := fields[key.text]
		switch {
		case key.text == "<<" && value.shape == list:
			merged = append(merged, value.items...)
		case key.text == "<<":
			merged = append(merged, &value)
		case earlier != nil:
			r.errors.add(value.line, fmt.Sprintf("%s is already set on line %d", key.text, earlier.line), "keep one of the two")
		default:
			fields[key.text] = &value
		}
	}
	for _, other := range merged {
		if other.shape != mapping {
			r.errors.add(other.line, fmt.Sprintf("<< cannot merge %s", other.shape), "give it the *alias of a mapping")
		}
		for key, value := range other.fields {
			if fields[key] == nil {
				fields[key] = value
			}
		}
	}
	return fields
}
