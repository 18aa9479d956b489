package e2e

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"threadsmith/config"
	"threadsmith/internal/git"
)

// format1 holds what the first release wrote and printed. When a test here fails, the program is wrong, not the data.
const format1 = "testdata/format1"

// proseKeys are the JSON keys under which the program speaks in its own words, which may change.
var proseKeys = []string{"why", "task", "known", "need", "reason"}

// factPattern finds the data within prose: words such as THE-GOAL and SHOP-1, tickets, commits, addresses, commands and files.
var factPattern = regexp.MustCompile(`\S*[A-Z]{2,}-[A-Z0-9]+\S*|#\d+|\b[0-9a-f]{10}\b|\w+://\S+|(grep -q hello )?[\w-]+\.txt(:\d+)?`)

// missingFacts lists the facts of the release's prose that today's lacks.
func missingFacts(released, today string) (missing []string) {
	for _, match := range factPattern.FindAllString(released, -1) {
		fact := strings.Trim(match, ".,;:()[]`")
		// Each mention is used up, since an item that is named both as red and as to be met is two facts.
		before, after, found := strings.Cut(today, fact)
		today = before + after
		if !found {
			missing = append(missing, fact)
		}
	}
	return missing
}

// differences compares only what the release printed, so that later versions may add keys.
func differences(path string, released, today any) (found []string) {
	if slices.Contains(proseKeys, path[strings.LastIndex(path, ".")+1:]) {
		if missing := missingFacts(fmt.Sprint(released), fmt.Sprint(today)); missing != nil {
			return []string{fmt.Sprintf("%s lacks %q: %v", path, missing, today)}
		}
		return nil
	}
	switch released := released.(type) {
	case map[string]any:
		object, _ := today.(map[string]any)
		for _, key := range slices.Sorted(maps.Keys(released)) {
			// The release's status lists no ignored markers even where there are some. Explain and replay do list them.
			if key != "ignored" || !strings.HasPrefix(path, "status.") {
				found = append(found, differences(path+"."+key, released[key], object[key])...)
			}
		}
		return found
	case []any:
		if list, ok := today.([]any); ok && len(list) == len(released) {
			for i := range released {
				found = append(found, differences(fmt.Sprintf("%s[%d]", path, i), released[i], list[i])...)
			}
			return found
		}
	}
	if !reflect.DeepEqual(released, today) {
		return []string{fmt.Sprintf("%s is %v, but the release printed %v", path, today, released)}
	}
	return nil
}

func checkResults(w *world, folder string) {
	w.Helper()
	results := readJSON[frozenResults](w, filepath.Join(folder, "results.json")).Results
	equal(w, "there are results", len(results) > 0, true)
	for _, result := range results {
		for _, difference := range differences(strings.Join(result.Args, " "), result.Printed, printedFor(w, result)) {
			w.Error(difference)
		}
	}
}

// frozenProject is a working copy of one that the release left.
type frozenProject struct {
	*world
	folder string
	ids    map[string]string
}

func (p frozenProject) titled(title string) ticket { return ticket{p.world, p.ids[title]} }

func onEachFrozenProject(t *testing.T, kinds []string, scenario func(p frozenProject)) {
	t.Parallel()
	for _, kind := range kinds {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			folder := filepath.Join(format1, kind)
			ids := readJSON[frozenResults](t, filepath.Join(folder, "results.json")).Tickets
			scenario(frozenProject{restore(t, folder), folder, ids})
		})
	}
}

func TestFormat1GiteaThreadsReplay(t *testing.T) {
	w := on(t, "local")
	folder := filepath.Join(format1, "gitea")
	must(t, os.CopyFS(w.dir, os.DirFS(folder)))
	checkResults(w, folder)
}

func TestFormat1ProjectsReadTheSame(t *testing.T) {
	onEachFrozenProject(t, frozenTrackers, func(p frozenProject) {
		checkResults(p.world, p.folder)
		// Only the reason tells these two verdicts apart.
		if p.explain(p.ids["reviewed-refuse"]).Why == p.explain(p.ids["reviewed-merge"]).Why {
			p.Error("a refusal reads as a verdict to merge")
		}
	})
}

