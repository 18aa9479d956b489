package markers

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"

	"threadsmith/internal/lists"
	"threadsmith/internal/scope"
	"threadsmith/markers/markdown"
)

// Plan is what a person approves. All of it is visible in the plan comment.
type Plan struct {
	Goal       string       `json:"goal,omitempty" jsonschema:"the outcome, in one sentence"`
	Steps      []string     `json:"steps,omitempty" jsonschema:"in order, one line each"`
	Files      []File       `json:"files,omitempty" jsonschema:"every file that will change"`
	Acceptance []Acceptance `json:"acceptance,omitempty"`
	Avoid      []string     `json:"avoid,omitempty"`
	Skeleton   string       `json:"skeleton,omitempty" jsonschema:"only when asked for: the file tree and declarations without bodies"`
	Parts      []Part       `json:"parts,omitempty" jsonschema:"only for work that is too large for one plan: the tickets to split it into"`
}

// File is a path or glob that the work may touch.
type File struct {
	Path   string `json:"path,omitempty" jsonschema:"a path or glob, from the repository's root"`
	Change string `json:"change,omitempty" jsonschema:"add, edit or delete"`
	Test   bool   `json:"test,omitempty" jsonschema:"true for a test, its data or the script of a check"`
}

// Acceptance is something that is true once the work is done.
type Acceptance struct {
	Text  string `json:"text,omitempty"`
	Check string `json:"check,omitempty" jsonschema:"a shell command that exits 0 only when the item holds"`
}

// Part is a piece of a large plan.
type Part struct {
	Title string `json:"title,omitempty"`
	Body  string `json:"body,omitempty"`
	After []int  `json:"after,omitempty" jsonschema:"the parts that come first, counted from 0"`
	// Project is empty for the project of the plan's own ticket.
	Project string `json:"project,omitempty" jsonschema:"only for a part in another repository: the name of a related project"`
}

var changes = []string{"add", "edit", "delete"}

// Validate says why a planner's plan cannot be posted.
func (p Plan) Validate() error {
	if strings.TrimSpace(p.Goal) == "" {
		return errors.New(`"goal" is empty`)
	}
	for i, file := range p.Files {
		if !IsInRepository(file.Path) {
			return fmt.Errorf(`files[%d]: "path" is %q, not a path inside the repository`, i, file.Path)
		}
		if file.Change != "" && !slices.Contains(changes, strings.ToLower(file.Change)) {
			return fmt.Errorf(`files[%d]: "change" is %q, not add, edit or delete`, i, file.Change)
		}
	}
	for i, part := range p.Parts {
		if slices.ContainsFunc(part.After, func(n int) bool { return n < 0 || n >= len(p.Parts) }) {
			return fmt.Errorf(`parts[%d]: "after" names a part that does not exist`, i)
		}
	}
	return nil
}

// IsInRepository reports whether a plan can list a path.
func IsInRepository(name string) bool {
	clean := path.Clean(name)
	leavesRepository := path.IsAbs(clean) || strings.HasPrefix(clean+"/", "../")
	return strings.TrimSpace(name) != "" && !leavesRepository && !strings.ContainsFunc(clean, unicode.IsControl)
}

// Paths lists the plan's files and globs.
func (p Plan) Paths() []string {
	var paths []string
	for _, file := range p.Files {
		paths = append(paths, file.Path)
	}
	return paths
}

// Tests lists the files and globs that the plan marks as tests.
func (p Plan) Tests() []string {
	return Plan{Files: lists.Keep(p.Files, func(file File) bool { return file.Test })}.Paths()
}

// PartOrder lists the indexes of the parts, each after those that it waits for. It leaves out any that never gets its turn.
func (p Plan) PartOrder() []int {
	var order []int
	for placedOne := true; placedOne; {
		placedOne = false
		for i, part := range p.Parts {
			waits := slices.ContainsFunc(part.After, func(other int) bool { return !slices.Contains(order, other) })
			if !waits && !slices.Contains(order, i) {
				order = append(order, i)
				placedOne = true
			}
		}
	}
	return order
}

// Misfits lists where the plan contradicts the files of a commit.
func (p Plan) Misfits(files []string) []string {
	var faults []string
	for _, file := range p.Files {
		name := markdown.Code(file.Path)
		switch change := strings.ToLower(file.Change); {
		case change == "add" && slices.Contains(files, path.Clean(file.Path)):
			faults = append(faults, fmt.Sprintf("%s is to be added, but exists.", name))
		case (change == "edit" || change == "delete") && !file.ExistsIn(files):
			faults = append(faults, fmt.Sprintf("%s is listed to %s, but does not exist.", name, change))
		}
	}
	return faults
}

// ExistsIn reports whether the path, folder or glob matches one of the files.
func (f File) ExistsIn(files []string) bool {
	return slices.ContainsFunc(files, func(name string) bool { return scope.Match(f.Path, name) })
}

// IsEmpty reports whether the plan says nothing at all.
func (p Plan) IsEmpty() bool {
	return strings.TrimSpace(p.Goal+p.Skeleton) == "" && len(p.Steps)+len(p.Files)+len(p.Acceptance)+len(p.Parts) == 0
}

// HasChecks reports whether an acceptance item has a command.
func (p Plan) HasChecks() bool {
	return slices.ContainsFunc(p.Acceptance, func(item Acceptance) bool { return item.Check != "" })
}
