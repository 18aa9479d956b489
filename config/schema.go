package config

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
)

// Schema describes the file for editors. Load checks more, such as which keys go together.
func Schema(kinds []Kind) *jsonschema.Schema {
	var trackers, hosts []any
	for _, kind := range append(slices.Clone(kinds), Kind{Name: Local, Hosts: true}) {
		trackers = append(trackers, kind.Name)
		if kind.Hosts {
			hosts = append(hosts, kind.Name)
		}
	}
	defaults := defaultProject("")
	defaults.Sandbox.Kind = ""  // It depends on the machine.
	defaults.Scope.Always = nil // It is too long to show.
	project := schemaOf(reflect.ValueOf(defaults))
	keys := project.Properties
	limitTo(keys["tracker"].Properties["kind"], trackers...)
	limitTo(keys["host"].Properties["kind"], hosts...)
	limitTo(keys["autonomy"], AutonomyOff, AutonomyAsk, AutonomyOn, AutonomyYolo, true, false)
	limitTo(keys["forge"], ForgeAgent, ForgeExternal)
	limitTo(keys["visibility"], VisibilityPrivate, VisibilityPublic)
	limitTo(keys["sandbox"].Properties["kind"], asValues(sandboxKinds)...)
	limitTo(keys["sandbox"].Properties["network"], NetworkPrivate, NetworkShared)
	limitTo(keys["commit"].Properties["sign"], "ssh", "openpgp")
	jobs := keys["agent"].Properties["jobs"]
	jobs.PropertyNames = &jsonschema.Schema{Enum: asValues(JobNames())}
	for _, agent := range []*jsonschema.Schema{keys["agent"], jobs.AdditionalProperties} {
		limitTo(agent.Properties["kind"], asValues(agentKinds)...)
		limitTo(agent.Properties["effort"], asValues(efforts)...)
	}

	root := schemaOf(reflect.ValueOf(*defaultConfig()))
	root.Schema = "https://json-schema.org/draft/2020-12/schema"
	root.Title = DefaultFile
	root.Required = []string{"projects"}
	root.Defs = map[string]*jsonschema.Schema{"project": project}
	root.PatternProperties = map[string]*jsonschema.Schema{"^x-": {}}
	root.Properties["defaults"] = &jsonschema.Schema{Ref: "#/$defs/project"}
	root.Properties["projects"] = &jsonschema.Schema{Type: "array", MinItems: new(1), Items: &jsonschema.Schema{Ref: "#/$defs/project"}}
	return root
}

// limitTo lets a key have only some values, or none.
func limitTo(key *jsonschema.Schema, values ...any) {
	key.Types = nil
	key.Enum = append(values, nil)
}

func asValues(names []string) []any {
	values := make([]any, len(names))
	for i, name := range names {
		values[i] = name
	}
	return values
}

// schemaOf takes a value that holds the defaults. Any key may be left empty.
func schemaOf(value reflect.Value) *jsonschema.Schema {
	t := value.Type()
	of := func(types ...string) *jsonschema.Schema { return &jsonschema.Schema{Types: append(types, "null")} }
	var schema *jsonschema.Schema
	shown := value.Interface()
	switch {
	case t.Kind() == reflect.Struct:
		schema = of("object")
		keys, fields := keysOf(t)
		schema.Properties = map[string]*jsonschema.Schema{}
		schema.PropertyOrder = keys
		schema.AdditionalProperties = &jsonschema.Schema{Not: &jsonschema.Schema{}}
		for i, key := range keys {
			schema.Properties[key] = schemaOf(value.FieldByIndex(fields[i]))
		}
		return schema
	case t.Kind() == reflect.Map:
		schema = of("object")
		schema.AdditionalProperties = schemaOf(reflect.Zero(t.Elem()))
	case t.Kind() == reflect.Slice:
		schema = of("array")
		if t.Elem().Kind() == reflect.String {
			schema = of("array", "string")
		}
		schema.Items = schemaOf(reflect.Zero(t.Elem()))
	case t == reflect.TypeFor[time.Duration]():
		schema = of("string", "integer")
		schema.Pattern = `^(0|([0-9.]+ *(ns|us|µs|ms|s|m|h) *)+)$`
		// The only duration that needs no unit is 0.
		schema.Minimum = new(0.0)
		schema.Maximum = new(0.0)
		shown = strings.Replace(time.Duration(value.Int()).String(), "m0s", "m", 1)
	case value.CanInt():
		schema = of("integer")
	case value.CanFloat():
		schema = of("number")
	case t.Kind() == reflect.Bool:
		schema = of("boolean")
	default:
		schema = of("string", "number", "boolean") // Load reads 007 and true as text.
	}
	if !value.IsZero() {
		schema.Default, _ = json.Marshal(shown) // It holds nothing that JSON refuses.
	}
	return schema
}
