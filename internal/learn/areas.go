package learn

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"threadsmith/internal/digest"
	"threadsmith/stages/guidance"
)

// largeArea is the number of files above which a top-level folder is surveyed by its subfolders.
const largeArea = 300

// area is what one agent surveys.
type area struct {
	// folder ends in a slash. That of the top is "./", and it holds the hidden folders too.
	folder string
	files  []string
	// foreign is set for other people's code and for test data.
	foreign bool
}

const top = "./"

// key is how the journal knows that the area has been surveyed.
func (a area) key() string { return digest.Of("area", a.folder)[:10] }

// areasOf gives each of a repository's files one area. The top comes first, and then the largest.
func areasOf(files []string) []area {
	sizes := map[string]int{}
	for _, file := range files {
		sizes[folderOf(file, 1)]++
	}
	byFolder := map[string]area{}
	for _, file := range files {
		folder := folderOf(file, 1)
		foreign := guidance.ForeignFolder(file)
		switch {
		case foreign != "":
			folder = foreign
		case strings.HasPrefix(folder, "."):
			folder = top
		case sizes[folder] > largeArea:
			folder = folderOf(file, 2)
		}
		byFolder[folder] = area{folder: folder, files: append(byFolder[folder].files, file), foreign: foreign != ""}
	}
	rank := func(a area) int {
		if a.folder == top {
			return len(files) + 1
		}
		return len(a.files)
	}
	return slices.SortedFunc(maps.Values(byFolder), func(a, b area) int { return cmp.Or(rank(b)-rank(a), cmp.Compare(a.folder, b.folder)) })
}

// folderOf gives the folder of a file, down to some depth at most.
func folderOf(file string, depth int) string {
	names := strings.SplitAfterN(file, "/", depth+1)
	return cmp.Or(strings.Join(names[:len(names)-1], ""), top)
}
