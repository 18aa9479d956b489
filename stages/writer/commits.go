package writer

import (
	"context"
	"encoding/json"
	"slices"

	"threadsmith/internal/workspace"
	"threadsmith/markers"
	"threadsmith/stages/job"
	"threadsmith/stages/setback"
)

// Commit records a change, with the plan's stamp and any other trailers, and keeps it in case it cannot be pushed.
func (w *Writer) Commit(ctx context.Context, made Change, parents []string, trailers ...workspace.Trailer) (string, error) {
	commit := w.newCommit(made, parents, trailers...)
	id, signErr := w.Mirror.Commit(ctx, commit)
	if signErr != nil {
		// The work is kept without its signature, and is signed when it is adopted.
		commit.Unsigned = true
		unsigned, err := w.Mirror.Commit(ctx, commit)
		if err != nil {
			return "", err
		}
		id = unsigned
	}
	w.remember(id, made.Words)
	if err := w.KeepCommit(ctx, id, id); err != nil {
		return "", err
	}
	return id, w.signingError(signErr)
}

// DraftCommit is the commit that a change would become with a tree, for the gates to see.
func (w *Writer) DraftCommit(t Task, made Change, tree string) workspace.Commit {
	made.Tree = tree
	return w.newCommit(made, w.Parents(t))
}

func (w *Writer) newCommit(made Change, parents []string, trailers ...workspace.Trailer) workspace.Commit {
	message, agents := w.Public(made.Words).Message.Format()
	trailers = slices.Concat(agents, []workspace.Trailer{{Key: job.PlanTrailer, Value: w.Job.Stamp()}}, trailers)
	if slices.Contains(parents, w.Base.Tip) {
		trailers = append(trailers, workspace.Trailer{Key: job.BaseTrailer, Value: w.Base.Branch + " " + w.Base.Tip})
	}
	if len(made.Ignored) > 0 {
		// The spaces let a long list be folded.
		paths, _ := json.MarshalIndent(made.Ignored, "", "") // Strings always have a JSON form.
		trailers = append(trailers, workspace.Trailer{Key: job.IgnoredTrailer, Value: string(paths)})
	}
	return workspace.Commit{Tree: made.Tree, Parents: parents, Message: message, Trailers: trailers}
}

// signingError blames the signature for a commit that failed, if commits are signed.
func (w *Writer) signingError(err error) error {
	if err == nil || w.Config.Commit.Sign == "" {
		return err
	}
	return setback.Blocked("The commit could not be signed. No agent will run again for this work.",
		"fix `commit` in threadsmith's config, then "+markers.ThenResume,
		markers.Passage{Text: w.Job.Project.Secrets.Redact(err.Error()), Log: true})
}

// IsStamped reports whether a commit serves this very forge of this plan.
func (w *Writer) IsStamped(commit workspace.Commit) bool {
	return commit.Trailer(job.PlanTrailer) == w.Job.Stamp()
}

// isForged is IsStamped for the forge's own commit. The repairs of a pull request that was closed have the stamp of the next forge.
func (w *Writer) isForged(commit workspace.Commit) bool {
	return w.IsStamped(commit) && commit.Trailer(job.RepairTrailer) == "" && commit.Trailer(job.CommentTrailer) == ""
}

// FindStamped returns the newest such commit below a tip, if there is one.
func (w *Writer) FindStamped(ctx context.Context, tip string) (*workspace.Commit, error) {
	commits, err := w.Mirror.Log(ctx, w.Base.Tip, tip)
	for _, commit := range commits {
		if w.isForged(commit) && len(commit.Parents) > 0 {
			return &commit, nil
		}
	}
	return nil, err
}
