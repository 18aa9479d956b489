// Package style holds no code. Its tests hold the whole repository to the rules of writing that no linter has.
package style
