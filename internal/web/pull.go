package web

import (
	"context"
	"fmt"
	"strings"

	"threadsmith/internal/git"
	"threadsmith/internal/workspace"
	"threadsmith/stages/project"
	"threadsmith/stages/ticket"
)

// Bounds on the diff that is shown.
const (
	maxDiff      = 256 << 10
	maxDiffFiles = 200
)

// localPull is an open pull request of the local host, which has no page but this one.
type localPull struct {
	*ticket.Pull
	Merge command
	Files []fileDiff
	// More counts the files that are not listed. Unreadable says why there is no diff, if so.
	More       int
	Unreadable string
}

type fileDiff struct {
	Path string
	// Lines is empty for a file that is too large to show.
	Lines []diffLine
}

// diffLine is one line of a unified diff. Its Kind is added, removed, hunk or empty.
type diffLine struct{ Kind, Text string }

func (s *site) readLocalPull(ctx context.Context, p *project.Project, pull *ticket.Pull) (*localPull, error) {
	identity, err := p.Identity(ctx)
	if err != nil {
		return nil, err
	}
	shown := &localPull{Pull: pull, Merge: mergeCommand(identity.Repo.CloneURL, pull)}
	patches, err := patchesOf(ctx, p.Mirror, pull)
	if err != nil {
		shown.Unreadable = err.Error()
	}
	shown.More = max(len(patches)-maxDiffFiles, 0)
	room := maxDiff
	for _, patch := range patches[:len(patches)-shown.More] {
		file := fileDiff{Path: patch.Path}
		if len(patch.Text) <= room {
			room -= len(patch.Text)
			file.Lines = diffLines(s.clean(patch.Text))
		}
		shown.Files = append(shown.Files, file)
	}
	return shown, nil
}

func patchesOf(ctx context.Context, mirror *workspace.Mirror, pull *ticket.Pull) ([]workspace.Patch, error) {
	base := git.Heads + pull.Base
	tips, err := mirror.Fetch(ctx, base, pull.HeadRef)
	if err != nil {
		return nil, err
	}
	if tips[base] == "" {
		return nil, fmt.Errorf("the branch %s does not exist", pull.Base)
	}
	fork, err := mirror.MergeBase(ctx, tips[base], pull.Head)
	if err != nil {
		return nil, err
	}
	return mirror.Patches(ctx, fork, pull.Head)
}

// diffLines leaves out the header's lines that only name the file, and keeps those that tell of its mode or that it is binary.
func diffLines(patch string) (lines []diffLine) {
	kinds := map[byte]string{'+': "added", '-': "removed", '@': "hunk"}
	inHeader := true
	for line := range strings.Lines(patch) {
		inHeader = inHeader && line[0] != '@'
		namesFile := kinds[line[0]] != "" || strings.HasPrefix(line, "diff ") || strings.HasPrefix(line, "index ")
		switch {
		case !inHeader:
			lines = append(lines, diffLine{kinds[line[0]], line})
		case !namesFile:
			lines = append(lines, diffLine{"hunk", line})
		}
	}
	return lines
}
