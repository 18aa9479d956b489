package githubtest

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/validator"
)

func (s *schemas) checkREST(pattern string, c call, r reply) error {
	method, path, _ := strings.Cut(pattern, " ")
	item := s.rest.Paths.Value(path)
	operation := item.GetOperation(method)
	for name := range c.URL.Query() {
		// The description leaves out the cursor that GitHub puts in Link.
		if name != "after" && operation.Parameters.GetByInAndName(openapi3.ParameterInQuery, name) == nil {
			return fmt.Errorf("there is no parameter %q", name)
		}
	}
	options := &openapi3filter.Options{
		SkipSettingDefaults: true,
		// It lists only some of the refusals.
		IncludeResponseStatus: r.status < http.StatusBadRequest,
	}
	options.WithCustomSchemaErrorFunc(func(err *openapi3.SchemaError) string {
		return fmt.Sprint(strings.Join(err.JSONPointer(), "."), ": ", err.Reason, " ", err.Origin)
	})
	request := &openapi3filter.RequestValidationInput{
		Request: c.Clone(c.Context()), PathParams: map[string]string{}, Options: options,
		Route: &routers.Route{Spec: s.rest, Path: path, PathItem: item, Method: method, Operation: operation},
	}
	request.Request.Body = io.NopCloser(bytes.NewReader(c.body))
	for _, parameter := range operation.Parameters {
		request.PathParams[parameter.Value.Name] = c.PathValue(parameter.Value.Name)
	}
	if items, isList := r.body.([]object); isList {
		r.body = where(items, func(item object) bool { return s.isNew(pattern, item) })
	}
	body, err := json.Marshal(r.body)
	response := &openapi3filter.ResponseValidationInput{
		RequestValidationInput: request, Status: r.status, Options: options, Header: http.Header{"Content-Type": {"application/json"}},
	}
	requestErr := openapi3filter.ValidateRequest(c.Context(), request)
	responseErr := openapi3filter.ValidateResponse(c.Context(), response.SetBodyBytes(body))
	return errors.Join(err, requestErr, responseErr)
}

func (s *schemas) isNew(pattern string, item object) bool {
	text, _ := json.Marshal(item) // What cannot be written fails where the reply is sent.
	_, known := s.checked.LoadOrStore(sha256.Sum256(append(text, pattern...)), true)
	return !known
}

// checkQuery also gives each field of the document its definition.
func (s *schemas) checkQuery(document *ast.QueryDocument, variables map[string]any) error {
	if problems := validator.ValidateWithRules(s.graph, document, nil); len(problems) > 0 {
		return problems
	}
	_, err := validator.VariableValues(s.graph, document.Operations[0], variables)
	return err
}

// checkValue checks one field's value, and leaves a node's own fields to later calls.
func (s *schemas) checkValue(want *ast.Type, value any) error {
	definition := s.graph.Types[want.Name()]
	fits := false
	switch value := value.(type) {
	case nil, problem:
		fits = !want.NonNull
	case []object:
		fits = want.Elem != nil && !slices.ContainsFunc(value, func(node object) bool { return s.checkValue(want.Elem, node) != nil })
	case object:
		kind, named := value["__typename"]
		fits = definition.IsCompositeType() && want.Elem == nil && (!named && !definition.IsAbstractType() ||
			slices.ContainsFunc(s.graph.GetPossibleTypes(definition), func(d *ast.Definition) bool { return d.Name == kind }))
	case string:
		fits = slices.Contains([]string{
			"String", "ID", "URI", "BigInt", "GitObjectID",
		}, want.NamedType) || definition.EnumValues.ForName(value) != nil
	case int, int64:
		fits = want.NamedType == "Int"
	case bool:
		fits = want.NamedType == "Boolean"
	case time.Time:
		fits = want.NamedType == "DateTime"
	}
	if !fits {
		return fmt.Errorf("%.100v is no %s", value, want)
	}
	return nil
}
