// Package adftest checks documents against Atlassian's published ADF schema.
package adftest

import (
	"encoding/json"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// Specs names the variable that holds the folder of published schemas.
const Specs = "THREADSMITH_TEST_SPECS"

// Schema accepts everything when Specs is not set.
type Schema struct{ compiled *jsonschema.Schema }

var load = sync.OnceValues(func() (*jsonschema.Schema, error) {
	return jsonschema.NewCompiler().Compile(filepath.Join(os.Getenv(Specs), "adf-full.schema.json"))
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
