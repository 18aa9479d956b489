// Package review judges the head commit of a pull request. Fresh agents read the diff and report findings, and code
// derives the verdict from those, from the gates and from CI.
//
// stages.go has the ways in: Review and UpdateVerdict for a ticket, and Alone for a pull request that no ticket names.
// review.go gathers all that a verdict rests on, with passes.go to cut a large diff into parts. verdict.go derives the
// verdict, ticket_text.go and pull_text.go put it into words, and publish.go puts it on the pull request.
package review

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"threadsmith/internal/agent"
	"threadsmith/internal/lists"
	"threadsmith/internal/plaintext"
	"threadsmith/internal/workspace"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/evidence"
	"threadsmith/stages/gates"
	"threadsmith/stages/job"
	"threadsmith/stages/prompt"
)

// reviewer reviews one commit. It knows no ticket: what a ticket adds is in its fields.
type reviewer struct {
	tools     *job.Tools
	publisher publisher
	// prompt holds the instructions, the lessons and the plan, if there is one.
	prompt     prompt.Prompt
	acceptance []gates.Check
	// lastCommit is the one that was reviewed last, if any, and earlier what was found in it.
	lastCommit string
	earlier    []markers.Finding
}

// review derives the verdict and puts it on the pull request.
func (r *reviewer) review(ctx context.Context) (*verdict, error) {
	p := r.tools.Project
	if err := p.Agents.Check(ctx, agent.Review); err != nil {
		return nil, err
	}
	v := newVerdict(r.publisher.pull)
	v.reviewed = true
	v.earlier = r.earlier
	var err error
	v.results, err = r.results(ctx)
	if err != nil {
		return nil, err
	}
	patches, commits, err := r.work(ctx)
	if err != nil {
		return nil, err
	}
	v.endsRepair = r.lastCommit != "" && slices.ContainsFunc(commits, func(commit workspace.Commit) bool {
		return strings.HasPrefix(commit.Trailer(job.RepairTrailer), r.lastCommit)
	})
	passes, skipped := inPasses(patches, p.Config.Scope.Always, p.Config.Limits.Context/2)
	v.skip(skipped, p.Config.Scope.Always)
	posted, err := r.publisher.findPosted(ctx)
	if err != nil {
		return nil, err
	}
	if posted != nil && !r.publisher.confidential {
		v.adopt(posted)
	} else if err := r.readDiff(ctx, v, passes, patches, commits); err != nil {
		return nil, err
	}
	if err := r.locate(ctx, patches, v.findings); err != nil {
		return nil, err
	}
	return v, r.publisher.publish(ctx, v, posted)
}

// results runs the gates, and then leaves the commit's own files in the checkout for the agents.
func (r *reviewer) results(ctx context.Context) (gates.Results, error) {
	// Anyone may own a fork, and commands see the sandbox's variables and write its caches.
	if r.publisher.pull.FromFork() {
		return r.tools.Gates.Unchecked(r.acceptance), nil
	}
	head := r.tools.Checkout.Start
	results, err := r.tools.ResultsOn(ctx, head, r.acceptance)
	if err != nil {
		return results, err
	}
	return results, r.tools.Gates.Show(ctx, head)
}

// work returns what the pull request adds to its base.
func (r *reviewer) work(ctx context.Context) ([]workspace.Patch, []workspace.Commit, error) {
	mirror := r.tools.Project.Mirror
	baseTip, head := r.tools.Checkout.Base.Tip, r.tools.Checkout.Start
	fork, err := mirror.MergeBase(ctx, baseTip, head)
	if err != nil {
		return nil, nil, err
	}
	patches, err := mirror.Patches(ctx, fork, head)
	if err != nil {
		return nil, nil, err
	}
	commits, err := mirror.Log(ctx, baseTip, head)
	return patches, commits, err
}

// readDiff has an agent read each pass, and adds what it finds to the verdict.
func (r *reviewer) readDiff(ctx context.Context, v *verdict, passes []string, patches []workspace.Patch, commits []workspace.Commit) error {
	shown := markdown.Paragraphs(evidence.Tally(v.results), evidence.List(v.results, false), v.failedCI())
	earlier := plaintext.Clip(markers.ListFindings(v.earlier, 1000), r.tools.Project.Config.Limits.Context/10)
	common := r.prompt.With(
		job.RequestedSection(commits),
		prompt.Section{Title: "the evidence", Text: string(shown), Rank: prompt.Essential},
		prompt.Section{Title: "earlier findings", Text: earlier, Rank: prompt.Essential},
	).With(evidence.Sections(v.results.Failures()...)...).With(evidence.OldTestSections(v.results)...)
	files := strings.Join(lists.Map(patches, func(patch workspace.Patch) string { return patch.Path }), "\n")
	for i, pass := range passes {
		asked := common.With(prompt.Section{Title: "the diff", Text: pass, Rank: prompt.Essential})
		if len(passes) > 1 || len(v.skipped) > 0 {
			title := fmt.Sprintf("all the files that changed; your diff is part %d of %d, so judge only its files", i+1, len(passes))
			asked = asked.With(prompt.Section{Title: title, Text: files, Rank: prompt.Useful})
		}
		found, err := job.Ask[agent.ReviewAnswer](ctx, r.tools, agent.Review, asked)
		if err != nil {
			return err
		}
		v.add(found)
	}
	return nil
}

// locate checks that each finding points at a real line, and whether that line is in the diff.
func (r *reviewer) locate(ctx context.Context, patches []workspace.Patch, findings []finding) error {
	checkout := r.tools.Checkout
	lineCounts := map[string]int{}
	for i := range findings {
		f := &findings[i].problem
		if f.Located || f.Path == "" || f.Line < 1 {
			continue
		}
		f.Path = path.Clean(strings.TrimPrefix(f.Path, checkout.Files.Sandbox(false).Dir+"/"))
		inDiff := slices.ContainsFunc(patches, func(p workspace.Patch) bool { return p.Path == f.Path && slices.Contains(p.Lines, f.Line) })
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
