// Package shell tells what a shell command would run and read, without running it.
//
// Parse (command.go) is the way in, and expected_failures.go finds the calls that a script wants to fail.
package shell

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"threadsmith/internal/lists"
	"threadsmith/internal/scope"
)

// Command is what can be told of a shell command without running it. Paths are from the repository's root.
type Command struct {
	// Words are all its literal words, and Programs the names of those that it starts.
	Words, Programs []string
	// Arguments are the words of its calls as they were written, and not taken for paths.
	Arguments []string
	// Scripts are the files that it runs.
	Scripts []string
	// Verdicts are the scripts whose exit status is all that it goes by.
	Verdicts []string
	// RunsUnnamed says that an interpreter gets its script from a variable or from its input, so that any word may be one.
	RunsUnnamed bool
}

var (
	// wrappers start the program that follows their options.
	wrappers = []string{"env", "exec", "time", "timeout", "nice", "command", "npx", "bunx", "uv", "poetry", "bundle", "run", "xvfb-run"}
	// interpreters also matches the empty name that is left of a variable, such as $PYTHON.
	interpreters = regexp.MustCompile(
		`^(\.|source|(ba|da|z|k)?sh|python[\d.]*|node|deno|bun|tsx|ts-node|ruby|perl|php|lua|pwsh|Rscript|go|)$`)
	// helperPath tells the helpers that a script sources from a library that it tests.
	helperPath = regexp.MustCompile(`(^|/)(scripts?|tools|hack|\.github)/|helper|common|env`)
	option     = regexp.MustCompile(`^(-.*|\w+=.*|\d[\d.]*[smh]?|run)$`)
)

// Parse finds nothing in a text that is not shell, which then fails when it is run.
func Parse(text string) Command {
	var c Command
	file, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	if err != nil {
		return c
	}
	dir := "."
	// observed holds the calls whose output is looked at, so that they are the subject of the command.
	observed := map[*syntax.CallExpr]bool{}
	mustFail := expectedFailures(file)
	syntax.Walk(file, func(node syntax.Node) bool {
		for _, call := range observedIn(node) {
			observed[call] = true
		}
		if word, isWord := node.(*syntax.Word); isWord {
			// This is how pytest names one test of a file.
			if file, _, _ := strings.Cut(literals([]*syntax.Word{word})[0], "::"); file != "" {
				c.Words = append(c.Words, path.Join(dir, file))
			}
		}
		if call, isCall := node.(*syntax.CallExpr); isCall {
			args := literals(call.Args)
			c.Arguments = append(c.Arguments, args...)
			if len(args) == 2 && args[0] == "cd" {
				dir = path.Join(dir, args[1])
			}
			c.add(args, dir, observed[call], mustFail[call])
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
	case *syntax.Stmt:
		if slices.ContainsFunc(node.Redirs, savesOutput) {
			statements = []*syntax.Stmt{node}
		}
	case *syntax.BinaryCmd:
		if node.Op == syntax.Pipe && !isTee(node.Y) {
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

func savesOutput(redirect *syntax.Redirect) bool {
	target := literals([]*syntax.Word{redirect.Word})[0]
	return redirect.Op == syntax.RdrOut && redirect.N == nil && target != "/dev/null" && !strings.HasSuffix(target, "log")
}

func isTee(statement *syntax.Stmt) bool {
	call, isCall := statement.Cmd.(*syntax.CallExpr)
	return isCall && len(call.Args) > 0 && call.Args[0].Lit() == "tee"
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

// add takes in one call, which runs in a folder. The command may look at its output, or want it to fail.
func (c *Command) add(args []string, dir string, observed, mustFail bool) {
	for len(args) > 0 && (slices.Contains(wrappers, args[0]) || option.MatchString(args[0])) {
		args = args[1:]
	}
	if len(args) == 0 {
		return
	}
	_, program := path.Split(args[0])
	c.Programs = append(c.Programs, program)
	isSourced := program == "." || program == "source"
	fileOption := slices.Index(args, "-f")
	switch {
	case fileOption > 0 && (program == "make" || strings.HasSuffix(program, "awk")):
		args = args[fileOption+1:]
	case interpreters.MatchString(program):
		if at := slices.Index(args, "-c"); at > 0 && at+1 < len(args) && strings.HasSuffix(program, "sh") {
			c.include(Parse("cd "+dir+"\n"+args[at+1]), observed)
			return
		}
		args = args[1:]
		for len(args) > 0 && option.MatchString(args[0]) {
			if args[0] == "-m" && len(args) > 1 && strings.HasPrefix(program, "python") {
				args[1] = strings.ReplaceAll(args[1], ".", "/") + ".py"
			}
			args = args[1:]
		}
		if program != "" && !observed && (len(args) == 0 || args[0] == "") {
			c.RunsUnnamed = true
		}
	case !strings.Contains(args[0], "/"):
		return
	}
	if len(args) == 0 || args[0] == "" {
		return
	}
	script := path.Join(dir, args[0])
	c.Scripts = append(c.Scripts, script)
	// A script that is given nothing to refuse may be one that succeeds when it finds a fault.
	isSubject := observed || mustFail && len(args) > 1
	if !isSubject && (!isSourced || helperPath.MatchString(script)) {
		c.Verdicts = append(c.Verdicts, script)
	}
}

func (c *Command) include(inner Command, observed bool) {
	c.Words = append(c.Words, inner.Words...)
	c.Arguments = append(c.Arguments, inner.Arguments...)
	c.Programs = append(c.Programs, inner.Programs...)
	c.Scripts = append(c.Scripts, inner.Scripts...)
	if !observed {
		c.Verdicts = append(c.Verdicts, inner.Verdicts...)
		c.RunsUnnamed = c.RunsUnnamed || inner.RunsUnnamed
	}
}

// Names reports whether one of the command's words stands for a file.
func (c *Command) Names(file string) bool {
	return slices.ContainsFunc(c.Words, func(word string) bool { return standsFor(word, file) })
}

// standsFor reports whether a command's word stands for a file, by its path or as a glob.
func standsFor(word, file string) bool {
	return word == file || scope.IsGlob(word) && scope.Match(word, file)
}

// readers are programs that only look at files.
var readers = []string{"test", "[", "grep", "cat", "head", "tail", "wc", "jq", "cd", "echo", "exit", "true", "false"}

// OnlyReads is true of a command that runs none of the project's code, so that the files which it names are what it tests.
func (c *Command) OnlyReads() bool { return len(lists.Without(c.Programs, readers)) == 0 }
