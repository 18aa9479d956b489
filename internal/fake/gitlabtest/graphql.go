package gitlabtest

import (
	_ "embed"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/validator"
)

//go:embed schema.graphql
var schemaText string

const maxComplexity = 250

// resolver gives the value of a field: a scalar, nil, a resolver or a list of them.
type resolver func(field string, args arguments) any

type arguments map[string]any

func (a arguments) text(name string) string {
	text, _ := a[name].(string)
	return text
}

func (a arguments) number(name string) int {
	number, _ := strconv.Atoi(fmt.Sprint(a[name]))
	return number
}

func (a arguments) list(name string) (texts []string) {
	entries, _ := a[name].([]any)
	for _, entry := range entries {
		texts = append(texts, fmt.Sprint(entry))
	}
	return texts
}

func (o object) resolver() resolver {
	return func(field string, _ arguments) any { return o[field] }
}

func (p *Project) graphQL() handler {
	schema := gqlparser.MustLoadSchema(&ast.Source{Name: "schema.graphql", Input: schemaText})
	failed := func(message string) (int, any) {
		return http.StatusOK, object{"errors": []object{{"message": message}}}
	}
	return func(c call) (int, any) {
		document, problems := gqlparser.LoadQueryWithRules(schema, c.params.Query, nil)
		if problems != nil {
			return failed(problems.Error())
		}
		operation := document.Operations[0]
		variables, err := validator.VariableValues(schema, operation, c.params.Variables)
		if err != nil {
			return failed(err.Error())
		}
		if cost := complexity(operation.SelectionSet, variables); cost > maxComplexity {
			return failed(fmt.Sprintf("Query has complexity of %d, which exceeds max complexity of %d", cost, maxComplexity))
		}
		if p.timesOut(operation, variables) {
			return failed("Request timed out. Please try a less complex query or a smaller set of records.")
		}
		return http.StatusOK, object{"data": execute(resolver(p.root), operation.SelectionSet, variables)}
	}
}

func (p *Project) timesOut(query *ast.OperationDefinition, variables map[string]any) bool {
	list := query.SelectionSet[0].(*ast.Field).SelectionSet[0].(*ast.Field)
	if p.quirks.SlowAbove == 0 || !strings.HasSuffix(list.Name, "s") {
		return false
	}
	isNotes := func(selection ast.Selection) bool { return selection.(*ast.Field).Name == "notes" }
	withThreads := slices.ContainsFunc(list.SelectionSet[0].(*ast.Field).SelectionSet, isNotes)
	return withThreads && pageLength(list.ArgumentMap(variables)) > p.quirks.SlowAbove
}

// complexity counts one for each field, and adds a hundredth for each entry that a connection may hold.
func complexity(fields ast.SelectionSet, variables map[string]any) (total int) {
	for _, selection := range fields {
		field := selection.(*ast.Field)
		cost := 1 + complexity(field.SelectionSet, variables)
		if strings.HasSuffix(field.Definition.Type.Name(), "Connection") {
			cost += cost * pageLength(field.ArgumentMap(variables)) / 100
		}
		total += cost
	}
	return total
}

func execute(value any, fields ast.SelectionSet, variables map[string]any) any {
	switch value := value.(type) {
	case resolver:
		result := make(object, len(fields))
		for _, selection := range fields {
			field := selection.(*ast.Field)
			var args arguments
			if len(field.Arguments) > 0 {
				args = field.ArgumentMap(variables)
			}
			result[field.Alias] = execute(value(field.Name, args), field.SelectionSet, variables)
		}
		return result
	case []resolver:
		results := make([]any, len(value))
		for i, entry := range value {
			results[i] = execute(entry, fields, variables)
		}
		return results
	}
	return value
}

func pageLength(args arguments) int {
	if asked := args.number("first") + args.number("last"); asked > 0 {
		return min(asked, 100)
	}
	return 100
}

// connection serves a page of a list whose keys rise. What show turns to nil is dropped after paging.
func connection[T any](list []T, args arguments, key func(T) int, show func(T) resolver) resolver {
	for args["after"] != nil && len(list) > 0 && key(list[0]) <= args.number("after") {
		list = list[1:]
	}
	length := min(pageLength(args), len(list))
	if args["last"] != nil {
		list = list[len(list)-length:]
	}
	info := object{"hasNextPage": length < len(list)}
	nodes := []resolver{}
	for _, entry := range list[:length] {
		info["endCursor"] = strconv.Itoa(key(entry))
		if shown := show(entry); shown != nil {
			nodes = append(nodes, shown)
		}
	}
	return object{"nodes": nodes, "pageInfo": info.resolver()}.resolver()
}
