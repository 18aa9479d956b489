package stages

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"threadsmith/internal/plaintext"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
)

// Result is what became of one command.
type Result string

// The results.
const (
	Passed     Result = "passed"
	Red        Result = "failed"
	NotChecked Result = "not checked"
)

// Proof is a gate or an acceptance item, as the bridge ran it.
type Proof struct {
	Name, Command string
	Result        Result
	// Before is the result on the base, where it was run there.
	Before Result
	// Log is kept only of a failure.
	Log string
}

// Evidence is what the bridge saw on one tree.
type Evidence struct {
	Gates, Items []Proof
}

func red(proofs []Proof) []Proof {
	return slices.DeleteFunc(slices.Clone(proofs), func(p Proof) bool { return p.Result != Red })
}

func passed(proofs []Proof) int {
	count := 0
	for _, proof := range proofs {
		if proof.Result == Passed {
			count++
		}
	}
	return count
}

func (e Evidence) red() []Proof { return red(slices.Concat(e.Gates, e.Items)) }

// status is derived. A bug counts as fixed only when a check that it turned red is green.
func (e Evidence) status(bug bool) markdown.Text {
	switch {
	case len(e.Items) == 0 || passed(e.Gates)+passed(e.Items) < len(e.Gates)+len(e.Items):
		return "**PARTIAL**"
	case !bug:
		return "**DONE**"
	case slices.ContainsFunc(e.Items, func(item Proof) bool { return item.Before == Red }):
		return "**FIXED**"
	}
	return "**PARTIAL** (no check reproduced the bug)"
}

// tally sums the evidence up in a sentence.
func (e Evidence) tally() markdown.Text {
	gates, items := "No gates are set", "the plan has no acceptance items"
	if len(e.Gates) > 0 {
		gates = fmt.Sprintf("%d of %s passed", passed(e.Gates), plural(len(e.Gates), "gate"))
	}
	if len(e.Items) > 0 {
		items = fmt.Sprintf("%d of %s proven", passed(e.Items), plural(len(e.Items), "acceptance item"))
	}
	return markdown.Text(gates + "; " + items + ".")
}

// maxListed bounds each list of proofs in a comment.
const maxListed = 40

// list shows every proof. Discreet leaves out the plan's words.
func (e Evidence) list(discreet bool) markdown.Text {
	var lines []markdown.Text
	for _, gate := range e.Gates[:min(len(e.Gates), maxListed)] {
		lines = append(lines, gate.line("gate "+markdown.Code(gate.Name)))
	}
	for i, item := range e.Items[:min(len(e.Items), maxListed)] {
		name := markdown.Line(plaintext.Clip(item.Name, 200))
		if discreet || name == "" {
			name = markdown.Text(fmt.Sprintf("acceptance item %d", i+1))
		}
		lines = append(lines, item.line(name))
	}
	if more := len(e.Gates) + len(e.Items) - len(lines); more > 0 {
		lines = append(lines, markdown.Text(fmt.Sprintf("and %d more", more)))
	}
	return markdown.Bullets(lines)
}

func (p Proof) line(name markdown.Text) markdown.Text {
	sign := map[Result]markdown.Text{Passed: "✅", Red: "❌", NotChecked: "➖"}[p.Result]
	line := md("%s %s: %s", sign, markdown.Text(p.Result), name)
	switch {
	case p.Result == Passed && p.Before == Red:
		return line + " (red on the base, green now)"
	case p.Result == Passed && p.Before == Passed:
		return line + " (green on the base already, so it only guards against regression)"
	case p.Result == Red && p.Before == Passed:
		return line + " (green on the base)"
	case p.Command == "":
		return line + " (it has no command)"
	}
	return line
}

// logs are those of the first failures.
func logs(proofs []Proof) []markers.Passage {
	var passages []markers.Passage
	for _, proof := range proofs[:min(len(proofs), 3)] {
		passages = append(passages, markers.Passage{Title: "Log", Text: proof.story(), Log: true})
	}
	return passages
}

func (p Proof) story() string { return "$ " + p.Command + "\n" + p.Log }

// tail keeps the end of what is written to it.
type tail struct{ kept []byte }

func (t *tail) Write(text []byte) (int, error) {
	const size = 256 << 10
	t.kept = append(t.kept, text...)
	if len(t.kept) > 2*size {
		t.kept = slices.Clone(t.kept[len(t.kept)-size:])
	}
	return len(text), nil
}

var alarming = regexp.MustCompile(`(?i)\b(fail(ed|ure)?|error|panic|assert\w*)\b`)

// relevant keeps a log's end, and the earlier lines that look like the cause.
func relevant(log string) string {
	const end, causes = 6 << 10, 2 << 10
	if len(log) <= end+causes {
		return strings.ToValidUTF8(log, "")
	}
	cut := len(log) - end
	var kept strings.Builder
	for line := range strings.Lines(log[max(cut-1<<20, 0):cut]) {
		if kept.Len() < causes && alarming.MatchString(line) {
			kept.WriteString(plaintext.Clip(strings.TrimSpace(line), 300) + "\n")
		}
	}
	return strings.ToValidUTF8(kept.String()+"…\n"+log[cut:], "")
}
