package sandbox

import (
	"bufio"
	"cmp"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// toolchainRoots names the folders of version managers. They look under HOME,
// which is not the operator's in a job, unless a variable says where.
func toolchainRoots() Env {
	roots := ParseEnv([]string{"GOROOT", "JAVA_HOME", "DOTNET_ROOT"})
	for name, usual := range map[string]string{
		"PYENV_ROOT": ".pyenv", "RBENV_ROOT": ".rbenv", "NODENV_ROOT": ".nodenv", "RUSTUP_HOME": ".rustup",
		"VOLTA_HOME": ".volta", "ASDF_DATA_DIR": ".asdf", "MISE_DATA_DIR": ".local/share/mise",
	} {
		roots[name] = cmp.Or(os.Getenv(name), inOperatorHome(usual))
	}
	maps.DeleteFunc(roots, func(_, dir string) bool { return !exists(dir) })
	return roots
}

// toolchains returns the paths that program, and the programs on searchPath, need to run.
func toolchains(searchPath []string, program string) []string {
	found := installations{}
	for _, dir := range searchPath {
		found.addBin(dir)
	}
	found.addProgram(program)
	found.addProgram(interpreter(program))
	return slices.AppendSeq(slices.Collect(maps.Values(toolchainRoots())), maps.Keys(found))
}

// installations is a set of paths.
type installations map[string]bool

// addBin adds a folder of programs, with what their links lead to.
func (found installations) addBin(dir string) {
	if found[dir] {
		return
	}
	found[dir] = true
	resolved, ok := realPath(dir)
	if !ok || isSystemBin(resolved) {
		return
	}
	found.addPrefix(filepath.Dir(resolved))
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.Type() == fs.ModeSymlink {
			found.addProgram(filepath.Join(dir, entry.Name()))
		}
	}
}

// isSystemBin is true of folders that are visible anyway, and too large to search before every command.
func isSystemBin(dir string) bool {
	return slices.Contains([]string{"/bin", "/sbin", "/usr/bin", "/usr/sbin"}, dir)
}

func (found installations) addProgram(path string) {
	resolved, ok := realPath(path)
	info, err := os.Stat(resolved)
	if !ok || err != nil || !info.Mode().IsRegular() {
		return
	}
	found[path] = true
	if project, _, isPackage := strings.Cut(resolved, "/node_modules/"); isPackage {
		found[project+"/node_modules"] = true
	}
	// A virtual environment is the folder of the link, and its Python that of the target.
	for _, dir := range []string{filepath.Dir(path), filepath.Dir(resolved)} {
		if filepath.Base(dir) == "bin" {
			found.addBin(dir)
		}
	}
}

// toolchainMarks are found at the top of Go, a virtual environment, conda, a JDK, Maven and Homebrew.
var toolchainMarks = []string{"pkg/tool", "pyvenv.cfg", "conda-meta", "lib/jvm.cfg", "bin/m2.conf", "Cellar"}

// addPrefix adds the folder above a bin only if it is known to be a toolchain.
// Many others, such as ~/.cargo and ~/.local, keep credentials beside their programs.
func (found installations) addPrefix(prefix string) {
	if slices.ContainsFunc(toolchainMarks, func(mark string) bool { return exists(filepath.Join(prefix, mark)) }) {
		found[prefix] = true
	} else if !within(operatorHome(), prefix) {
		for _, name := range []string{"lib", "lib64", "libexec", "include"} {
			found[filepath.Join(prefix, name)] = true
		}
	}
}

// interpreter returns the program in a script's #! line.
func interpreter(script string) string {
	file, err := os.Open(script)
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	first, _ := bufio.NewReader(file).ReadSlice('\n')
	line, isScript := strings.CutPrefix(string(first), "#!")
	words := strings.Fields(line)
	if isScript && len(words) > 0 {
		return words[0]
	}
	return ""
}
