package e2e

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"threadsmith/internal/fake/jiratest"
	"threadsmith/internal/fake/polledtest"
	"threadsmith/internal/git"
	"threadsmith/tracker"
	"threadsmith/tracker/trackertest"
)

// frozenTrackers are those whose whole project is saved, with its code on the local host. Of Gitea, only the threads are.
var frozenTrackers = []string{"local", "jira-cloud", "jira-data-center"}

// frozenResults is a results.json.
type frozenResults struct {
	// Tickets maps each ticket's title, which names its state, to its id.
	Tickets map[string]string `json:"tickets"`
	Results []frozenResult    `json:"results"`
}

// frozenResult is what the release printed for one command with --json.
type frozenResult struct {
	Args     []string `json:"args"`
	Autonomy string   `json:"autonomy,omitempty"`
	Printed  any      `json:"printed"`
}

// jiraTicket holds its texts as Jira stores them: ADF on Cloud, and wiki markup on Data Center.
type jiraTicket struct {
	Title, Description, Author, Status string
	Labels                             []string
	Links                              []int
	Updated                            time.Time
	Comments                           []jiraComment
}

type jiraComment struct {
	Number  int
	Author  string
	Created time.Time
	Edited  time.Time `json:",omitzero"`
	Body    string
}

// newFrozenWorld has no tickets yet, and has the config under which they were recorded.
func newFrozenWorld(t testing.TB, kind string) *world {
	var w *world
	switch kind {
	case "jira-cloud":
		w = newCodelessWorld(t, jiratest.NewCloud(t), "local")
	case "jira-data-center":
		w = newCodelessWorld(t, jiratest.NewDataCenter(t), "local")
	default:
		s := newService(t, kind)
		w = newWorld(t, s, s).set("trust", "{approvers: [writer]}")
	}
	w.set("gates", `[{name: tidy, run: "! grep -s untidy greeting-*"}]`)
	w.set("scope", "{locks: [locked.txt]}")
	return w.limit("repairs: 2")
}

// jiraOf returns nil if the tickets are elsewhere.
func jiraOf(w *world) *jiratest.Server {
	jira, _ := w.desk.(*jiratest.Server)
	return jira
}

// restore makes a working copy of a saved project, whose folder is named after its tracker.
func restore(t testing.TB, folder string) *world {
	w := newFrozenWorld(t, filepath.Base(folder))
	repository := w.forge.Remote()
	history := readFile(t, filepath.Join(folder, "repository.fast-export"))
	_, err := git.Runner{Dir: repository}.Isolated().WithStdin(history).Run(t.Context(), "fast-import", "--quiet", "--force")
	must(t, err)
	must(t, os.CopyFS(filepath.Join(repository, "threadsmith", "pulls"), os.DirFS(filepath.Join(folder, "pulls"))))
	if jira := jiraOf(w); jira != nil {
		restoreJira(jira, readJSON[[]jiraTicket](t, filepath.Join(folder, "tickets.json")))
	} else {
		must(t, os.CopyFS(w.desk.Config().Path, os.DirFS(filepath.Join(folder, "tickets"))))
	}
	return w
}

func restoreJira(jira *jiratest.Server, tickets []jiraTicket) {
	account := func(login string) *polledtest.Account { return jira.Accounts[trackertest.Person(login)] }
	jira.Do(func() {
		for _, saved := range tickets {
			draft := tracker.Draft{Title: saved.Title, Description: saved.Description, Labels: saved.Labels}
			stored := jira.Add(account(saved.Author), draft)
			for i, c := range saved.Comments {
				// Append moves the fake's counter on, so that no later comment gets the number of a restored one.
				jira.Append(stored, polledtest.Comment{})
				stored.Comments[i] = polledtest.Comment{
					Number: c.Number, Author: account(c.Author), Body: c.Body, Created: c.Created, Edited: c.Edited,
				}
			}
			stored.Status = saved.Status
			stored.Links = saved.Links
			stored.Updated = saved.Updated
		}
	})
}

// printedFor runs a result's command. The tracker is at another address in each run, so a placeholder stands for that.
func printedFor(w *world, result frozenResult) (printed any) {
	w.Helper()
	w.set("autonomy", cmp.Or(result.Autonomy, "on"))
	text := string(decode[json.RawMessage](w, result.Args...))
	address := cmp.Or(w.desk.Config().URL, w.desk.Config().Path)
	must(w, json.Unmarshal([]byte(strings.ReplaceAll(text, address, "$TRACKER")), &printed))
	return printed
}

func exportSkill(w *world, args ...string) string {
	w.Helper()
	w.run(append([]string{"learn", "--skill", "shop-skill"}, args...)...)
	return readFile(w, filepath.Join(w.dir, "shop-skill", "SKILL.md"))
}

func readFile(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

func readJSON[T any](t testing.TB, path string) (value T) {
	t.Helper()
	must(t, json.Unmarshal([]byte(readFile(t, path)), &value))
	return value
}
