package agent

import (
	"encoding/json"

	"github.com/tailscale/hujson"
)

// object is JSON from one of the agents' own files, whose other entries must survive as they are.
// A path that leads nowhere reads as empty.
type object json.RawMessage

// lenientObject takes JSON that may have comments and trailing commas.
func lenientObject(data []byte) object {
	standard, _ := hujson.Standardize(data) // What is no JSON has no fields.
	return standard
}

// fields returns nil for any value but an object.
func (o object) fields() map[string]json.RawMessage {
	var entries map[string]json.RawMessage
	_ = json.Unmarshal(o, &entries)
	return entries
}

func objectOf(entries map[string]json.RawMessage) object {
	data, _ := json.Marshal(entries) // Each entry is JSON already.
	return data
}

func (o object) child(path ...string) object {
	for _, name := range path {
		o = object(o.fields()[name])
	}
	return o
}

func (o object) text(path ...string) (text string) {
	_ = json.Unmarshal(o.child(path...), &text)
	return text
}

func (o object) number(path ...string) (number float64) {
	_ = json.Unmarshal(o.child(path...), &number)
	return number
}

// with returns a copy that has a value at a path.
func (o object) with(value object, path ...string) object {
	if len(path) == 0 {
		return value
	}
	entries := o.fields()
	if entries == nil {
		entries = map[string]json.RawMessage{}
	}
	entries[path[0]] = json.RawMessage(o.child(path[0]).with(value, path[1:]...))
	return objectOf(entries)
}

func (o object) withText(text string, path ...string) object {
	value, _ := json.Marshal(text) // A string always encodes.
	return o.with(value, path...)
}

func (o object) without(names ...string) object {
	entries := o.fields()
	for _, name := range names {
		delete(entries, name)
	}
	return objectOf(entries)
}
