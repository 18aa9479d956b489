package forge

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gosimple/slug"

	"threadsmith/internal/plaintext"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/setback"
	"threadsmith/stages/ticket"
	"threadsmith/tracker"
)

// branch is where a forge's work goes.
type branch struct {
	name string
	// tip is its commit on the host, or empty if it is new.
	tip string
	// pullID and pullURL are those of its open pull request, if it has one.
	pullID, pullURL string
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
		return branch{name: open.Branch, tip: open.Head, pullID: open.ID, pullURL: open.URL}, nil
	}
	existing := w.tools.Checkout.Branches
	for _, name := range slices.Sorted(maps.Keys(existing)) {
		pull, err := w.job.Project.Host.FindPull(ctx, name)
		if err != nil && !errors.Is(err, tracker.ErrNotFound) {
			return branch{}, err
		}
		hasPull := err == nil && pull.Base == w.base.Branch
		stamped, err := w.findStamped(ctx, existing[name])
		if err != nil {
			return branch{}, err
		}
		if stamped != nil || hasPull {
			return branch{name: name, tip: existing[name], pullID: pull.ID, pullURL: pull.URL}, nil
		}
	}
	return branch{name: w.newBranchName()}, nil
}

func (w *writer) newBranchName() string {
	words := strings.Trim(plaintext.Clip(slug.Make(w.ticket.Title), 40), "-_…")
	if words == "" || w.ticket.Confidential() {
		words = "work"
	}
	first := ticket.BranchPrefix(w.ticket.ID) + words
	name := first
	for n := 2; w.tools.Checkout.Branches[name] != ""; n++ {
		name = fmt.Sprintf("%s-%d", first, n)
	}
	return name
}
