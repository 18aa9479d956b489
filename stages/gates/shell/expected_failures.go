package shell

import (
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// expectedFailures finds the calls that a script wants to fail. Nobody wants that of a test, so such a call starts the program that
// is being tested, with something that it must refuse.
func expectedFailures(file *syntax.File) map[*syntax.CallExpr]bool {
	found := map[*syntax.CallExpr]bool{}
	// alarms are the conditions whose success makes the script fail.
	alarms := map[*syntax.Stmt]bool{}
	// branches are the other conditions, which say nothing of what the script wants.
	branches := map[*syntax.Stmt]bool{}
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.IfClause:
			for _, condition := range node.Cond {
				alarms[condition] = slices.ContainsFunc(node.Then, givesUp)
				branches[condition] = !alarms[condition]
			}
		case *syntax.BinaryCmd:
			alarms[node.X] = node.Op == syntax.AndStmt && givesUp(node.Y)
		case *syntax.Stmt:
			call, isCall := node.Cmd.(*syntax.CallExpr)
			if isCall && !branches[node] && node.Negated != alarms[node] {
				found[call] = true
			}
		}
		return true
	})
	return found
}

// givesUp reports whether a statement ends its script or function in failure.
func givesUp(statement *syntax.Stmt) bool {
	if block, isBlock := statement.Cmd.(*syntax.Block); isBlock {
		return slices.ContainsFunc(block.Stmts, givesUp)
	}
	call, isCall := statement.Cmd.(*syntax.CallExpr)
	if !isCall || len(call.Args) == 0 {
		return false
	}
	words := literals(call.Args)
	isExit := words[0] == "exit" || words[0] == "return"
	return words[0] == "false" || words[0] == "fail" || isExit && len(words) == 2 && words[1] != "0"
}
