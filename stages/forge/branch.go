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
func (f *forger) findBranch(ctx context.Context) (branch, error) {
	w := f.writer
	if open := w.Ticket.Pull; open.IsOpen() && !open.FromFork() {
		if open.Base != w.Base.Branch {
			const form = "The open pull request goes into %s, but the approved base is %s."
			gist := markdown.Sprintf(form, markdown.Code(open.Base), markdown.Code(w.Base.Branch))
			return branch{}, setback.Blocked(gist, "change its base or close it, then "+markers.ThenResume)
		}
		w.Job.Unlanded = []string{fmt.Sprintf("the work on plan v%d", w.Ticket.State.Plan.Version)}
		return branch{name: open.Branch, tip: open.Head, pullID: open.ID}, nil
	}
	var stranded *workspace.Commit
	existing := w.Tools.Checkout.Branches
	for _, name := range slices.Sorted(maps.Keys(existing)) {
		isOwn, err := f.isOwnBranch(ctx, name, existing[name])
		if err != nil {
			return branch{}, err
		}
		if !isOwn {
			continue
		}
		pull, err := w.Job.Project.Host.FindPull(ctx, name)
		if err != nil && !errors.Is(err, tracker.ErrNotFound) {
			return branch{}, err
		}
		hasPull := err == nil && pull.Base == w.Base.Branch
		stamped, err := w.FindStamped(ctx, existing[name])
		if err != nil {
			return branch{}, err
		}
		if stamped != nil && !hasPull {
			isOnBase, err := w.Mirror.Contains(ctx, w.Base.Tip, stamped.Parents[0])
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
	title, err := pulltext.ApprovedTitle(ctx, w.Job.Project, w.Ticket)
	return branch{name: f.newBranchName(title), stranded: stranded}, err
}

// isOwnBranch tells the bridge's branches from people's, which a project's own pattern is likely to fit as well.
func (f *forger) isOwnBranch(ctx context.Context, name, tip string) (bool, error) {
	w := f.writer
	if config.DefaultBranchPattern.Matches(w.Ticket.ID, name) {
		return true, nil
	}
	commits, err := w.Mirror.Log(ctx, w.Base.Tip, tip)
	return len(commits) > 0 && job.IsFor(w.Ticket.ID, commits[0]), err
}

func (f *forger) newBranchName(title string) string {
	w := f.writer
	const longest = 40
	words := strings.ReplaceAll(plaintext.ClipWords(strings.ReplaceAll(slug.Make(title), "-", " "), longest), " ", "-")
	words = strings.Trim(words, "-_…")
	if words == "" || w.Ticket.Confidential() {
		words = "work"
	}
	first := w.Config.Branch.Name(w.Ticket.ID, words)
	name := first
	for n := 2; w.Tools.Checkout.Branches[name] != ""; n++ {
		name = fmt.Sprintf("%s-%d", first, n)
	}
	return name
}
