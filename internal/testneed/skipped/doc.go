// Package skipped makes a plain `go test ./...` say which suites it skipped.
//
// The go command shows nothing that a passing package prints, and it does not run a package whose result it has cached.
// So this package's TestMain writes its notice past the go command, and runs no tests, which leaves nothing to cache.
package skipped
