package githubtest

import (
	"fmt"
	"strconv"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"
)

// A node of the graph is an object with a __typename. Its fields hold plain
// values, nodes, lists of nodes, or a resolver that gives one of those.
type resolver func(arguments) any

type arguments map[string]any

func (a arguments) text(name string) string {
	text, _ := a[name].(string)
	return text
}

// number takes a literal, a variable or a cursor.
func (a arguments) number(name string) int {
	number, _ := strconv.ParseFloat(fmt.Sprint(a[name]), 64)
	return int(number)
}

func (a arguments) group(name string) arguments {
	group, _ := a[name].(map[string]any)
	return group
}

// problem, given by a resolver, makes its field null and is listed beside the data.
type problem struct {
	Type    string `json:"type"`
	Message string `json:"message"`
}

func unresolved(what any) problem {
	return problem{"NOT_FOUND", fmt.Sprintf("Could not resolve to %v.", what)}
}

type graphRequest struct {
	Query     string
	Variables map[string]any
}

func (s *Server) graphQL(c call) reply {
	req := input[graphRequest](c)
	document, err := parser.ParseQuery(&ast.Source{Input: req.Query})
	if err == nil && s.schemas != nil {
		err = s.schemas.checkQuery(document, req.Variables)
	}
	if err != nil {
		s.t.Errorf("%.300s breaks GitHub's GraphQL schema: %v", req.Query, err)
		return ok(object{"errors": []problem{{Message: err.Error()}}})
	}
	e := &execution{server: s, variables: req.Variables}
	data := e.resolve(s.root(c.by), document.Operations[0].SelectionSet)
	if len(e.problems) > 0 {
		return ok(object{"data": data, "errors": e.problems})
	}
	return ok(object{"data": data})
}

type execution struct {
	server    *Server
	variables map[string]any
	problems  []problem
}

func (e *execution) resolve(value any, selections ast.SelectionSet) any {
	switch value := value.(type) {
	case problem:
		e.problems = append(e.problems, value)
		return nil
	case []object:
		return each(value, func(node object) any { return e.resolve(node, selections) })
	case object:
		result := object{}
		e.fill(result, value, selections)
		return result
	}
	return value
}

func (e *execution) fill(result, node object, selections ast.SelectionSet) {
	for _, selection := range selections {
		switch selection := selection.(type) {
		case *ast.InlineFragment:
			if selection.TypeCondition == node["__typename"] {
				e.fill(result, node, selection.SelectionSet)
			}
		case *ast.Field:
			result[selection.Alias] = e.resolve(e.field(node, selection), selection.SelectionSet)
		default:
			e.server.t.Errorf("the fake knows no named fragments")
		}
	}
}

func (e *execution) field(node object, field *ast.Field) any {
	value, known := node[field.Name]
	if !known {
		e.server.t.Errorf("the fake's %v has no field %s", node["__typename"], field.Name)
	}
	if resolve, ok := value.(resolver); ok {
		given := arguments{}
		for _, argument := range field.Arguments {
			given[argument.Name], _ = argument.Value.Value(e.variables) // The parser has read it.
		}
		value = resolve(given)
	}
	if schemas := e.server.schemas; schemas != nil {
		if err := schemas.checkValue(field.Definition.Type, value); err != nil {
			e.server.t.Errorf("the fake's %v.%s breaks GitHub's GraphQL schema: %v", node["__typename"], field.Name, err)
		}
	}
	return value
}

// connection pages items, of which it shows those that render gives a node for.
// A cursor is a place in items, so it holds while the list only grows.
func connection[T any](items []T, render func(T) object) resolver {
	return func(given arguments) any {
		size, start := given.number("first"), given.number("after")
		if last := given.number("last"); last > 0 {
			size, start = last, max(0, len(items)-last)
		}
		if size < 1 || size > 100 {
			return problem{"EXCESSIVE_PAGINATION", "A connection needs a `first` or `last` of at most 100."}
		}
		nodes := []object{}
		var end any
		more := false
		for at := start; at < len(items) && !more; at++ {
			if node := render(items[at]); node != nil {
				more = len(nodes) == size
				if !more {
					nodes = append(nodes, node)
					end = strconv.Itoa(at + 1)
				}
			}
		}
		return object{"nodes": nodes, "pageInfo": object{"hasNextPage": more, "endCursor": end}}
	}
}
