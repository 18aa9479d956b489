package githubtest

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"
	"github.com/vektah/gqlparser/v2/validator"
)

// OctokitEnv names a folder in which npm has installed @octokit/openapi,
// @octokit/graphql-schema and @octokit/webhooks-examples.
const OctokitEnv = "THREADSMITH_TEST_OCTOKIT"

// Octokit reads a file of one of those packages.
func Octokit(path string) ([]byte, error) {
	return os.ReadFile(filepath.Join(os.Getenv(OctokitEnv), "node_modules", "@octokit", filepath.FromSlash(path)))
}

type schemas struct {
	rest  *openapi3.T
	graph *ast.Schema
	// checked holds digests of the items of lists, which polls repeat and which are slow to check.
	checked sync.Map
}

var loadSchemas = sync.OnceValues(func() (*schemas, error) {
	var (
		loaded            schemas
		restErr, graphErr error
		both              sync.WaitGroup
	)
	both.Go(func() { loaded.rest, restErr = loadOpenAPI() })
	both.Go(func() { loaded.graph, graphErr = loadGraphQL() })
	both.Wait()
	return &loaded, errors.Join(restErr, graphErr)
})

func loadGraphQL() (*ast.Schema, error) {
	text, err := Octokit("graphql-schema/schema.graphql")
	if err != nil {
		return nil, err
	}
	document, err := parser.ParseSchemas(validator.Prelude, &ast.Source{Name: "schema.graphql", Input: string(text)})
	if err != nil {
		return nil, err
	}
	// GitHub deprecates some fields and not their interfaces, which newer GraphQL forbids.
	for _, definition := range document.Definitions {
		for _, field := range definition.Fields {
			field.Directives = nil
		}
	}
	return validator.ValidateSchemaDocument(document)
}

type description struct {
	OpenAPI    string                                `json:"openapi"`
	Paths      map[string]map[string]json.RawMessage `json:"paths"`
	Components map[string]map[string]json.RawMessage `json:"components"`
}

var reference = regexp.MustCompile(`"#/components/(\w+)/([^"/]+)`)

// loadOpenAPI takes only the fake's operations and what they refer to, since the whole takes seconds.
func loadOpenAPI() (*openapi3.T, error) {
	text, err := Octokit("openapi/generated/api.github.com.json")
	if err != nil {
		return nil, err
	}
	var whole description
	if err := json.Unmarshal(text, &whole); err != nil {
		return nil, err
	}
	part := description{whole.OpenAPI, map[string]map[string]json.RawMessage{}, map[string]map[string]json.RawMessage{}}
	var take func(from, to map[string]map[string]json.RawMessage, group, key string)
	take = func(from, to map[string]map[string]json.RawMessage, group, key string) {
		if to[group] == nil {
			to[group] = map[string]json.RawMessage{}
		}
		if to[group][key] != nil {
			return
		}
		to[group][key] = from[group][key]
		for _, match := range reference.FindAllSubmatch(from[group][key], -1) {
			take(whole.Components, part.Components, string(match[1]), string(match[2]))
		}
	}
	for pattern := range operations() {
		method, path, _ := strings.Cut(pattern, " ")
		if whole.Paths[path][strings.ToLower(method)] == nil {
			return nil, errors.New("GitHub has no operation " + pattern)
		}
		take(whole.Paths, part.Paths, path, strings.ToLower(method))
	}
	text, err = json.Marshal(part)
	if err != nil {
		return nil, err
	}
	return openapi3.NewLoader().LoadFromData(text)
}
