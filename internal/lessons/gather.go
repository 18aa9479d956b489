package lessons

import (
	"cmp"
	"path"
	"strings"

	"threadsmith/internal/mdfile"
	"threadsmith/internal/plaintext"
	"threadsmith/internal/scope"
)

// Observation is something that one ticket taught.
type Observation struct {
	Ticket, Text string
	Kind         Kind
	// Correction is set when a person said it.
	Correction bool
	// Files are the paths or globs that the work touched.
	Files []string
}

// Group is observations that say the same.
type Group struct {
	Lesson
	// Keys are those of the observed texts.
	Keys      []string
	Corrected bool
}

// Worthy reports whether the group has the evidence to be proposed.
func (g Group) Worthy() bool { return g.Corrected || len(g.Tickets) >= reliableFrom }

// Gather groups equal texts, in the order that they first appear.
func Gather(observations []Observation) []Group {
	var keys []string
	byKey := map[string][]Observation{}
	// The same text recurs in many tickets, so its key is worked out once.
	keyOf := map[string]string{}
	for _, o := range observations {
		key, known := keyOf[o.Text]
		if !known {
			key = Key(o.Text)
			keyOf[o.Text] = key
		}
		if byKey[key] == nil {
			keys = append(keys, key)
		}
		byKey[key] = append(byKey[key], o)
	}
	var groups []Group
	for _, key := range keys {
		groups = append(groups, newGroup(key, byKey[key]))
	}
	return groups
}

// newGroup takes its wording and kind from the first observation.
func newGroup(key string, observations []Observation) Group {
	first := observations[0]
	g := Group{Lesson: Lesson{ID: key, Text: first.Text, Kind: first.Kind}, Keys: []string{key}}
	var tickets, files []string
	for _, o := range observations {
		g.Corrected = g.Corrected || o.Correction
		tickets = append(tickets, o.Ticket)
		files = append(files, o.Files...)
		if len(o.Files) == 0 {
			files = append(files, everywhere)
		}
	}
	g.Tickets = union(tickets)
	g.Paths = SharedFolder(files)
	return g
}

// SharedFolder gives a glob for the deepest folder that holds all the files, or none for the root.
func SharedFolder(files []string) []string {
	if len(files) == 0 {
		return nil
	}
	folder := path.Dir(files[0])
	for _, file := range files {
		for folder != "." && folder != "/" && (scope.IsGlob(folder) || !strings.HasPrefix(file, folder+"/")) {
			folder = path.Dir(folder)
		}
	}
	if folder == "." || folder == "/" {
		return nil
	}
	return []string{folder + "/" + everywhere}
}

// Wording is an agent's lesson, made of numbered groups.
type Wording struct {
	Text  string   `json:"text,omitempty" jsonschema:"the lesson, as one or two sentences of advice"`
	Kind  string   `json:"kind,omitempty" jsonschema:"strategic or tactical"`
	Paths []string `json:"paths,omitempty" jsonschema:"the paths or globs that it concerns; none for the whole repository"`
	From  []int    `json:"from,omitempty" jsonschema:"the numbers of the observations that it stands for"`
}

// These bound the paths that an agent gives a lesson.
const (
	maxPaths      = 10
	maxPathLength = 200
)

// Reword merges groups as an agent says. The evidence stays the groups' own, so a lesson
// that stands for none of them is dropped. Groups that it leaves out stay as they are.
func Reword(groups []Group, wordings []Wording) []Group {
	var worded []Group
	used := make([]bool, len(groups))
	for _, w := range wordings {
		g := Group{Lesson: Lesson{Text: PlainText(w.Text), Kind: Kind(strings.ToLower(w.Kind))}}
		for _, n := range w.From {
			if n >= 0 && n < len(groups) && !used[n] {
				used[n] = true
				g.absorb(groups[n])
			}
		}
		for _, path := range w.Paths[:min(len(w.Paths), maxPaths)] {
			// As inline code, the path keeps any backslashes for mdfile.CleanPath to turn into slashes.
			path = strings.ReplaceAll(mdfile.CleanPath("`"+path+"`"), "`", "")
			g.Paths = append(g.Paths, plaintext.Clip(path, maxPathLength))
		}
		g.ID = Key(g.Text)
		g.Paths = tidyPaths(g.Paths)
		if len(g.Keys) > 0 {
			worded = append(worded, g)
		}
	}
	for n, g := range groups {
		if !used[n] {
			worded = append(worded, g)
		}
	}
	return mergeByID(worded)
}

// absorb adds another group's evidence.
func (g *Group) absorb(other Group) {
	g.Keys = union(g.Keys, other.Keys)
	g.Tickets = union(g.Tickets, other.Tickets)
	g.Kind = cmp.Or(g.Kind, other.Kind)
	g.Corrected = g.Corrected || other.Corrected
}

// mergeByID joins the groups that have one ID.
func mergeByID(groups []Group) (all []Group) {
	indexOf := map[string]int{}
	for _, g := range groups {
		if at, known := indexOf[g.ID]; known {
			all[at].absorb(g)
		} else {
			indexOf[g.ID] = len(all)
			all = append(all, g)
		}
	}
	return all
}
