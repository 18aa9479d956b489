package recipe

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"regexp"
	"strconv"
	"strings"
)

// contexts holds what expressions of Actions can be told, by lower-case names such as "matrix.os".
type contexts map[string]string

// value is the result of an expression. Null is the empty text.
type value struct {
	text  string
	known bool
}

func truth(is bool) value { return value{strconv.FormatBool(is), true} }

func (v value) isTrue() bool  { return v.known && !v.isFalse() }
func (v value) isFalse() bool { return v.known && (v.text == "" || v.text == "false") }

// unknownValue stands in a script for what only a run of CI would know.
const unknownValue = "${VALUE_FROM_CI}"

var embedded = regexp.MustCompile(`(?s)\$\{\{(.*?)\}\}`)

// expand replaces each expression in a text.
func (c contexts) expand(text string) string {
	return embedded.ReplaceAllStringFunc(text, func(expression string) string {
		if result := c.parse(expression); result.known {
			return result.text
		}
		return unknownValue
	})
}

// mayHold reports whether a job or step with this condition could run.
func (c contexts) mayHold(condition string) bool { return !c.parse(condition).isFalse() }

// operand matches a string, or a name with the bracket that would make it a function.
var operand = regexp.MustCompile(`'(?:[^']|'')*'|[A-Za-z_][\w.*-]*\(?`)

// parse uses Go's parser, since the two languages differ only in their operands. Each that is known is first written
// as a string of Go's, and any other as a bare name.
func (c contexts) parse(expression string) value {
	expression = strings.TrimSuffix(strings.TrimPrefix(strings.TrimSpace(expression), "${{"), "}}")
	inGo := operand.ReplaceAllStringFunc(strings.ReplaceAll(expression, "\n", " "), func(word string) string {
		name := strings.ToLower(word)
		text, known := c[name]
		switch {
		case strings.HasPrefix(word, "'"):
			return strconv.Quote(strings.ReplaceAll(word[1:len(word)-1], "''", "'"))
		case strings.HasSuffix(word, "("):
			return name
		case name == "true" || name == "false":
			return strconv.Quote(name)
		case known, name == "null", strings.HasPrefix(name, "matrix.") && c[unknownMatrix] == "":
			return strconv.Quote(text)
		}
		return "unknown"
	})
	node, err := parser.ParseExpr(inGo)
	if err != nil {
		return value{}
	}
	return evaluate(node)
}

func evaluate(node ast.Expr) value {
	switch node := node.(type) {
	case *ast.BasicLit:
		if text, err := strconv.Unquote(node.Value); err == nil {
			return value{text, true}
		}
		return value{node.Value, true}
	case *ast.ParenExpr:
		return evaluate(node.X)
	case *ast.UnaryExpr:
		inner := evaluate(node.X)
		return value{strconv.FormatBool(inner.isFalse()), inner.known && node.Op == token.NOT}
	case *ast.BinaryExpr:
		return combine(evaluate(node.X), node.Op, evaluate(node.Y))
	case *ast.CallExpr:
		var args []string
		for _, arg := range node.Args {
			result := evaluate(arg)
			if !result.known {
				return value{}
			}
			args = append(args, result.text)
		}
		if function, isNamed := node.Fun.(*ast.Ident); isNamed {
			return call(function.Name, args)
		}
	}
	return value{}
}

func combine(left value, operator token.Token, right value) value {
	isAnd, isOr := operator == token.LAND, operator == token.LOR
	switch {
	case (operator == token.EQL || operator == token.NEQ) && left.known && right.known:
		return truth(strings.EqualFold(left.text, right.text) == (operator == token.EQL))
	case isAnd && left.isFalse(), isOr && left.isTrue():
		return left
	case (isAnd || isOr) && left.known, isAnd && right.isFalse():
		return right
	}
	return value{}
}

func call(name string, args []string) value {
	textTests := map[string]func(string, string) bool{
		"contains": strings.Contains, "startswith": strings.HasPrefix, "endswith": strings.HasSuffix,
	}
	switch {
	case name == "success" || name == "always":
		return truth(true)
	case name == "failure" || name == "cancelled":
		return truth(false)
	case textTests[name] != nil && len(args) == 2:
		return truth(textTests[name](strings.ToLower(args[0]), strings.ToLower(args[1])))
	case name == "format" && len(args) > 0:
		text := args[0]
		for i, arg := range args[1:] {
			text = strings.ReplaceAll(text, fmt.Sprintf("{%d}", i), arg)
		}
		return value{text, true}
	}
	return value{}
}
