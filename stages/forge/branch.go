package forge

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gosimple/slug"

	"threadsmith/config"
	"threadsmith/internal/plaintext"
	"threadsmith/internal/workspace"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/job"
	"threadsmith/stages/pulltext"
	"threadsmith/stages/setback"
	"threadsmith/tracker"
)

// branch is where a forge's work goes.
type branch struct {
	name string
	// tip is its commit on the host, or empty if it is new.
	tip string
	// pullID is that of its open pull request, if it has one.
	pullID string
	// stranded is work that an interrupted run pushed to another branch, on a commit that the base has since dropped.
	stranded *workspace.Commit
}

// findBranch goes by the ticket's part of the name, so that a new title loses nothing.
func (w *writer) findBranch(ctx context.Context) (branch, error) {
	if open := w.ticket.Pull; open.IsOpen() && !open.FromFork() {
		if open.Base != w.base.Branch {
			const form = "The open pull request goes into %s, but the approved base is %s."
			gist := markdown.Sprintf(form, markdown.Code(open.Base), markdown.Code(w.base.Branch))
			return branch{}, setback.Blocked(gist, "change its base or close it, then "+markers.ThenResume)
		}
		w.job.Unlanded = []string{fmt.Sprintf("the work on plan v%d", w.ticket.State.Plan.Version)}
		return branch{name: open.Branch, tip: open.Head, pullID: open.ID}, nil
	}
	var stranded *workspace.Commit
	existing := w.tools.Checkout.Branches
	for _, name := range slices.Sorted(maps.Keys(existing)) {
		isOwn, err := w.isOwnBranch(ctx, name, existing[name])
		if err != nil {
			return branch{}, err
		}
		if !isOwn {
			continue
		}
		pull, err := w.job.Project.Host.FindPull(ctx, name)
		if err != nil && !errors.Is(err, tracker.ErrNotFound) {
			return branch{}, err
		}
		hasPull := err == nil && pull.Base == w.base.Branch
		stamped, err := w.findStamped(ctx, existing[name])
		if err != nil {
			return branch{}, err
		}
		if stamped != nil && !hasPull {
			isOnBase, err := w.mirror.Contains(ctx, w.base.Tip, stamped.Parents[0])
			if err != nil {
				return branch{}, err
			}
			if !isOnBase {
				stranded = stamped
				continue
			}
		}
		if stamped != nil || hasPull {
			return branch{name: name, tip: existing[name], pullID: pull.ID}, nil
		}
	}
	title, err := pulltext.ApprovedTitle(ctx, w.job.Project, w.ticket)
	return branch{name: w.newBranchName(title), stranded: stranded}, err
}

// isOwnBranch tells the bridge's branches from people's, which a project's own pattern is likely to fit as well.
func (w *writer) isOwnBranch(ctx context.Context, name, tip string) (bool, error) {
	if config.DefaultBranchPattern.Matches(w.ticket.ID, name) {
		return true, nil
	}
	commits, err := w.mirror.Log(ctx, w.base.Tip, tip)
	return len(commits) > 0 && job.IsFor(w.ticket.ID, commits[0]), err
}

func (w *writer) newBranchName(title string) string {
	const longest = 40
	words := strings.ReplaceAll(plaintext.ClipWords(strings.ReplaceAll(slug.Make(title), "-", " "), longest), " ", "-")
	words = strings.Trim(words, "-_…")
	if words == "" || w.ticket.Confidential() {
		words = "work"
	}
	first := w.config.Branch.Name(w.ticket.ID, words)
	name := first
	for n := 2; w.tools.Checkout.Branches[name] != ""; n++ {
		name = fmt.Sprintf("%s-%d", first, n)
	}
	return name
}
