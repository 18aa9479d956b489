package recipe

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// variables holds values by their names.
type variables map[string]string

// with returns a copy in which the other's values win.
func (v variables) with(other variables) variables {
	both := variables{}
	maps.Copy(both, v)
	maps.Copy(both, other)
	return both
}

// step is a script, with the folder and the variables that it starts with.
type step struct {
	script, dir string
	env         variables
}

// command is one statement of a script.
type command struct {
	text, from, dir string
	env             variables
	// calls holds the words of each program that it calls, with the quotes removed.
	calls [][]string
	// reads names the variables that it uses and does not set.
	reads []string
	// isSimple is set if it is one call, before which variables can be put.
	isSimple bool
	// inVenv is set if it needs Python's virtual environment.
	inVenv bool
	// tools are the commands that must have installed its programs.
	tools []command
}

// split returns a step's commands. It follows `cd` and assignments, so that each command can run without the others.
func (s step) split(from string) (commands []command) {
	file, err := syntax.NewParser().Parse(strings.NewReader(s.script), "")
	if err != nil {
		return nil
	}
	dir, env := path.Clean(s.dir), s.env
	for _, statement := range unchain(file.Stmts) {
		c := newCommand(statement)
		switch assigned := assignments(statement); {
		case assigned != nil:
			env = env.with(assigned)
		case c.isSimple && len(c.calls) == 1 && c.calls[0][0] == "cd":
			dir = enter(dir, strings.Join(c.calls[0][1:], " "))
		default:
			c.from, c.dir, c.env = from, dir, env
			commands = append(commands, c)
		}
	}
	return commands
}

func enter(dir, target string) string {
	if target == "" || target == "-" || path.IsAbs(target) {
		return unknownValue
	}
	return path.Join(dir, target)
}

// unchain takes apart the statements that are joined by &&.
func unchain(statements []*syntax.Stmt) (parts []*syntax.Stmt) {
	for _, statement := range statements {
		if chain, isChain := statement.Cmd.(*syntax.BinaryCmd); isChain && chain.Op == syntax.AndStmt {
			parts = append(parts, unchain([]*syntax.Stmt{chain.X, chain.Y})...)
		} else {
			parts = append(parts, statement)
		}
	}
	return parts
}

// assignments returns what a statement sets, if it does nothing else.
func assignments(statement *syntax.Stmt) (set variables) {
	var assigns []*syntax.Assign
	switch node := statement.Cmd.(type) {
	case *syntax.DeclClause:
		assigns = node.Args
	case *syntax.CallExpr:
		if len(node.Args) == 0 {
			assigns = node.Assigns
		}
	}
	for _, assign := range assigns {
		if assign.Name != nil && assign.Value != nil {
			set = set.with(variables{assign.Name.Value: literal(assign.Value.Parts)})
		}
	}
	return set
}

// literal is a word without its quotes. Any part that the shell would work out is unknown.
func literal(parts []syntax.WordPart) (text string) {
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text += part.Value
		case *syntax.SglQuoted:
			text += part.Value
		case *syntax.DblQuoted:
			text += literal(part.Parts)
		default:
			text += unknownValue
		}
	}
	return text
}

func newCommand(statement *syntax.Stmt) (c command) {
	var text strings.Builder
	// A Builder takes every write.
	_ = syntax.NewPrinter(syntax.SingleLine(true)).Print(&text, statement)
	c.text = strings.TrimSpace(text.String())
	_, isCall := statement.Cmd.(*syntax.CallExpr)
	c.isSimple = isCall && !statement.Negated && !statement.Background
	var set []string
	for node := range syntax.Preorder(statement) {
		switch node := node.(type) {
		case *syntax.CallExpr:
			var call []string
			for _, word := range node.Args {
				call = append(call, literal(word.Parts))
			}
			if call != nil {
				c.calls = append(c.calls, call)
			}
		case *syntax.Assign:
			if node.Name != nil {
				set = append(set, node.Name.Value)
			}
		case *syntax.WordIter:
			set = append(set, node.Name.Value)
		case *syntax.ParamExp:
			// With a default, such as ${NAME:-x}, it needs no value.
			if node.Param != nil && node.Exp == nil && syntax.ValidName(node.Param.Value) {
				c.reads = append(c.reads, node.Param.Value)
			}
		}
	}
	c.reads = slices.DeleteFunc(c.reads, func(name string) bool { return slices.Contains(set, name) })
	return c
}

func (c command) programs() (programs []string) {
	for _, call := range c.calls {
		programs = append(programs, call[0])
	}
	return programs
}

// sameAs overlooks variables, since jobs that differ only in those repeat one check for several versions.
func (c command) sameAs(other command) bool { return c.text == other.text && c.dir == other.dir }

// ciSetting matches the variables that only steer CI, or that would put a secret in the config.
var ciSetting = regexp.MustCompile(`COLOR|TOKEN|_API_KEY$|_VERSION$|CACHE|^(GIT|CI|GITHUB|FF|DOCKER)_|^PATH$`)

// passes reports whether a variable of CI's goes into the command.
func (c command) passes(name string) bool {
	text, isSet := c.env[name]
	isUsable := isSet && syntax.ValidName(name) && !strings.Contains(text, "$") && !strings.Contains(text, "\n")
	return isUsable && (slices.Contains(c.reads, name) || text != "" && !ciSetting.MatchString(name))
}

func quote(word string) string {
	quoted, err := syntax.Quote(word, syntax.LangPOSIX)
	if err != nil {
		return unknownValue
	}
	return quoted
}

// String is the command with all that it needs, for a shell that starts at the top of a checkout.
func (c command) String() string {
	var parts, settings []string
	if c.inVenv {
		parts = append(parts, ". .venv/bin/activate")
	}
	if c.dir != "." {
		parts = append(parts, "cd "+quote(c.dir))
	}
	for _, name := range slices.Sorted(maps.Keys(c.env)) {
		if c.passes(name) {
			settings = append(settings, name+"="+quote(c.env[name]))
		}
	}
	text := c.text
	switch {
	case len(settings) > 0 && c.isSimple && len(c.reads) == 0:
		text = strings.Join(settings, " ") + " " + text
	case len(settings) > 0:
		parts = append(parts, "export "+strings.Join(settings, " "))
	}
	if len(parts) > 0 && !c.isSimple {
		text = "(" + text + ")"
	}
	return strings.Join(append(parts, text), " && ")
}

// enclosed is the command in a form that leaves the shell as it was, so that another can follow.
func (c command) enclosed() string {
	text := c.String()
	if c.isSimple && !strings.Contains(text, " && ") {
		return text
	}
	return "(" + text + ")"
}
