package stages

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"threadsmith/internal/plaintext"
	"threadsmith/internal/workspace"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
)

// Trailers say what a commit serves, which is how an interrupted run is adopted.
const (
	planTrailer    = "Threadsmith-Plan"
	repairTrailer  = "Threadsmith-Repair"
	commentTrailer = "Threadsmith-Comment"
)

// stamp names one forge of one plan, as it was approved.
func (j *job) stamp() string {
	s := &j.State
	return fmt.Sprintf("ticket %s v%d %s", j.ID, s.Plan.Version, digest(s.Plan.Comment, s.Plan.Text, j.site.base, s.Pull.Forged.Comment))
}

// commit records a piece, and keeps it in case it cannot be pushed.
func (j *job) commit(ctx context.Context, made piece, subject string, parents []string, trailers ...workspace.Trailer) (_ string, err error) {
	message := markdown.Plain(plaintext.Clip(strings.Join(strings.Fields(subject), " "), 100))
	if !j.discreet() && made.summary != "" {
		message += "\n\n" + markdown.Plain(plaintext.Clip(made.summary, 8<<10))
	}
	commit := workspace.Commit{Tree: made.tree, Parents: parents, Message: message, Trailers: trailers}
	id, signErr := j.Mirror.Commit(ctx, commit)
	commit.Unsigned = signErr != nil
	if commit.Unsigned {
		id, err = j.Mirror.Commit(ctx, commit)
		if err != nil {
			return "", err
		}
	}
	if len(made.evidence.Items) == len(j.Plan.Acceptance) {
		j.memo.Proved, j.memo.Evidence = j.proving(id), made.evidence
		j.memo.save()
	}
	if err := j.Mirror.Keep(ctx, j.ID, id); err != nil {
		return "", err
	}
	return id, j.unsigned(signErr)
}

func (j *job) unsigned(err error) error {
	if err == nil || j.Config.Commit.Sign == "" {
		return err
	}
	return blocked("The commit could not be signed. The work is kept, and no agent will run for it again.", "fix `commit` in the bridge's config, then "+thenResume,
		markers.Passage{Text: j.Secrets.Redact(err.Error()), Log: true})
}

// remake commits kept work again, under the author and key that are set now: they may be why it was kept.
// The commits are newest first, and are changed in place.
func (j *job) remake(ctx context.Context, commits []workspace.Commit) error {
	for i, commit := range slices.Backward(commits) {
		if i+1 < len(commits) {
			commit.Parents[0] = commits[i+1].ID
		}
		id, err := j.Mirror.Commit(ctx, commit)
		if err != nil {
			return j.unsigned(err)
		}
		commits[i].ID = id
		if j.memo.Proved == j.proving(commit.ID) {
			j.memo.Proved = j.proving(id)
			j.memo.save()
		}
	}
	return j.Mirror.Keep(ctx, j.ID, commits[0].ID)
}

// summaryOf recovers what an agent said of its commit.
func summaryOf(commit workspace.Commit) string {
	_, summary, _ := strings.Cut(commit.Message, "\n\n")
	return strings.TrimSpace(summary)
}

// proving names all that the evidence on a commit depends on.
func (j *job) proving(commit string) string {
	return digest(commit, j.Config.Setup, fmt.Sprint(j.Config.Gates, j.Plan.Acceptance, j.State.Approval != nil))
}

// evidenceOn returns what was seen on a commit, or looks again.
func (j *job) evidenceOn(ctx context.Context, commit string, items []Proof) (Evidence, error) {
	if j.memo.Proved == j.proving(commit) {
		return j.memo.Evidence, nil
	}
	return j.bench.prove(ctx, commit, items)
}

// kept returns the unpushed commits that lead on from a commit, newest first.
func (j *job) kept(ctx context.Context, from string) ([]workspace.Commit, error) {
	tip, err := j.Mirror.Kept(ctx, j.ID)
	if err != nil || tip == "" {
		return nil, err
	}
	return j.Mirror.Log(ctx, from, tip)
}

// continues reports whether commits, newest first, start right at head.
func continues(commits []workspace.Commit, head string) bool {
	return len(commits) > 0 && slices.Index(commits[len(commits)-1].Parents, head) == 0
}

// push publishes a commit, if the ticket still allows it. expected is empty for a new branch.
func (j *job) push(ctx context.Context, commit, branch, expected string) error {
	if err := j.confirm(ctx); err != nil || commit == expected {
		return err
	}
	err := j.lease.Push(ctx, commit, branch, expected)
	if refusal, ok := errors.AsType[*workspace.RefusedError](err); ok {
		return blocked(md("The host refused the push to %s. The work is kept, and no agent will run for it again.", markdown.Code(branch)),
			"see to the reason above, then "+thenResume, markers.Passage{Text: j.Secrets.Redact(refusal.Reason), Log: true})
	}
	if errors.Is(err, workspace.ErrMoved) {
		return &staleError{"someone else pushed to the branch, or deleted it"}
	}
	if err != nil {
		return err
	}
	j.unlanded = nil
	return j.Mirror.Drop(ctx, j.ID)
}

// mayBuild refuses work that must not be done, whatever the approval says.
func (j *job) mayBuild() error {
	switch {
	case j.private(j.State.Plan.Comment):
		return blocked("The plan is in a restricted comment, and more people could read what is built from it.", "post the plan without the restriction, and approve it.")
	case j.site.start != j.site.baseTip && j.Pull.Branch == j.site.defaultBranch:
		return blocked(md("The pull request comes from the default branch, %s, which the bridge never pushes to.", markdown.Code(j.Pull.Branch)), "finish it by hand, or close it and "+thenResume)
	}
	return nil
}
