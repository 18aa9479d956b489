package scope

import "testing"

func TestBounds(t *testing.T) {
	protected := []string{".github/workflows/**", "threadsmith.yaml"}
	always := []string{"**/go.sum"}
	for _, c := range []struct {
		planned, path string
		open, want    bool
	}{
		{"cart.go", "cart.go", false, true},
		{"cart.go", "cart.go.bak", false, false},
		{"cart.go", "lib/cart.go", false, false},
		{"./lib/", "lib/deep/cart.go", false, true},
		{"lib", "library.go", false, false},
		{"lib/*.go", "lib/cart.go", false, true},
		{"lib/*.go", "lib/deep/cart.go", false, false},
		{"app/[id].tsx", "app/[id].tsx", false, true},
		{"cart.go", "tools/go.sum", false, true},
		{"cart.go", "other.go", true, true},
		{"cart.go", ".github/workflows/ci.yml", true, false},
		{"cart.go", ".GitHub/workflows/ci.yml", true, false},
		{"**", ".github/workflows/ci.yml", false, false},
		{"**/*.yml", ".github/workflows/ci.yml", false, false},
		{".", "threadsmith.yaml", false, false},
		{".github/workflows/ci.yml", ".github/workflows/ci.yml", false, true},
		{".github/workflows/ci.yml", ".github/workflows/deploy.yml", false, false},
		{".github/workflows/*.yml", ".github/workflows/deploy.yml", false, true},
	} {
		bounds := Bounds{Planned: []string{c.planned}, Open: c.open, Protected: protected, Always: always}
		if got := bounds.Allows(c.path); got != c.want {
			t.Errorf("%+v: got %t", c, got)
		}
	}
}

func TestOverlap(t *testing.T) {
	for _, c := range []struct {
		a, b string
		want bool
	}{
		{"a.go", "a.go", true},
		{"a.go", "b.go", false},
		{"migrations/**", "migrations/001.sql", true},
		{"migrations/**", "migrations", true},
		{"db/migrations/**", "db", true},
		{"migrations/**", "**/*.sql", true},
		{"migrations/**", "src/**", false},
		{"migrations/*.sql", "**/*.go", false},
		{"**/*.sql", "db", true},
		{"**/*.sql", "Makefile", false},
		{"**/*.sql", "db/main.go", false},
	} {
		if Overlap(c.a, c.b) != c.want || Overlap(c.b, c.a) != c.want {
			t.Errorf("%+v", c)
		}
	}
}