func TestFormat1WorkGoesOn(t *testing.T) {
	onEachFrozenProject(t, frozenTrackers, func(p frozenProject) {
		// With autonomy off, each command touches only the ticket that it is about.
		p.set("autonomy", "off")
		aPushedForgeIsAdopted(p)
		anApprovedPlanIsForged(p)
		aGateThatFailsAgainTeaches(p)
		aHoldIsRepaired(p)
		aRepairIsReviewed(p)
	})
}

func aPushedForgeIsAdopted(p frozenProject) {
	k := p.titled("never-reported")
	branches := p.git("for-each-ref", "refs/heads")
	p.run("forge", k.id)
	p.has(k.pull().Branch, "never-reported")
	equal(p.world, "agent runs", p.agent.runs("*"), 0)
	equal(p.world, "branches", p.git("for-each-ref", "refs/heads"), branches)
}

// Both of the next two forges find the gate red once. Only the ticket that failed on it before may call that a repeat.
const (
	repeatedFailure = "The gate `tidy` has failed repeatedly"
	tidiesUp        = `echo hello >greeting-$THREADSMITH_TICKET.txt; ` + summary
)

func anApprovedPlanIsForged(p frozenProject) {
	k := p.titled("approved")
	p.agent.does("forge", writesUntidily+summary).does("repair", tidiesUp)
	p.run("forge", k.id)
	p.has(p.agent.prompt("forge", k.id, 1), "THE-USER", "THE-STEP", "THE-PITFALL", "THE-NOTE", "THE-ADDITION", "THE-REWORDED")
	p.has(p.run("logs", k.id), "grep -q hello "+k.file())
	p.lacks(k.last("FORGED"), repeatedFailure)
	equal(p.world, "the file", p.git("show", k.pull().Head+":"+k.file()), "hello")
}

func aGateThatFailsAgainTeaches(p frozenProject) {
	k := p.titled("failed")
	p.agent.does("forge", writesUntidily+summary).does("repair", tidiesUp)
	p.run("forge", k.id)
	p.has(p.agent.prompt("forge", k.id, 1), "hello untidy")
	p.has(k.last("FORGED"), repeatedFailure)
}

func aHoldIsRepaired(p frozenProject) {
	k := p.titled("reviewed-hold")
	held := k.pull().Head
	p.agent.does("repair", tidiesUp)
	p.run("repair", k.id)
	// The command and its exit status come only from running the red check again.
	p.has(p.agent.prompt("repair", k.id, 1), "a_b*THE-FINDING*<c>", k.file()+":1", "THE-UNLOCATED", "$ grep -q hello "+k.file())
	equal(p.world, "the repair's parent", p.git("rev-parse", k.pull().Head+"^"), held)
}

func aRepairIsReviewed(p frozenProject) {
	k := p.titled("repaired")
	p.run("review", k.id)
	p.has(p.agent.prompt("review", k.id, 1), "THE-FINDING", "THE-UNLOCATED", "THE-NIT")
	p.has(k.last("REVIEW"), "[REVIEW] Merge", "repair=1")
}

// With no review after it, only the wording of the release's note tells of the repair.
func TestFormat1ARepairIsMergedAndCounted(t *testing.T) {
	onEachFrozenProject(t, frozenTrackers, func(p frozenProject) {
		p.set("autonomy", "off")
		k := p.titled("repaired")
		k.merge()
		k.shows("PLAN FORGED REVIEW NOTE METTA")
		equal(p.world, "merged with no repair", p.stats().NoRepair, share{Count: 1, Of: 3})
	})
}

