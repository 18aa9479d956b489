// Package lists has the few operations on slices that the standard library lacks. None changes its arguments.
package lists

import "slices"

// Keep returns the items that pass a test.
func Keep[T any](items []T, wanted func(T) bool) []T {
	var kept []T
	for _, item := range items {
		if wanted(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// Without returns the items that are not among the others.
func Without[T comparable](items, others []T) []T {
	return Keep(items, func(item T) bool { return !slices.Contains(others, item) })
}

// Map returns what a function makes of each item.
func Map[T, U any](items []T, convert func(T) U) []U {
	var converted []U
	for _, item := range items {
		converted = append(converted, convert(item))
	}
	return converted
}

// First returns at most that many items from the start.
func First[T any](items []T, most int) []T { return items[:min(len(items), most)] }
