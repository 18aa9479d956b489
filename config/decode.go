package config

import (
	"fmt"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// decode sets what the file gives at a location, and leaves the rest of the target as it is.
func (at location) decode(target reflect.Value) {
	if !at.given() || at.errors.err != nil {
		return
	}
	switch target.Kind() {
	case reflect.Struct:
		at.decodeStruct(target)
	case reflect.Map:
		at.decodeMap(target)
	case reflect.Slice:
		at.decodeList(target)
	default:
		if at.expect(scalar, "write one value, in quotes if it holds brackets or a colon") {
			at.decodeScalar(target)
		}
	}
}

// expect reports whether the value has a shape, and fails if it does not.
func (at location) expect(want shape, fix string) bool {
	if at.node.shape != want {
		at.fail(fmt.Sprintf("is %s, not %s", at.node.shape, want), fix)
	}
	return at.node.shape == want
}

// keysOf returns the keys of a struct type, and the field behind each.
func keysOf(t reflect.Type) (keys []string, fields [][]int) {
	for _, field := range reflect.VisibleFields(t) {
		key := field.Tag.Get("yaml")
		if key != "-" && !field.Anonymous {
			keys = append(keys, key)
			fields = append(fields, field.Index)
		}
	}
	return keys, fields
}

func (at location) decodeStruct(target reflect.Value) {
	keys, fields := keysOf(target.Type())
	if !at.expect(mapping, fmt.Sprintf("write {%s: ...}, with any of the keys %s", keys[0], strings.Join(keys, ", "))) {
		return
	}
	for _, key := range at.node.keys() {
		i := slices.Index(keys, key)
		if i < 0 {
			at.failUnknownKey(key, keys)
			return
		}
		at.key(key).decode(target.FieldByIndex(fields[i]))
	}
}

func (at location) failUnknownKey(key string, known []string) {
	unknown := at.key(key)
	// What follows a colon with no space is part of the key, and may be a secret.
	if name, _, joined := strings.Cut(key, ":"); joined {
		at.errors.add(unknown.line, fmt.Sprintf("%q runs into its value", name), "put a space after the colon")
		return
	}
	fix := suggest(key, known)
	projectKeys, _ := keysOf(reflect.TypeFor[Project]())
	if slices.Contains(projectKeys, key) {
		fix = "move it directly under an entry of projects, or under defaults"
	}
	at.errors.add(unknown.line, fmt.Sprintf("unknown key %q", unknown.path), fix)
}

func (at location) decodeMap(target reflect.Value) {
	if !at.expect(mapping, "write {name: {...}}") {
		return
	}
	target.Set(reflect.MakeMap(target.Type()))
	for _, key := range at.node.keys() {
		value := reflect.New(target.Type().Elem()).Elem()
		at.key(key).decode(value)
		target.SetMapIndex(reflect.ValueOf(key), value)
	}
}

// severalNames finds a comma outside the braces of a glob.
var severalNames = regexp.MustCompile(`^[^{]*,`)

func (at location) decodeList(target reflect.Value) {
	length := len(at.node.items)
	loneText := target.Type().Elem().Kind() == reflect.String && at.node.shape == scalar
	switch {
	case !loneText:
		at.expect(list, `start each entry with "- "`)
	case severalNames.MatchString(at.node.text), at.isCommand() && len(strings.Fields(at.node.text)) > 1:
		at.expect(list, "write its parts as [first, second]")
	default:
		length = 1 // A lone value stands for a list of one.
	}
	target.Set(reflect.MakeSlice(target.Type(), length, length))
	for i := range length {
		if !at.item(i).given() {
			at.item(i).fail("has an empty entry", "fill it in, quote it or remove it")
		}
		at.item(i).decode(target.Index(i))
	}
}

func (at location) isCommand() bool { return strings.HasSuffix(at.path, "command") }

func (at location) decodeScalar(target reflect.Value) {
	text := strings.TrimSpace(at.node.text)
	digits := strings.ReplaceAll(text, "_", "")
	switch {
	case target.Type() == reflect.TypeFor[time.Duration]():
		duration, err := time.ParseDuration(strings.ReplaceAll(text, " ", ""))
		if err != nil {
			at.fail("is not a duration", "write a number and a unit, such as 90s, 30m or 2h")
		}
		target.SetInt(int64(duration))
	case target.CanInt():
		number, err := strconv.ParseInt(digits, 10, target.Type().Bits())
		if err != nil {
			at.fail("is not a whole number", "write digits alone, such as 5")
		}
		target.SetInt(number)
	case target.CanFloat():
		number, err := strconv.ParseFloat(digits, 64)
		if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
			at.fail("is not a number", "write digits alone, such as 20 or 2.50")
		}
		target.SetFloat(number)
	case target.Kind() == reflect.Bool:
		yes := slices.Contains([]string{"true", "yes", "on"}, strings.ToLower(text))
		if !yes && !slices.Contains([]string{"false", "no", "off"}, strings.ToLower(text)) {
			at.fail("is neither true nor false", "write one of the two")
		}
		target.SetBool(yes)
	case at.isCommand(): // Spaces may matter in a command's arguments.
		target.SetString(at.node.text)
	default:
		target.SetString(text)
	}
}
