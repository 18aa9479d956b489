package gates

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// command is what can be told of a shell command without running it. Paths are from the repository's root.
type command struct {
	// words are all its literal words, and programs the names of those that it starts.
	words, programs []string
	// scripts are the files that it runs.
	scripts []string
	// verdicts are the scripts that it runs with no argument, and whose exit status is all that it goes by.
	verdicts []string
}

var (
	// wrappers start the program that follows their options.
	wrappers     = []string{"env", "exec", "time", "timeout", "nice", "command", "npx", "bunx", "uv", "poetry", "bundle", "run", "xvfb-run"}
	interpreters = regexp.MustCompile(
		`^(\.|source|(ba|da|z|k)?sh|python[\d.]*|node|deno|bun|tsx|ts-node|ruby|perl|php|lua|pwsh|Rscript|go)$`)
	option = regexp.MustCompile(`^(-.*|\w+=.*|[\d.]+[smh]?|run)$`)
)

// parseCommand finds nothing in a text that is not shell, which then fails when it is run.
func parseCommand(text string) command {
	var c command
	file, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	if err != nil {
		return c
	}
	dir := "."
	// observed holds the calls whose output is looked at, so that they are the subject of the command.
	observed := map[*syntax.CallExpr]bool{}
	syntax.Walk(file, func(node syntax.Node) bool {
		for _, call := range observedIn(node) {
			observed[call] = true
		}
		if call, isCall := node.(*syntax.CallExpr); isCall {
			args := literals(call.Args)
			if len(args) == 2 && args[0] == "cd" {
				dir = path.Join(dir, args[1])
			}
			c.add(args, dir, observed[call])
		}
		return true
	})
	return c
}

func observedIn(node syntax.Node) (calls []*syntax.CallExpr) {
	var statements []*syntax.Stmt
	switch node := node.(type) {
	case *syntax.CmdSubst:
		statements = node.Stmts
	case *syntax.BinaryCmd:
		if node.Op == syntax.Pipe {
			statements = []*syntax.Stmt{node.X, node.Y}
		}
	}
	for _, statement := range statements {
		if call, isCall := statement.Cmd.(*syntax.CallExpr); isCall {
			calls = append(calls, call)
		}
	}
	return calls
}

// literals returns words without their quotes. Whatever the shell would expand is left out of them.
func literals(words []*syntax.Word) []string {
	texts := make([]string, len(words))
	for i, word := range words {
		syntax.Walk(word, func(node syntax.Node) bool {
			switch node := node.(type) {
			case *syntax.Lit:
				texts[i] += node.Value
			case *syntax.SglQuoted:
				texts[i] += node.Value
			case *syntax.CmdSubst, *syntax.ParamExp:
				return false
			}
			return true
		})
	}
	return texts
}

// add takes in one call, which runs in a folder.
func (c *command) add(args []string, dir string, observed bool) {
	for _, arg := range args {
		if arg != "" {
			file, _, _ := strings.Cut(arg, "::") // This is how pytest names one test of a file.
			c.words = append(c.words, path.Join(dir, file))
		}
	}
	for len(args) > 0 && (slices.Contains(wrappers, args[0]) || option.MatchString(args[0])) {
		args = args[1:]
	}
	if len(args) == 0 {
		return
	}
	program := path.Base(args[0])
	c.programs = append(c.programs, program)
	isSourced := program == "." || program == "source"
	if interpreters.MatchString(program) {
		if at := slices.Index(args, "-c"); at > 0 && at+1 < len(args) && strings.HasSuffix(program, "sh") {
			c.include(parseCommand("cd "+dir+"\n"+args[at+1]), observed)
			return
		}
		args = args[1:]
		for len(args) > 0 && option.MatchString(args[0]) {
			args = args[1:]
		}
	} else if !strings.Contains(args[0], "/") {
		return
	}
	if len(args) == 0 {
		return
	}
	script := path.Join(dir, args[0])
	c.scripts = append(c.scripts, script)
	if len(args) == 1 && !observed && !isSourced {
		c.verdicts = append(c.verdicts, script)
	}
}

func (c *command) include(inner command, observed bool) {
	c.words = append(c.words, inner.words...)
	c.programs = append(c.programs, inner.programs...)
	c.scripts = append(c.scripts, inner.scripts...)
	if !observed {
		c.verdicts = append(c.verdicts, inner.verdicts...)
	}
}
