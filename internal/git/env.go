package git

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
)

// repositoryVariables would point git elsewhere when the bridge runs from a git hook.
var repositoryVariables = []string{
	"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR",
	"GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_QUARANTINE_PATH",
	"GIT_NAMESPACE", "GIT_PREFIX", "GIT_CONFIG_PARAMETERS",
}

func (r Runner) environment() []string {
	inherited := slices.DeleteFunc(os.Environ(), r.withholds)
	env := slices.Concat(inherited, []string{"LC_ALL=C", "GIT_TERMINAL_PROMPT=0"}, r.Env)
	// Settings travel in numbered variables, which continue from any that are inherited.
	count := 0
	if !r.isolated {
		count, _ = strconv.Atoi(os.Getenv("GIT_CONFIG_COUNT"))
	}
	for _, setting := range r.Config {
		key, value, _ := strings.Cut(setting, "=")
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", count, key), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", count, value))
		count++
	}
	return append(env, "GIT_CONFIG_COUNT="+strconv.Itoa(count))
}

// withholds reports whether an entry of the bridge's own environment is kept from git.
func (r Runner) withholds(entry string) bool {
	name, _, _ := strings.Cut(entry, "=")
	if r.isolated {
		return strings.HasPrefix(name, "GIT_") && !strings.Contains(name, "_SSL_") && name != "GIT_EXEC_PATH"
	}
	return slices.Contains(repositoryVariables, name)
}
