package sandbox_test

import (
	"fmt"
	"testing"

	"threadsmith/internal/sandbox"
)

// BenchmarkBuild times the build of a small Go program that uses net/http, after a change to its own code.
func BenchmarkBuild(b *testing.B) {
	const build = `printf 'module m\n' >go.mod; printf 'package main\nimport _ "net/http"\nfunc main() { print(%d) }' >main.go
		CGO_ENABLED=0 go build -buildvcs=false -o /dev/null`
	f := newFixture(b, sandbox.Bubblewrap)
	session := f.open()
	changes := 0
	measure := func(name string, before func()) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				before()
				changes++
				f.want(fmt.Sprintf(build, changes), "")
			}
		})
	}
	reset := func() { must(b, session.Reset()) }
	measure("cold", reset)
	measure("warm in a plain folder", func() {})
	session.KeepCache()
	measure("warm in a later job", reset)
}
