package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"threadsmith/internal/expect"
	"threadsmith/internal/workspace/gittest"
	"threadsmith/stages/guidance"
)

// loggedByChores runs the chores of the first few projects, and returns the log. Shop and api have a reliable lesson in common,
// and read one shared file. Site reads the one that is named. Learning fails for shop, whose decisions are no text.
func loggedByChores(t *testing.T, open int, fileOfSite string) string {
	const lesson = "- Keep prices in cents. (tickets: 1, 2)\n"
	dir := t.TempDir()
	settings := "state_dir: state\nprojects:\n"
	add := func(name, shared string, content gittest.Files) {
		const project = "- {name: %s, tracker: {kind: local, path: %q}, host: {kind: local, path: %q},\n" +
			"   learn: {schedule: '0 3 * * *', shared: %s}}\n"
		settings += fmt.Sprintf(project, name, t.TempDir(), gittest.NewRepo(t, content).Dir, shared)
		expect.OK(t, os.WriteFile(filepath.Join(dir, shared), nil, 0o600))
	}
	add("shop", "shared.md", gittest.Files{guidance.LessonsFile: lesson, guidance.DecisionsFile: "a\x00"})
	add("api", "shared.md", gittest.Files{guidance.LessonsFile: lesson})
	add("site", fileOfSite, gittest.Files{"README.md": "A site.\n"})

	var log strings.Builder
	a := newApp(nil, io.Discard, &log)
	a.logRecords()
	a.configFile = filepath.Join(dir, "threadsmith.yaml")
	expect.OK(t, os.WriteFile(a.configFile, []byte(settings), 0o600))
	expect.OK(t, a.loadConfig())
	for _, chore := range a.chores(expect.Value(a.openAll(a.config.Projects[:open]))(t)) {
		if err := chore.Do(t.Context()); (err != nil) != (chore.Project == "shop") {
			t.Fatalf("the chore of %s gave the error %v", chore.Project, err)
		}
	}
	return log.String()
}

func TestAServerOffersALessonOnlyIfItKnowsAllWhoWouldReadIt(t *testing.T) {
	for name, c := range map[string]struct {
		open       int
		fileOfSite string
		offers     int
	}{
		"every project is open":              {3, "shared.md", 1},
		"a reader is on another queue":       {2, "shared.md", 0},
		"the other queue reads another file": {2, "other.md", 1},
	} {
		t.Run(name, func(t *testing.T) {
			expect.Equal(t, strings.Count(loggedByChores(t, c.open, c.fileOfSite), "learn --share"), c.offers)
		})
	}
}
