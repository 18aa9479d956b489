// Package testseed makes a package's property tests quick, and the same on every run.
package testseed

import (
	"flag"
	"strconv"
	"testing"
)

// Main runs the tests with a fixed seed and that many cases for each property. Flags on the command line override both.
func Main(m *testing.M, checks int) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": strconv.Itoa(checks), "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	m.Run()
}
