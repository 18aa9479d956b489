.PHONY: check lint test bench

# The same checks as CI. Tests that need an outside program skip without it.
check: lint test

# The linter's cache holds absolute paths. If two checkouts shared it, one would get findings about the other's files.
lint: export GOLANGCI_LINT_CACHE = $(CURDIR)/.lint-cache
lint:
	@unformatted=$$(gofmt -l .); if [ -n "$$unformatted" ]; then echo "run gofmt on: $$unformatted"; exit 1; fi
	go vet ./...
	golangci-lint run

test:
	go test -race ./...

# The figures in docs/performance.md. It needs gitea and bwrap, and an otherwise idle machine.
bench:
	go test -run '^$$' -bench Fold ./markers
	go test -run '^$$' -bench . ./internal/sandbox
	go test -run '^$$' -bench . -benchtime 1x -timeout 0 ./e2e
