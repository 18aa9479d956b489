package agent

import (
	"encoding/json"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
)

func TestOnlyTheStrictSchemaRequiresEveryField(t *testing.T) {
	both, err := schemaOf[PlanAnswer]()
	if err != nil {
		t.Fatal(err)
	}
	for text, strict := range map[string]bool{both.plain: false, both.strict: true} {
		var schema jsonschema.Schema
		err := json.Unmarshal([]byte(text), &schema)
		if err != nil || schema.Properties["goal"] == nil || schema.Properties["question"] == nil {
			t.Fatalf("%s: %v", text, err)
		}
		for _, object := range []*jsonschema.Schema{&schema, schema.Properties["files"].Items, schema.Properties["parts"].Items} {
			if (len(object.Required) == len(object.Properties)) != strict || (object.AdditionalProperties != nil) != strict {
				t.Errorf("strict is %t, but the schema is %s", strict, text)
			}
		}
	}
}
