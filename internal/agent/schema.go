package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"threadsmith/internal/secrets"
)

// schemas holds an answer's JSON schema in two forms.
type schemas struct {
	plain string
	// strict requires every property, as OpenAI does. An empty value stands for an absent one.
	strict string
}

func schemaOf[A Answer]() (schemas, error) {
	schema, err := jsonschema.For[A](nil)
	if err != nil {
		return schemas{}, err
	}
	walk(schema, func(s *jsonschema.Schema) {
		if s.Type == "object" {
			s.AdditionalProperties = nil
		}
	})
	plain, plainErr := json.Marshal(schema)
	walk(schema, func(s *jsonschema.Schema) {
		if s.Type == "object" {
			s.Required = slices.Sorted(maps.Keys(s.Properties))
			s.AdditionalProperties = &jsonschema.Schema{Not: &jsonschema.Schema{}}
		}
	})
	strict, strictErr := json.Marshal(schema)
	return schemas{string(plain), string(strict)}, errors.Join(plainErr, strictErr)
}

func walk(schema *jsonschema.Schema, visit func(*jsonschema.Schema)) {
	if schema == nil {
		return
	}
	visit(schema)
	walk(schema.Items, visit)
	for _, property := range schema.Properties {
		walk(property, visit)
	}
}

// instruction asks for the answer in a prompt, for agents that take no schema.
func (s schemas) instruction() string {
	return "\n\n## Your answer\n\nEnd with one JSON object that follows this JSON Schema, and nothing after it.\n\n" + s.plain + "\n"
}

var objectStart = regexp.MustCompile(`\{\s*["}]`)

// lastObject returns the last JSON object in text, which may also hold prose and code fences.
func lastObject(text string) (string, error) {
	var found string
	err := errors.New("it holds no JSON object")
	for {
		start := objectStart.FindStringIndex(text)
		if start == nil {
			return found, err
		}
		text = text[start[0]:]
		length := objectLength(text)
		found = text[:length]
		text = text[length:]
		err = json.Unmarshal([]byte(found), new(json.RawMessage))
		if err != nil {
			err = fmt.Errorf("its JSON is broken: %w", err)
		}
	}
}

// objectLength finds the closing brace even of a broken object, whose inner objects must not pass for answers.
func objectLength(text string) int {
	depth := 0
	inString := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			inString = !inString
		case inString && c == '\\':
			i++
		case !inString && c == '{':
			depth++
		case !inString && c == '}':
			depth--
			if depth == 0 {
				return i + 1
			}
		}
	}
	return len(text)
}

// decode reads, redacts and validates an answer.
func decode[A Answer](object string, known *secrets.Set) (A, error) {
	var raw, answer, none A
	if err := unmarshal(object, &raw); err != nil {
		return none, err
	}
	// Encoding it again undoes any escapes that would hide a secret.
	normal, err := json.Marshal(raw)
	if err != nil {
		return none, err
	}
	if err := unmarshal(known.Redact(string(normal)), &answer); err != nil {
		return none, err
	}
	if err := answer.Validate(); err != nil {
		return none, err
	}
	return answer, nil
}

// unmarshal words a wrong type without the names of Go types.
func unmarshal[T any](object string, into *T) error {
	err := json.Unmarshal([]byte(object), into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		path := strings.Split(wrong.Field, ".")
		return fmt.Errorf("%q cannot hold this %s, where %s belongs", path[len(path)-1], wrong.Value, nameInJSON(wrong.Type.Kind()))
	}
	return err
}

func nameInJSON(kind reflect.Kind) string {
	switch kind {
	case reflect.Struct, reflect.Map:
		return "an object"
	case reflect.Slice:
		return "a list"
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Float64:
		return "a number"
	default:
		return "a whole number"
	}
}
