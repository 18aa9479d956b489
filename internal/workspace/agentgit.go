package workspace

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
)

// agentLFS lets git status compare large files with their pointers. Git LFS
// stores what it reads, and cannot do so in a read-only .git.
const agentLFS = `[filter "lfs"]
	process = "git -c lfs.storage=\"${TMPDIR:-/tmp}/lfs\" lfs filter-process --skip"
`

// writeAgentGit writes the .git that agents, setup and gates see. clone.go adds its refs and its remote.
// The bridge never reads it.
func (w *workTree) writeAgentGit() error {
	dir := w.path(".git")
	author := w.mirror.authorFor(Author{})
	user := fmt.Sprintf("[user]\n\tname = %s\n\temail = %s\n", quoteConfig(author.Name), quoteConfig(author.Email))
	// A name that ends in a slash is a folder.
	files := map[string]string{
		"HEAD":                    w.head + "\n",
		"config":                  coreConfig(false) + user,
		"refs/":                   "",
		"hooks/":                  "",
		"info/exclude":            "",
		"objects/info/alternates": filepath.ToSlash(w.mirror.gitPath("objects")) + "\n",
	}
	if w.merging != "" {
		files["MERGE_HEAD"] = w.merging + "\n"
	}
	if exists(w.mirror.gitPath("lfs", "objects")) {
		files["config"] += agentLFS
	}
	if w.origin != nil {
		w.origin.addFiles(files, w.head)
	}
	for name, content := range files {
		folder, file := path.Split(name)
		err := os.MkdirAll(filepath.Join(dir, folder), 0o777)
		if err == nil && file != "" {
			err = os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600)
		}
		if err != nil {
			return err
		}
	}
	if err := unlessMissing(copyFile(w.mirror.gitPath("shallow"), filepath.Join(dir, "shallow"))); err != nil {
		return err
	}
	return copyFile(w.index(), filepath.Join(dir, "index"))
}

// readOnly lists what the .git folders of the work tree and its submodules need.
func (w *workTree) readOnly() []string {
	paths := []string{w.mirror.gitPath("objects")}
	for _, module := range w.modules {
		paths = append(paths, module.path(".git"))
		paths = append(paths, module.readOnly()...)
	}
	return paths
}
