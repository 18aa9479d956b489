package stages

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
	"threadsmith/stages/prompt"
)

// review has fresh agents read the head commit, and derives the verdict.
func review(ctx context.Context, j *job) (report markers.Report, err error) {
	if err := j.Agents.Check(ctx, agent.Review); err != nil {
		return report, err
	}
	head := j.site.start
	verdict := judgement{commit: head, ci: j.Pull.settledCI(), failing: j.Pull.failing(), reviewed: true}
	verdict.evidence, err = j.evidenceOn(ctx, head, j.items())
	if err != nil {
		return report, err
	}
	if j.bench.pristine != head {
		if err := j.site.Reset(ctx, head); err != nil {
			return report, err
		}
	}
	fork, err := j.Mirror.MergeBase(ctx, j.site.baseTip, head)
	if err != nil {
		return report, err
	}
	patches, err := j.Mirror.Patches(ctx, fork, head)
	if err != nil {
		return report, err
	}
	commits, err := j.Mirror.Log(ctx, j.site.baseTip, head)
	if err != nil {
		return report, err
	}
	verdict.sinceLast(j.State.Pull.Reviews, commits)
	passes, skipped := inPasses(patches, j.Config.Scope.Always, j.Config.Limits.Context/2)
	verdict.skip(skipped, j.Config.Scope.Always)
	said, err := j.saidOnPull(ctx, j.reviewKey(head))
	if err != nil {
		return report, err
	}
	if said != nil && !j.discreet() {
		verdict.adopt(said.Body)
	} else if err := j.readDiff(ctx, passes, patches, requested(commits), &verdict); err != nil {
		return report, err
	}
	if err := j.locate(ctx, patches, verdict.findings); err != nil {
		return report, err
	}
	return verdict.report(), j.pronounce(ctx, verdict, said)
}

func (j *job) readDiff(ctx context.Context, passes []string, patches []workspace.Patch, requests prompt.Section, verdict *judgement) error {
	var files []string
	for _, patch := range patches {
		files = append(files, patch.Path)
	}
	common := j.newPrompt("review").With(
		j.approvedPlan(), requests,
		prompt.Section{Title: "the evidence", Text: string(markdown.Paragraphs(verdict.evidence.tally(), verdict.evidence.list(false), verdict.aboutCI())), Rank: prompt.Essential},
		prompt.Section{Title: "earlier findings", Text: plaintext.Clip(numberedFindings(verdict.earlier, 1000), j.Config.Limits.Context/10), Rank: prompt.Essential},
	).With(troubles(verdict.evidence.red())...)
	for i, pass := range passes {
		asked := common.With(prompt.Section{Title: "the diff", Text: pass, Rank: prompt.Essential})
		if len(passes) > 1 || len(verdict.skipped) > 0 {
			asked = asked.With(prompt.Section{Title: fmt.Sprintf("all the files that changed; your diff is part %d of %d, so judge only its files", i+1, len(passes)), Text: strings.Join(files, "\n"), Rank: prompt.Useful})
		}
		found, err := ask[agent.ReviewAnswer](ctx, j, agent.Review, asked)
		if err != nil {
			return err
		}
		verdict.add(found)
	}
	return nil
}

// locate checks that each finding points at a real line, and whether that is in the diff.
func (j *job) locate(ctx context.Context, patches []workspace.Patch, findings []finding) error {
	lines := map[string]int{}
	for i := range findings {
		f := &findings[i]
		if f.located || f.Path == "" || f.Line < 1 {
			continue
		}
		f.Path = path.Clean(strings.TrimPrefix(f.Path, j.site.Sandbox(false).Dir+"/"))
		f.inDiff = slices.ContainsFunc(patches, func(p workspace.Patch) bool { return p.Path == f.Path && slices.Contains(p.Lines, f.Line) })
		if _, counted := lines[f.Path]; !counted && !f.inDiff {
			// Whatever cannot be read as a file has no lines.
			text, _ := j.Mirror.File(ctx, j.site.start, f.Path)
			lines[f.Path] = len(slices.Collect(strings.Lines(text)))
		}
		f.located = f.inDiff || f.Line <= lines[f.Path]
	}
	return context.Cause(ctx)
}
