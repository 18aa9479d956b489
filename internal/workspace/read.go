package workspace

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"threadsmith/internal/lists"
)

const maxFile = 1 << 20

// ErrLargeFile is wrapped by the error for a file that File does not read.
var ErrLargeFile = errors.New("over the limit of 1 MiB")

// File returns a file of at most 1 MiB, following symlinks inside the tree.
// The error wraps fs.ErrNotExist if the path does not lead to a file.
func (m *Mirror) File(ctx context.Context, commit, name string) (content string, err error) {
	absent := fmt.Errorf("%s: %w", name, fs.ErrNotExist)
	clean, inside := inTree(name)
	if !inside || clean == "." {
		return "", absent
	}
	err = m.withObjects(ctx, []string{commit}, func() error {
		found := false
		err := m.git().WithStdin(commit+":"+clean+"\x00").Read(ctx, func(out *bufio.Reader) error {
			object, err := readHeader(out)
			found = object.kind == "blob"
			if err != nil || !found {
				return err
			}
			if object.size > maxFile {
				return fmt.Errorf("%s has %d bytes, %w", name, object.size, ErrLargeFile)
			}
			text, err := io.ReadAll(io.LimitReader(out, object.size))
			content = string(text)
			return err
		}, "cat-file", "--batch", "--follow-symlinks", "-z")
		if err != nil || found {
			return err
		}
		// Git gives the same answer for a file that the mirror has lost.
		entry, err := m.git().Run(ctx, "ls-tree", commit, "--", clean)
		if err != nil {
			return err
		}
		isRegularFile := strings.HasPrefix(entry, "100") // Its mode is 100644 or 100755.
		if isRegularFile {
			return errMissing
		}
		return absent
	})
	return content, err
}

// ReadFiles visits the first 64 MiB of each of a commit's files that Files has listed. A symlink gives its target's name.
func (m *Mirror) ReadFiles(ctx context.Context, commit string, names []string, visit func(name, text string)) error {
	names = lists.Keep(names, func(name string) bool { return !strings.ContainsAny(name, "\r\n") })
	objects := lists.Map(names, func(name string) string { return commit + ":" + name })
	return m.withObjects(ctx, []string{commit}, func() error {
		next := 0
		return m.eachObject(ctx, objects, func(_ object, content io.Reader) error {
			text, err := io.ReadAll(io.LimitReader(content, 64<<20))
			visit(names[next], string(text))
			next++
			return err
		})
	})
}

// inTree cleans a path, and reports whether it stays inside the repository.
func inTree(name string) (clean string, inside bool) {
	clean = path.Clean(name)
	return clean, !path.IsAbs(clean) && !strings.HasPrefix(clean+"/", "../") && !strings.Contains(clean, "\x00")
}

// Files lists the files under some folders, or all files, by their paths from the root.
func (m *Mirror) Files(ctx context.Context, commit string, dirs ...string) ([]string, error) {
	var inside []string
	for _, dir := range dirs {
		if clean, ok := inTree(dir); ok {
			inside = append(inside, clean)
		}
	}
	if len(dirs) > 0 && len(inside) == 0 {
		return nil, nil
	}
	args := append([]string{"ls-tree", "-r", "-z", "--name-only", commit, "--"}, inside...)
	out, err := m.rememberedOutput(ctx, []string{commit}, args...)
	if err != nil {
		return nil, err
	}
	return records(out), nil
}

// object is a header of git cat-file. It has no kind if git did not find the object.
type object struct {
	id, kind string
	size     int64
}

func readHeader(out *bufio.Reader) (object, error) {
	line, err := out.ReadString('\n')
	fields := strings.Fields(line)
	if err != nil || len(fields) != 3 || !objectName.MatchString(fields[0]) {
		return object{}, err
	}
	size, err := strconv.ParseInt(fields[2], 10, 64)
	return object{fields[0], fields[1], size}, err
}

// eachObject streams the content of objects, in order, from one git process.
func (m *Mirror) eachObject(ctx context.Context, names []string, visit func(object, io.Reader) error) error {
	if len(names) == 0 {
		return nil
	}
	return m.git().WithStdin(strings.Join(names, "\n")+"\n").Read(ctx, func(out *bufio.Reader) error {
		for _, name := range names {
			found, err := readHeader(out)
			if err != nil {
				return err
			}
			if found.kind == "" {
				return fmt.Errorf("%w: %s", errMissing, name)
			}
			content := &io.LimitedReader{R: out, N: found.size}
			if err := visit(found, content); err != nil {
				return err
			}
			// This skips what visit left unread, and the line end that follows the content.
			if _, err := io.CopyN(io.Discard, out, content.N+1); err != nil {
				return err
			}
		}
		return nil
	}, "cat-file", "--batch", "--buffer")
}

// Tree returns the tree of a commit, or a tree itself.
func (m *Mirror) Tree(ctx context.Context, treeish string) (string, error) {
	return m.remembered([]string{"tree", treeish}, func() (string, error) {
		_, tree, err := m.resolve(ctx, treeish)
		return tree, err
	})
}

// Has reports whether some objects are known to be in the mirror, so that no fetch is needed for them.
func (m *Mirror) Has(ctx context.Context, ids ...string) bool {
	if slices.ContainsFunc(ids, func(id string) bool { return !objectName.MatchString(id) }) {
		return false
	}
	_, err := m.remembered(append([]string{"has"}, ids...), func() (string, error) {
		return "", m.eachObject(ctx, ids, func(object, io.Reader) error { return nil })
	})
	return err == nil
}

// Expand returns the full ID of a commit of which the start is known, if the mirror has it. No host can be asked in that way.
func (m *Mirror) Expand(ctx context.Context, short string) (id string, found bool) {
	if short == "" || strings.Trim(short, "0123456789abcdef") != "" {
		return "", false
	}
	id, err := m.git().Run(ctx, "rev-parse", "--verify", "--quiet", short+"^{commit}")
	return id, err == nil
}

// Digest names the paths, modes and contents of some of a tree's files.
func (m *Mirror) Digest(ctx context.Context, tree string, wanted func(name string) bool) (string, error) {
	listing, err := m.output(ctx, []string{tree}, "ls-tree", "-r", "-z", tree)
	entries := lists.Keep(records(listing), func(entry string) bool {
		_, name, _ := strings.Cut(entry, "\t")
		return wanted(name)
	})
	return digest(strings.Join(entries, "\x00")), err
}

// resolve returns the tree that a name leads to, and its commit if it is one.
func (m *Mirror) resolve(ctx context.Context, treeish string) (commit, tree string, err error) {
	err = m.withObjects(ctx, []string{treeish}, func() error {
		return m.eachObject(ctx, []string{treeish, treeish + "^{tree}"}, func(found object, _ io.Reader) error {
			if found.kind == "commit" {
				commit = found.id
			}
			tree = found.id
			return nil
		})
	})
	return commit, tree, err
}
