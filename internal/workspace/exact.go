package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"threadsmith/internal/git"
	"threadsmith/internal/lists"
	"threadsmith/internal/scope"
)

// Left to itself, git would drop a file that an ignore rule matches, and change the line ends of one that has the
// attribute text. This file keeps both from altering a snapshot.

// indexGit runs git on the index of a snapshot, with some input.
type indexGit func(input string, args ...string) (string, error)

// ignoredButWanted lists the new files that match a pattern which is itself ignored. So lib/price.js and lib/*.js are
// taken although lib/ is ignored, but web/** does not bring in web/node_modules.
func (w *workTree) ignoredButWanted(ctx context.Context, run indexGit, patterns []string) ([]string, error) {
	var candidates []string
	for _, pattern := range patterns {
		clean, inside := inTree(strings.TrimPrefix(pattern, "/"))
		if inside && clean != "." && w.isPlainFolder(path.Dir(scope.Root(clean))) {
			candidates = append(candidates, "./"+clean)
		}
	}
	if len(candidates) == 0 {
		return nil, nil
	}
	// This command takes every name literally, and refuses to be told so.
	ask := w.gitWith(w.mirror.git(), w.index()).WithEnv("GIT_LITERAL_PATHSPECS=0").WithStdin(strings.Join(candidates, "\x00") + "\x00")
	out, err := ask.Run(ctx, "check-ignore", "--no-index", "-z", "--stdin")
	if failed, ok := errors.AsType[*git.Error](err); ok && failed.Code == 1 {
		return nil, nil // None is ignored.
	}
	if err != nil {
		return nil, err
	}
	ignored := lists.Map(records(out), path.Clean)
	out, err = run("", append([]string{"ls-files", "-z", "--others", "--"}, lists.Map(ignored, scope.Root)...)...)
	return lists.Keep(records(out), func(name string) bool { return scope.Any(ignored, name) }), err
}

// Ignored returns the untracked files that an ignore rule matches.
func (c *Checkout) Ignored(ctx context.Context) (map[string]bool, error) {
	w := c.work
	out, err := w.gitWith(w.mirror.git(), w.index()).Run(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-standard")
	ignored := map[string]bool{}
	for _, name := range records(out) {
		ignored[name] = true
	}
	return ignored, err
}

// isPlainFolder reports whether a folder exists, with no symlink on the way to it.
func (w *workTree) isPlainFolder(name string) bool {
	for ; name != "."; name = path.Dir(name) {
		if info, err := os.Lstat(w.path(name)); err != nil || !info.IsDir() {
			return false
		}
	}
	return true
}

// keepBytes stores files, which are in the index already, exactly as they are on disk. The exception is a changed file
// that git converts on every checkout: only git's own conversion back gives a blob that is checked out as that file.
func (w *workTree) keepBytes(run indexGit, names []string) error {
	isAttributes := func(name string) bool { return filepath.Base(name) == attributesFile }
	if len(w.manifest.attributes()) == 0 && !slices.ContainsFunc(names, isAttributes) {
		return nil
	}
	const namesPerCommand = 200
	for some := range slices.Chunk(names, namesPerCommand) {
		if err := w.keepBytesOf(run, some); err != nil {
			return err
		}
	}
	return nil
}

func (w *workTree) keepBytesOf(run indexGit, names []string) error {
	converted, err := convertedOnCheckout(run, names)
	if err != nil {
		return err
	}
	staged, err := run("", append([]string{"ls-files", "-z", "--stage", "--"}, names...)...)
	if err != nil {
		return err
	}
	var files, modes []string
	for _, record := range records(staged) {
		header, name, _ := strings.Cut(record, "\t")
		if mode, _, _ := strings.Cut(header, " "); strings.HasPrefix(mode, "100") && converted[name] != "filter" {
			files = append(files, name)
			modes = append(modes, mode)
		}
	}
	if len(files) == 0 {
		return nil
	}
	blobs, err := run("", append([]string{"hash-object", "-w", "--no-filters", "--"}, files...)...)
	if err != nil {
		return err
	}
	var entries strings.Builder
	for i, blob := range strings.Fields(blobs) {
		if converted[files[i]] == "" || blob == w.manifest.Files[files[i]].ID {
			fmt.Fprintf(&entries, "%s %s\t%s\x00", modes[i], blob, files[i])
		}
	}
	_, err = run(entries.String(), "update-index", "-z", "--index-info")
	return err
}

// convertedOnCheckout gives the attribute by which git converts a file as it writes it, for each file that has one.
func convertedOnCheckout(run indexGit, names []string) (map[string]string, error) {
	out, err := run(strings.Join(names, "\x00")+"\x00", "check-attr", "-z", "--stdin", "eol", "ident", "working-tree-encoding", "filter")
	converted := map[string]string{}
	for fields := range slices.Chunk(strings.Split(out, "\x00"), 3) {
		if len(fields) < 3 {
			break // Nothing follows the last NUL.
		}
		name, attribute, value := fields[0], fields[1], fields[2]
		isEncoded := attribute == "working-tree-encoding" && value != "unspecified" && value != "unset"
		if isEncoded || slices.Contains([]string{"eol=crlf", "ident=set", "filter=lfs"}, attribute+"="+value) {
			converted[name] = attribute
		}
	}
	return converted, err
}
