// Package adftest checks documents against Atlassian's published ADF schema.
package adftest

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// Specs names the variable that holds the folder of published schemas.
const Specs = "THREADSMITH_TEST_SPECS"

// Schema accepts everything when Specs is not set.
type Schema struct{ compiled *jsonschema.Schema }

func schemaFile() string { return filepath.Join(os.Getenv(Specs), "adf-full.schema.json") }

var load = sync.OnceValues(func() (*jsonschema.Schema, error) {
	return jsonschema.NewCompiler().Compile(schemaFile())
})

// Load reads the schema.
func Load(t testing.TB) Schema {
	t.Helper()
	if os.Getenv(Specs) == "" {
		return Schema{}
	}
	compiled, err := load()
	if err != nil {
		t.Fatal(err)
	}
	return Schema{compiled}
}

// Check says why a document is not valid ADF.
func (s Schema) Check(doc json.RawMessage) error {
	var value any
	if err := json.Unmarshal(doc, &value); err != nil || s.compiled == nil {
		return err
	}
	return s.compiled.Validate(value)
}

// NodeTypes lists every type of node that the schema knows, or none when Specs is not set.
func NodeTypes(t testing.TB) (names []string) {
	t.Helper()
	if os.Getenv(Specs) == "" {
		return nil
	}
	text, err := os.ReadFile(schemaFile())
	var schema struct {
		Definitions map[string]struct {
			Properties struct{ Type struct{ Enum []string } }
		}
	}
	if err := cmp.Or(err, json.Unmarshal(text, &schema)); err != nil {
		t.Fatal(err)
	}
	for name, definition := range schema.Definitions {
		if strings.HasSuffix(name, "_node") {
			names = append(names, definition.Properties.Type.Enum...)
		}
	}
	return names
}
