package gates

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"threadsmith/internal/digest"
	"threadsmith/internal/workspace"
)

// This file is for the gates that judge commit messages, such as commitlint. Any command may, so results are remembered by
// the messages as well as by the tree.

// ownTrailer starts the keys of the bridge's trailers. A scratch commit lacks some of them, and no gate is about them.
const ownTrailer = "Threadsmith-"

// wordingOf names the messages of some commits.
func wordingOf(commits []workspace.Commit) string {
	var texts []string
	for _, commit := range commits {
		texts = append(texts, commit.Message)
		for _, trailer := range commit.Trailers {
			if !strings.HasPrefix(trailer.Key, ownTrailer) {
				texts = append(texts, trailer.String())
			}
		}
	}
	return digest.Of(texts...)
}

// unmerged returns the commits up to one that the base lacks, newest first.
func (r *Runner) unmerged(ctx context.Context, commit string) ([]workspace.Commit, error) {
	if commit == r.Base {
		return nil, nil
	}
	return r.Mirror.Log(ctx, r.Base, commit)
}

var messageJudge = regexp.MustCompile(`(?i)commitlint|gitlint|commitizen|\b(cz|cog) +(check|verify)|conform +enforce|^\W*committed\b|` +
	`commit-msg|\bgit +(log|show|rev-list)\b.*(%[sBb]|%\(trailers|--oneline|--grep|\|)`)

// judgesMessages reports whether a red gate is about the messages of these commits. The base has other messages, so
// a failure there would say nothing.
func judgesMessages(gate Check, commits []workspace.Commit) bool {
	quotesSubject := func(commit workspace.Commit) bool {
		subject, _, _ := strings.Cut(commit.Message, "\n")
		return strings.Contains(subject, " ") && strings.Contains(gate.Log, subject)
	}
	return messageJudge.MatchString(gate.Command) || slices.ContainsFunc(commits, quotesSubject)
}
