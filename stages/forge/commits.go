package forge

import (
	"context"
	"encoding/json"
	"slices"

	"threadsmith/internal/workspace"
	"threadsmith/markers"
	"threadsmith/stages/job"
	"threadsmith/stages/setback"
)

// commit records a change, with the plan's stamp and any other trailers, and keeps it in case it cannot be pushed.
func (w *writer) commit(ctx context.Context, made change, parents []string, trailers ...workspace.Trailer) (string, error) {
	commit := w.newCommit(made, parents, trailers...)
	id, signErr := w.mirror.Commit(ctx, commit)
	if signErr != nil {
		// The work is kept without its signature, and is signed when it is adopted.
		commit.Unsigned = true
		unsigned, err := w.mirror.Commit(ctx, commit)
		if err != nil {
			return "", err
		}
		id = unsigned
	}
	w.remember(id, made.words)
	if err := w.keepCommit(ctx, id, id); err != nil {
		return "", err
	}
	return id, w.signingError(signErr)
}

// draftCommit is the commit that a change would become with a tree, for the gates to see.
func (w *writer) draftCommit(t task, made change, tree string) workspace.Commit {
	made.tree = tree
	return w.newCommit(made, w.parents(t))
}

func (w *writer) newCommit(made change, parents []string, trailers ...workspace.Trailer) workspace.Commit {
	message, agents := w.public(made.words).Message.Format()
	trailers = slices.Concat(agents, []workspace.Trailer{{Key: job.PlanTrailer, Value: w.job.Stamp()}}, trailers)
	if slices.Contains(parents, w.base.Tip) {
		trailers = append(trailers, workspace.Trailer{Key: job.BaseTrailer, Value: w.base.Branch + " " + w.base.Tip})
	}
	if len(made.ignored) > 0 {
		// The spaces let a long list be folded.
		paths, _ := json.MarshalIndent(made.ignored, "", "") // Strings always have a JSON form.
		trailers = append(trailers, workspace.Trailer{Key: job.IgnoredTrailer, Value: string(paths)})
	}
	return workspace.Commit{Tree: made.tree, Parents: parents, Message: message, Trailers: trailers}
}

// signingError blames the signature for a commit that failed, if commits are signed.
func (w *writer) signingError(err error) error {
	if err == nil || w.config.Commit.Sign == "" {
		return err
	}
	return setback.Blocked("The commit could not be signed. No agent will run again for this work.",
		"fix `commit` in threadsmith's config, then "+markers.ThenResume,
		markers.Passage{Text: w.job.Project.Secrets.Redact(err.Error()), Log: true})
}

// isStamped reports whether a commit serves this very forge of this plan.
func (w *writer) isStamped(commit workspace.Commit) bool {
	return commit.Trailer(job.PlanTrailer) == w.job.Stamp()
}

// isForged is isStamped for the forge's own commit. The repairs of a pull request that was closed have the stamp of the next forge.
func (w *writer) isForged(commit workspace.Commit) bool {
	return w.isStamped(commit) && commit.Trailer(job.RepairTrailer) == "" && commit.Trailer(job.CommentTrailer) == ""
}

// findStamped returns the newest such commit below a tip, if there is one.
func (w *writer) findStamped(ctx context.Context, tip string) (*workspace.Commit, error) {
	commits, err := w.mirror.Log(ctx, w.base.Tip, tip)
	for _, commit := range commits {
		if w.isForged(commit) && len(commit.Parents) > 0 {
			return &commit, nil
		}
	}
	return nil, err
}
