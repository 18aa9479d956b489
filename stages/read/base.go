package read

import (
	"context"
	"strings"

	"threadsmith/internal/git"
	"threadsmith/internal/lease"
	"threadsmith/stages/ticket"
)

// addBase tells a ticket that waits for a red base whether the base has a commit on which its work is untried.
func (r *Reader) addBase(ctx context.Context, f *ticket.Facts) error {
	setback := f.State.Setback
	baseRef, workRef := git.Heads+setback.Base, lease.WorkRef(f.ID)
	tips, err := r.project.Mirror.Fetch(ctx, baseRef, workRef)
	f.BaseTip = tips[baseRef]
	if err != nil || f.BaseTip == "" || strings.HasPrefix(f.BaseTip, setback.RedBase) {
		return err
	}
	local, err := r.project.Mirror.Kept(ctx, f.ID)
	if err != nil {
		return err
	}
	for _, work := range []string{tips[workRef], local} {
		if work == "" {
			continue
		}
		commits, err := r.project.Mirror.Log(ctx, work+"^", work)
		if err != nil || len(commits) > 0 && commits[0].Trailer(ticket.RedBaseTrailer) == f.BaseTip {
			return err
		}
	}
	f.BaseUntried = true
	return nil
}

// BaseHasMoved reports whether the base that a ticket waits for has changed since its facts were read.
func (r *Reader) BaseHasMoved(ctx context.Context, f *ticket.Facts) (bool, error) {
	ref := git.Heads + f.State.Setback.Base
	tips, err := r.branchTips.get(ref, func() (map[string]string, error) { return r.project.Mirror.HostRefs(ctx, ref) })
	return tips[ref] != f.BaseTip, err
}