func TestFormat1LessonsAndPlaybooks(t *testing.T) {
	onEachFrozenProject(t, []string{"local"}, func(p frozenProject) {
		for name, args := range map[string][]string{"skill-of-lessons.md": nil, "skill-of-playbook.md": {"--playbook", "greeting"}} {
			released := readFile(p, filepath.Join(p.folder, name))
			today := exportSkill(p.world, args...)
			equal(p.world, name, fmt.Sprint(factPattern.FindAllString(today, -1)), fmt.Sprint(factPattern.FindAllString(released, -1)))
		}

		k := p.titled("planning")
		k.say("[PLAYBOOK: greeting]")
		p.run("plan", k.id)
		p.has(k.last("PLAN"), "THE-WORDS", "test -s README.md", "THE-TRANSLATORS", "test -d .", "THE-CHANGELOG")
		prompt := p.agent.prompt("plan", k.id, 1)
		p.has(prompt, "THE-RULE", "THE-REWORDED", "THE-REMARK", "THE-GENERATOR", "THE-PLAIN line, which is wrapped.")
		p.lacks(prompt, "THE-STRUCK", "THE-RETIRED", "THE-UNWANTED", "TWICE-SEEN")

		p.push(trunk, trunk, files{lessonsFile: readFile(p, filepath.Join(p.folder, "lessons-as-proposed.md"))})
		p.has(exportSkill(p.world), "TWICE-SEEN", "THE-REMARK", "THE-UNWANTED", "THE-RETIRED")
	})
}

func TestFormat1LearnRemembers(t *testing.T) {
	onEachFrozenProject(t, frozenTrackers, func(p frozenProject) {
		p.agent.does("learn", says(`{}`))
		p.learnsNothing()

		// The local host notes the end of a pull request only once somebody looks, and the next one will reuse its branch's name.
		_, err := p.forge.Host().Pull(p.Context(), "3")
		must(p, err)
		// Only the journal knew that a person had deleted this lesson. The ids in the file still cover the others.
		_, err = git.Runner{Dir: p.forge.Remote()}.Isolated().Run(p.Context(), "branch", "--delete", "--force", "threadsmith/learned")
		must(p, err)
		equal(p.world, "lessons added", fmt.Sprint(p.otherMachine().learn().Added), "[Mind THE-UNWANTED advice.]")
	})
}

// withFrozenConfig makes a checkout that holds a config, and returns a way to run commands there that must succeed.
func withFrozenConfig(t *testing.T, name string) (run func(args ...string) string) {
	dir := filepath.Join(t.TempDir(), "shop")
	_, err := git.Runner{}.Isolated().Run(t.Context(), "clone", "--quiet", newService(t, "local").Remote(), dir)
	must(t, err)
	must(t, os.WriteFile(filepath.Join(dir, config.DefaultFile), []byte(readFile(t, filepath.Join(format1, "configs", name))), 0o644))
	env := programEnv(t, t.TempDir())
	return func(args ...string) string {
		t.Helper()
		cmd := exec.Command(program(t), args...)
		cmd.Dir = dir
		cmd.Env = env
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", args, err, out)
		}
		return string(out)
	}
}

func TestFormat1ConfigsLoad(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ projects, next string }{
		"init-gitea.yaml": {projects: "shop-2"},
		"init-local.yaml": {projects: "shop", next: `"action": "forge"`},
		"every-key.yaml":  {projects: "shop\nweb\napi\nmobile\nsite", next: `"action": "wait"`},
	} {
		t.Run(name, func(t *testing.T) {
			run := withFrozenConfig(t, name)
			// Completion loads the whole file and asks no server. It offers no project if the file has a fault.
			if offered := run("__complete", "status", "--project", ""); !strings.HasPrefix(offered, c.projects+"\n:") {
				t.Fatalf("the projects are:\n%s%s", offered, run("explain", "1", "--project", "shop"))
			}
			if c.next == "" {
				return
			}
			run("new", "Greet", "--project", "shop", "--as", "writer")
			run("post", "1", "plan", "Greet.", "--project", "shop", "--as", "writer")
			run("post", "1", "approve", "--project", "shop", "--as", "writer")
			if said := run("explain", "1", "--project", "shop", "--json"); !strings.Contains(said, c.next) {
				t.Fatalf("%s is missing from:\n%s", c.next, said)
			}
		})
	}
}
