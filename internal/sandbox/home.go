package sandbox

import (
	"errors"
	"os"
	"path/filepath"

	"threadsmith/internal/folder"
)

// Home is a command's HOME, with its temporary folder beside it.
type Home struct{ base string }

// NewHome makes a home that no other command of the job can see.
func NewHome(ws Workspace) (Home, error) {
	base, err := os.MkdirTemp(ws.Scratch, "agent")
	if err != nil {
		return Home{}, err
	}
	home := Home{base}
	return home, home.create()
}

// sharedHome is the home of a job's setup, gates and checks.
func sharedHome(ws Workspace) Home { return Home{filepath.Join(ws.Scratch, "shell")} }

// ShellFolder holds the home and the temporary files of a job's setup, gates and checks.
func ShellFolder(ws Workspace) string { return sharedHome(ws).base }

// Dir is the value of HOME.
func (h Home) Dir() string { return filepath.Join(h.base, "home") }

func (h Home) tmp() string { return filepath.Join(h.base, "tmp") }

func (h Home) create() error {
	if exists(h.Dir()) {
		return nil // Commands may have changed it, so no path inside can be trusted.
	}
	// npx fails if its prefix has no lib.
	return errors.Join(os.MkdirAll(filepath.Join(h.Dir(), ".local", "lib"), 0o700), os.MkdirAll(h.tmp(), 0o700))
}

// Remove deletes the home, even where a command made its folders read-only.
func (h Home) Remove() error { return folder.Remove(h.base) }

// linkFromOperatorHome links a path under the operator's HOME to the same place in this one,
// where tools will look for it. The path is visible either way, so a failure is ignored.
func (h Home) linkFromOperatorHome(path string) {
	name, err := filepath.Rel(operatorHome(), path)
	if err != nil || !filepath.IsLocal(name) {
		return
	}
	// An earlier command may have left links here that lead out.
	root, err := os.OpenRoot(h.Dir())
	if err != nil {
		return
	}
	defer func() { _ = root.Close() }()
	_ = root.MkdirAll(filepath.Dir(name), 0o700)
	_ = root.Symlink(path, name)
}

// operatorHome is empty for a service that has none.
func operatorHome() string {
	home, _ := os.UserHomeDir()
	return home
}

// inOperatorHome is empty if there is no such home.
func inOperatorHome(name string) string {
	if operatorHome() == "" {
		return ""
	}
	return filepath.Join(operatorHome(), name)
}
