package workspace

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Overlay returns the tree onto, with some paths as they are in from. One that from lacks is removed.
func (m *Mirror) Overlay(ctx context.Context, onto, from string, paths []string) (tree string, err error) {
	listing, err := m.output(ctx, []string{onto, from}, "ls-tree", "-r", "-z", from)
	if err != nil {
		return "", err
	}
	// Each path is first removed from the index, by the mode 0, and then added again if from has it.
	var entries strings.Builder
	wanted := map[string]bool{}
	for _, name := range paths {
		wanted[name] = true
		fmt.Fprintf(&entries, "0 %s\t%s\x00", strings.Repeat("0", len(from)), name)
	}
	for _, entry := range records(listing) {
		_, name, _ := strings.Cut(entry, "\t")
		if wanted[name] {
			entries.WriteString(entry + "\x00")
		}
	}
	dir, err := os.MkdirTemp("", "threadsmith-index")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	run := m.git().WithEnv("GIT_INDEX_FILE=" + filepath.Join(dir, "index"))
	if _, err := run.Run(ctx, "read-tree", onto); err != nil {
		return "", err
	}
	if _, err := run.WithStdin(entries.String()).Run(ctx, "update-index", "-z", "--index-info"); err != nil {
		return "", err
	}
	return run.Run(ctx, "write-tree")
}
