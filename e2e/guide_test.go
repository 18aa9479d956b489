package e2e

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"al.essio.dev/pkg/shellescape"
	"github.com/rogpeppe/go-internal/txtar"

	"threadsmith/config"
	"threadsmith/internal/expect"
	"threadsmith/internal/testneed"
	"threadsmith/tracker"
	"threadsmith/tracker/trackertest"
)

var updateGuide = flag.Bool("update", false, "rewrite the output that the guide shows")

// guide gathers what a newcomer sees, by its place in docs/guide.md.
type guide struct {
	*newcomer
	shown map[string]string
}

// varying holds what differs from run to run, and what the guide shows in its place.
var varying = [][2]string{
	{`http://127\.0\.0\.1:\d+`, "https://git.example.com"},
	{`127\.0\.0\.1(:\d+)?`, "git.example.com"},
	{`shop-[0-9a-f]+`, "shop"},
	{`\b[0-9a-f]{40}\b`, "4f1c9e2b7a6d3c58e0b1f2a9d7c4e6b3a5d80c17"},
	{`\b[0-9a-f]{10}\b`, "9d425b6091"},
	{`\b[0-9a-f]{7}\b`, "774b13a"},
	{`\b(\d+m)?\d+(\.\d+)?m?s\b`, "1s"},
	{`(?s)\s*<details>\s*<summary>[^\n]*</summary>\s*` + "`threadsmith v=.*", ""},
	{`(?m) +$`, ""},
}

func (g *guide) steady(text string) string {
	text = strings.NewReplacer(g.top, "~/shop", g.dir, "~", g.agent.dir, "~/agent", trunk, "main").Replace(text)
	for _, pair := range varying {
		text = regexp.MustCompile(pair[0]).ReplaceAllLiteralString(text, pair[1])
	}
	return strings.TrimSpace(text) + "\n"
}

// runs shows a command with all that it prints.
func (g *guide) runs(place string, args ...string) {
	g.Helper()
	typed := "$ threadsmith " + shellescape.QuoteCommand(args) + "\n"
	g.shown[place] = "```console\n" + typed + g.steady(g.types(0, args...)) + "```\n"
}

// quotes shows a comment as the tracker would.
func (g *guide) quotes(place, comment string) {
	for line := range strings.Lines(g.steady(comment)) {
		g.shown[place] += strings.TrimRight("> "+line, " \n") + "\n"
	}
}

func TestTheGuideShowsWhatHappens(t *testing.T) {
	w := on(t, "gitea")
	testneed.Program(t, "make")
	archive := expect.Value(txtar.ParseFile("testdata/guide/shop.txtar"))(t)
	shop := files{}
	for _, file := range archive.Files {
		if folder, name, _ := strings.Cut(file.Name, "/"); folder == "shop" {
			shop[name] = string(file.Data)
		} else {
			w.agent.does(name, string(file.Data))
		}
	}
	g := &guide{newcomer: newNewcomer(w), shown: map[string]string{}}
	w.push(trunk, trunk, shop)
	g.inClone("pull", "--quiet")
	must(w, os.Symlink(testneed.Program(t, "bwrap"), filepath.Join(g.bin, "bwrap")))
	// init only looks for the agent. The config then names the scripted one.
	g.install("claude", "exit 1")
	g.tokens = []string{"GITEA_TOKEN=" + tokenHeldBy(w, trackertest.Bridge)}
	g.sandbox = ""
	g.folder = g.top

	g.runs("init", "init")
	g.shown["config"] = "```yaml\n" + g.steady(g.file(config.DefaultFile)) + "```\n"
	g.useScriptedAgent()
	// The repository's own name varies in length, and would shift the columns of tables.
	named := strings.Replace(g.file(config.DefaultFile), "- tracker:", "- name: shop\n    tracker:", 1)
	must(w, os.WriteFile(filepath.Join(g.top, config.DefaultFile), []byte(named), 0o644))
	g.runs("doctor", "doctor")
	g.runs("new", "new", "Expired discount codes still work")
	k := ticket{w, "1"}
	g.runs("first scan", "scan")
	g.quotes("plan", k.last("PLAN"))

	k.say("approve")
	g.runs("second scan", "scan")
	g.quotes("forged", k.last("FORGED"))
	g.quotes("review", k.last("REVIEW"))

	pull := k.pull()
	w.forge.Remark(writer, pull.ID, tracker.Remark{Path: "cart.sh", Line: 6, Body: "Please say why it failed."})
	g.runs("third scan", "scan")
	thread := w.feedback(pull.ID).Discussions[0].Comments
	g.quotes("reply", thread[len(thread)-1].Body)
	g.runs("status", "status")

	w.forge.Squash(pull.ID)
	g.runs("last scan", "scan")
	expect.Page(t, "../docs/guide.md", g.shown, *updateGuide)
}
