package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"threadsmith/internal/fake/agenttest"
	"threadsmith/tracker/trackertest"
)

// coldStarts counts the requests in which an agent had no earlier turn to go by.
func coldStarts(model *agenttest.Model) (count int) {
	for _, request := range model.Requests() {
		if strings.Contains(request.Body, "Job: ") && !strings.Contains(request.Body, `"role":"assistant"`) {
			count++
		}
	}
	return count
}

// usualSteps is what the model does for each job, unless a test says otherwise.
func usualSteps(prompt string) []agenttest.Step {
	const addLines = "seq 10 | sed 's/^/hello /' >>greeting-1.txt"
	switch {
	case strings.Contains(prompt, "Job: plan"):
		return []agenttest.Step{{Answer: `{"goal": "Greet the user.", "files": [{"path": "greeting-1.txt", "change": "add"}],
			"acceptance": [{"text": "It greets.", "check": "grep -q hello greeting-1.txt"}]}`}}
	case strings.Contains(prompt, "Job: address"):
		return []agenttest.Step{{Shell: addLines}, {Answer: `{"reply": "Changed."}`}}
	case strings.Contains(prompt, "Job: review"):
		return []agenttest.Step{{Answer: `{"summary": "It is sound."}`}}
	}
	return []agenttest.Step{{Shell: addLines}, {Answer: `{"summary": "It greets now."}`}}
}

func TestAWholeTicketStartsFiveAgents(t *testing.T) {
	if !isolated(t, agenttest.Claude) {
		return
	}
	model := agenttest.NewModel(t, usualSteps)
	w := withRealAgent(t, model, agenttest.Claude)
	w.wholeTicket()
	equal(w, "agents started cold", coldStarts(model), 5)
}

func TestFaultsOfASession(t *testing.T) {
	if !isolated(t, agenttest.Claude) {
		return
	}
	var hangs, hanging atomic.Bool
	model := agenttest.NewModel(t, func(prompt string) []agenttest.Step {
		if hangs.Load() {
			hanging.Store(true)
			return []agenttest.Step{{Hang: true}}
		}
		return usualSteps(prompt)
	})
	w := withRealAgent(t, model, agenttest.Claude).limit("repairs: 1")
	w.set("gates", `[{name: long, run: "for file in *.txt; do test ! -e $file || test $(wc -l <$file) -gt 50; done"}]`)
	k := w.approved()
	w.fails("forge", k.id)
	equal(w, "agents started cold for a forge and its repair", coldStarts(model), 1)

	hangs.Store(true)
	killed := w.start("forge", k.id)
	trackertest.Eventually(w, "the agent's request", hanging.Load)
	killed.kill()
	hangs.Store(false)
	w.fails("forge", k.id)
	equal(w, "agents started cold after a kill in mid-turn", coldStarts(model), 1)

	sessions, err := filepath.Glob(filepath.Join(w.stateDir(), "*", "tickets", "*.session"))
	must(w, err)
	must(w, os.WriteFile(sessions[0], []byte("damaged"), 0o600))
	w.run("forge", k.id)
	k.shows("FAILED FAILED FORGED")
	equal(w, "agents started cold after damage", coldStarts(model), 2)
	equal(w, "lines", strings.Count(w.git("show", k.pull().Head+":"+k.file()), "hello"), 60)
}
