package e2e

import (
	"path"
	"regexp"
	"strings"

	"threadsmith/internal/git"
	"threadsmith/markers"
	"threadsmith/tracker"
	"threadsmith/tracker/trackertest"
)

// ticket is a ticket that a test acts on and looks at.
type ticket struct {
	*world
	id string
}

// open has a writer open a labelled ticket.
func (w *world) open(title string, labels ...string) ticket {
	return ticket{w, w.desk.Open(writer, tracker.Draft{Title: title, Description: "Say hello.", Labels: append(labels, "threadsmith")})}
}

// handPlan is a plan as a person writes it, which saves a test the planner's run.
func handPlan(id string) string {
	file := "greeting-" + id + ".txt"
	return "[PLAN] Greet the user.\n\n## Files\n- `" + file + "`\n\n" +
		"## Acceptance\n- It says hello.\n  ```sh\n  grep -q hello " + file + "\n  ```"
}

// approved opens a ticket with a person's plan and approval.
func (w *world) approved(labels ...string) ticket {
	k := w.open("Greet", labels...)
	k.say(handPlan(k.id))
	k.say("approve")
	return k
}

// forged takes a ticket as far as a scan goes after its approval.
func (w *world) forged() ticket {
	w.Helper()
	k := w.approved()
	w.scan()
	return k
}

// say comments as a writer.
func (k ticket) say(body string) string { return k.desk.Comment(writer, k.id, body) }

func (k ticket) read() tracker.Ticket {
	k.Helper()
	read, err := k.desk.Tracker().Ticket(k.Context(), k.id)
	must(k, err)
	return read
}

// reports returns the comments that carry a record, with their kinds. The status comment comes and goes with time, and is left out.
func (k ticket) reports() (kinds, bodies []string) {
	for _, comment := range k.read().Comments {
		if reading := markers.Parse(comment.Body); reading.Record != nil && reading.Report.Kind != markers.Status {
			kinds = append(kinds, string(reading.Report.Kind))
			bodies = append(bodies, comment.Body)
		}
	}
	return kinds, bodies
}

// shows checks all the reports so far, such as "PLAN FORGED", and returns the last.
func (k ticket) shows(want string) string {
	k.Helper()
	kinds, bodies := k.reports()
	if got := strings.Join(kinds, " "); got != want {
		k.Fatalf("ticket %s has the reports %q, not %q:\n%s", k.id, got, want, strings.Join(bodies, "\n---\n"))
	}
	if len(bodies) == 0 {
		return ""
	}
	return bodies[len(bodies)-1]
}

// comesTo waits for a bridge that runs in the background to post as many reports, and then checks them as shows does.
func (k ticket) comesTo(want string) string {
	k.Helper()
	trackertest.Eventually(k, "the reports "+want, func() bool {
		kinds, _ := k.reports()
		return len(kinds) >= len(strings.Fields(want))
	})
	return k.shows(want)
}

// last returns the newest report of a kind.
func (k ticket) last(kind string) string {
	k.Helper()
	kinds, bodies := k.reports()
	for i := len(kinds) - 1; i >= 0; i-- {
		if kinds[i] == kind {
			return bodies[i]
		}
	}
	k.Fatalf("ticket %s has no %s, only %s", k.id, kind, kinds)
	return ""
}

var firstURL = regexp.MustCompile(`[a-z]+://[^\s<>]+`)

// pull returns the pull request of the newest [FORGED].
func (k ticket) pull() tracker.Pull {
	k.Helper()
	url := firstURL.FindString(k.last("FORGED"))
	pull, err := k.forge.Host().Pull(k.Context(), path.Base(url))
	must(k, err)
	return pull
}

func (k ticket) file() string { return "greeting-" + k.id + ".txt" }

// push commits files to a branch as a person.
func (w *world) push(from, branch string, changed files) string {
	w.Helper()
	return trackertest.Push(w, w.forge.Remote(), from, branch, changed)
}

// git runs in a fresh mirror of the host's repository.
func (w *world) git(args ...string) string {
	w.Helper()
	clone := git.Runner{Dir: w.TempDir()}.Isolated().WithConfig("user.name=writer", "user.email=writer@example.com")
	_, err := clone.Run(w.Context(), "clone", "--quiet", "--mirror", "--template=", w.forge.Remote(), ".")
	must(w, err)
	out, err := clone.Run(w.Context(), args...)
	must(w, err)
	return out
}

// clone makes a person's checkout, and returns a way to run git there.
func (w *world) clone() func(args ...string) string {
	checkout := git.Runner{Dir: w.TempDir()}.Isolated().WithConfig("user.name=writer", "user.email=writer@example.com")
	run := func(args ...string) string {
		out, err := checkout.Run(w.Context(), args...)
		must(w, err)
		return out
	}
	run("clone", "--quiet", w.forge.Remote(), ".")
	return run
}

// branches lists the bridge's branches on the host.
func (w *world) branches() string {
	w.Helper()
	return w.git("for-each-ref", "--format=%(refname:strip=2)", "refs/heads/threadsmith")
}

func (w *world) feedback(pull string) tracker.Feedback {
	w.Helper()
	feedback, err := w.forge.Host().(tracker.Reviews).Feedback(w.Context(), pull)
	must(w, err)
	return feedback
}
