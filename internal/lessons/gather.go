package lessons

import (
	"cmp"
	"path"
	"strings"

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
	var (
		groups []Group
		files  [][]string
	)
	places, keys := map[string]int{}, map[string]string{}
	for _, o := range observations {
		if keys[o.Text] == "" {
			keys[o.Text] = Key(o.Text)
		}
		key := keys[o.Text]
		at, known := places[key]
		if !known {
			at, places[key] = len(groups), len(groups)
			groups, files = append(groups, Group{Lesson: Lesson{ID: key, Text: o.Text, Kind: o.Kind}, Keys: []string{key}}), append(files, nil)
		}
		g := &groups[at]
		g.Tickets, g.Corrected, files[at] = append(g.Tickets, o.Ticket), g.Corrected || o.Correction, append(files[at], o.Files...)
		if len(o.Files) == 0 {
			files[at] = append(files[at], everywhere)
		}
	}
	for i := range groups {
		groups[i].Tickets, groups[i].Paths = union(groups[i].Tickets), sharedFolder(files[i])
	}
	return groups
}

// sharedFolder gives a glob for the deepest folder that holds all the files, or none for the root.
func sharedFolder(files []string) []string {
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

// maxPaths bounds those that an agent gives a lesson.
const maxPaths = 10

// Reword merges groups as an agent says. The evidence stays the groups' own, so a lesson
// that stands for none of them is dropped. Groups that it leaves out stay as they are.
func Reword(groups []Group, wordings []Wording) []Group {
	var worded []Group
	used := make([]bool, len(groups))
	for _, w := range wordings {
		g := Group{Lesson: Lesson{Text: plaintext.Clip(plain(w.Text), maxText), Kind: Kind(strings.ToLower(w.Kind))}}
		for _, n := range w.From {
			if n >= 0 && n < len(groups) && !used[n] {
				used[n] = true
				g.absorb(groups[n])
			}
		}
		for _, path := range w.Paths[:min(len(w.Paths), maxPaths)] {
			g.Paths = append(g.Paths, plaintext.Clip(strings.ReplaceAll(cleanPath("`"+path+"`"), "`", ""), 200))
		}
		g.ID, g.Paths = Key(g.Text), tidyPaths(g.Paths)
		if len(g.Keys) > 0 {
			worded = append(worded, g)
		}
	}
	for n, g := range groups {
		if !used[n] {
			worded = append(worded, g)
		}
	}
	return merged(worded)
}

func (g *Group) absorb(other Group) {
	g.Keys, g.Tickets = union(g.Keys, other.Keys), union(g.Tickets, other.Tickets)
	g.Kind, g.Corrected = cmp.Or(g.Kind, other.Kind), g.Corrected || other.Corrected
}

// merged joins the groups that have one ID.
func merged(groups []Group) (all []Group) {
	places := map[string]int{}
	for _, g := range groups {
		if at, known := places[g.ID]; known {
			all[at].absorb(g)
		} else {
			places[g.ID], all = len(all), append(all, g)
		}
	}
	return all
}
