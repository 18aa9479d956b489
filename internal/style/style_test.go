package style

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"
)

// eachFile parses every Go file of the repository.
func eachFile(t *testing.T, visit func(path string, positions *token.FileSet, file *ast.File)) {
	t.Helper()
	positions := token.NewFileSet()
	err := filepath.WalkDir("../..", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == "testdata", entry.IsDir() && entry.Name() == ".git":
			return fs.SkipDir
		case filepath.Ext(path) != ".go":
			return nil
		}
		file, err := parser.ParseFile(positions, path, nil, parser.ParseComments|parser.SkipObjectResolution)
		if err == nil {
			visit(path, positions, file)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestNoConditionHidesAnAssignment(t *testing.T) {
	eachFile(t, func(_ string, positions *token.FileSet, file *ast.File) {
		for node := range ast.Preorder(file) {
			var first ast.Stmt
			switch node := node.(type) {
			case *ast.IfStmt:
				first = node.Init
			case *ast.SwitchStmt:
				first = node.Init
			}
			// A declaration is fine, since its names end with the statement.
			if assignment, ok := first.(*ast.AssignStmt); first != nil && (!ok || assignment.Tok != token.DEFINE) {
				t.Errorf("%s: give the statement before the condition a line of its own", positions.Position(first.Pos()))
			}
		}
	})
}

func TestEveryPackageSaysWhatItIsFor(t *testing.T) {
	described := map[string]bool{}
	eachFile(t, func(path string, _ *token.FileSet, file *ast.File) {
		if folder := filepath.Dir(path); !strings.HasSuffix(path, "_test.go") {
			described[folder] = described[folder] || file.Doc != nil
		}
	})
	for folder, hasComment := range described {
		if !hasComment {
			t.Errorf("%s has no package comment", folder)
		}
	}
}
