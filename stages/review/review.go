// Package review judges the head commit of a pull request. Fresh agents read the diff and report findings, and code
// derives the verdict from those, from the gates and from CI.
//
// stages.go has the ways in: Review and UpdateVerdict for a ticket, and Alone for a pull request that no ticket names.
// review.go gathers all that a verdict rests on, with diff.go to find what is still unread and passes.go to cut that
// into parts. verdict.go derives the verdict, ticket_text.go and pull_text.go put it into words, and publish.go puts
// it on the pull request.
package review

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"threadsmith/internal/agent"
	"threadsmith/internal/plaintext"
	"threadsmith/internal/workspace"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/evidence"
	"threadsmith/stages/gates"
	"threadsmith/stages/job"
	"threadsmith/stages/prompt"
	"threadsmith/stages/toolkit"
)

// reviewer reviews one commit. It knows no ticket: what a ticket adds is in its fields.
type reviewer struct {
	tools     *toolkit.Tools
	publisher publisher
	// prompt holds the instructions and the lessons, and for a ticket its plan and what people have said since.
	prompt     prompt.Prompt
	acceptance []gates.Check
	past       past
	// supersede marks the failed checks that a person's later word has overtaken. It is nil where there is no plan.
	supersede func(context.Context, gates.Results) (gates.Results, error)
}

// review derives the verdict and puts it on the pull request.
func (r *reviewer) review(ctx context.Context) (v *verdict, err error) {
	p, checkout := r.tools.Project, r.tools.Checkout
	if err := p.Agents.Check(ctx, agent.Review); err != nil {
		return nil, err
	}
	v = newVerdict(r.publisher.pull, r.past)
	v.results, err = r.results(ctx)
	if err != nil {
		return nil, err
	}
	w, err := readWork(ctx, p.Mirror, checkout.Base.Tip, checkout.Start, r.past.readInFull())
	if err != nil {
		return nil, err
	}
	lastCommit := r.past.last.Commit
	v.endsRepair = lastCommit != "" && slices.ContainsFunc(w.commits, func(commit workspace.Commit) bool {
		return strings.HasPrefix(commit.Trailer(job.RepairTrailer), lastCommit)
	})
	passes, skipped := inPasses(w.unread.asPatches(), p.Config.Scope.Always, p.Config.Limits.Context/2)
	v.skip(skipped, p.Config.Scope.Always)
	found, err := r.publisher.findTraces(ctx)
	if err != nil {
		return nil, err
	}
	posted, err := r.publisher.interrupted(ctx, found)
	switch {
	case err != nil:
	case posted != nil && !r.publisher.confidential:
		v.adopt(posted)
	case w.sinceLast && w.unread.isEmpty() && len(r.past.disputed) == 0:
		v.summary = "The change itself is as it was at the last review."
		v.keep(r.past.open)
	default:
		err = r.readDiff(ctx, v, passes, w)
	}
	if err != nil {
		return nil, err
	}
	if err := r.locate(ctx, w.whole, v.findings); err != nil {
		return nil, err
	}
	v.settle(w.unread.touches)
	return v, r.publisher.publish(ctx, v, found)
}

// readInFull returns the commit up to which a new review can rely on the last, or nothing.
func (p past) readInFull() string {
	if p.last.Outdated || p.last.Partial || p.last.Verdict == markers.Refuse {
		return ""
	}
	return p.last.Commit
}

// results runs the gates and the checks.
func (r *reviewer) results(ctx context.Context) (gates.Results, error) {
	// Anyone may own a fork, and commands see the sandbox's variables.
	if r.publisher.pull.FromFork() {
		r.tools.Checkout.Files.Session.SkipServices()
		return r.tools.Gates.Unchecked(r.acceptance), nil
	}
	head := r.tools.Checkout.Start
	results, err := r.tools.ResultsOn(ctx, head, r.acceptance)
	if err == nil && r.supersede != nil {
		results, err = r.supersede(ctx, results)
	}
	return results, err
}

// readDiff has an agent read each pass, and adds what it finds to the verdict.
func (r *reviewer) readDiff(ctx context.Context, v *verdict, passes []string, w work) error {
	shown := markdown.Paragraphs(evidence.Tally(v.results), evidence.List(v.results, false), v.ciLines())
	common := r.prompt.With(prompt.Section{Title: "the evidence", Text: string(shown), Rank: prompt.Essential}).
		With(r.earlierSections()...).With(evidence.Sections(v.results.Failures()...)...).With(evidence.OldTestSections(v.results)...)
	common.Options.MayRun = !r.publisher.pull.FromFork()
	common.Conventions = r.tools.Conventions(w.whole.paths(), false)
	title := "the diff"
	if w.sinceLast {
		title = "the diff since commit " + r.past.last.Commit + ", up to which the pull request has been reviewed"
		files := strings.Join(w.whole.paths(), "\n")
		common = common.With(prompt.Section{Title: "all the files that the pull request changes", Text: files, Rank: prompt.Useful})
	}
	for i, pass := range passes {
		asked := common.With(prompt.Section{Title: title, Text: pass, Rank: prompt.Essential})
		if len(passes) > 1 || len(v.skipped) > 0 {
			title := fmt.Sprintf("all the files that changed; your diff is part %d of %d, so judge only its files", i+1, len(passes))
			asked = asked.With(prompt.Section{Title: title, Text: strings.Join(w.unread.paths(), "\n"), Rank: prompt.Useful})
		}
		found, err := toolkit.Ask[agent.ReviewAnswer](ctx, r.tools, agent.Review, asked)
		if err != nil {
			return err
		}
		v.add(found)
	}
	return nil
}

// earlierSections numbers the findings of both kinds in one row, so that a reviewer can name any of them.
func (r *reviewer) earlierSections() []prompt.Section {
	lines := slices.Collect(strings.Lines(markers.ListFindings(r.past.known(), 1000)))
	section := func(title string, lines []string) prompt.Section {
		text := plaintext.Clip(strings.Join(lines, ""), r.tools.Project.Config.Limits.Context/10)
		return prompt.Section{Title: title, Text: text, Rank: prompt.Essential}
	}
	open := len(r.past.open)
	return []prompt.Section{section("earlier findings", lines[:open]), section("findings that an approver has dismissed", lines[open:])}
}

// locate checks that each finding points at a real line, and whether that line is in the diff.
func (r *reviewer) locate(ctx context.Context, whole diff, findings []finding) error {
	checkout := r.tools.Checkout
	lineCounts := map[string]int{}
	for i := range findings {
		f := &findings[i].problem
		if f.Located || f.Path == "" || f.Line < 1 {
			continue
		}
		f.Path = path.Clean(strings.TrimPrefix(f.Path, checkout.Files.Sandbox(false).Dir+"/"))
		inDiff := whole.touches(f.Path, f.Line)
		if _, counted := lineCounts[f.Path]; !counted && !inDiff {
			// Whatever cannot be read as a file has no lines.
			text, _ := r.tools.Project.Mirror.File(ctx, checkout.Start, f.Path)
			lineCounts[f.Path] = len(slices.Collect(strings.Lines(text)))
		}
		findings[i].inDiff = inDiff
		f.Located = inDiff || f.Line <= lineCounts[f.Path]
	}
	return context.Cause(ctx)
}
