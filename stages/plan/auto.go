package plan

import (
	"context"
	"path"
	"slices"
	"strings"

	"threadsmith/config"
	"threadsmith/internal/scope"
	"threadsmith/markers"
	"threadsmith/stages/read"
)

// approvesItself applies autonomy yolo.
func (p *planner) approvesItself(ctx context.Context, plan markers.Plan) (bool, error) {
	if p.hasExperimented() {
		return false, nil
	}
	// A person who has sent a plan back wants to see the next.
	_, wasRejected := p.ticket.LastRejection()
	touchesLock := len(scope.Touching(p.config.Scope.Locks, plan.Paths())) > 0
	if p.config.Autonomy != config.AutonomyYolo || wasRejected || p.answersRemarks() || touchesLock || !p.isSmall(plan) {
		return false, nil
	}
	// A person should see a plan that a stranger's words have shaped, or whose work someone else has begun.
	if p.related.HasStrangersText || len(p.related.Claims) > 0 || slices.ContainsFunc(plan.Files, p.needsPerson) {
		return false, nil
	}
	reader, err := read.New(ctx, p.job.Project)
	if err != nil {
		return false, err
	}
	author, err := reader.Role(ctx, p.ticket.Source.Author)
	// A part's author is the bridge, and each part needs its own approval.
	return author.Approver && p.ticket.State.Parent == "" && p.ticket.Part.Parent == "", err
}

// answersRemarks reports whether the plan follows talk on an earlier one. No prose may lead to an approval.
func (p *planner) answersRemarks() bool { return p.readsRemarks() && p.ticket.State.Plan.Version > 0 }

// needsPerson is true for a deletion, for a protected path, and for a glob or folder, which may hide any amount of work.
func (p *planner) needsPerson(file markers.File) bool {
	name := path.Clean(file.Path)
	mayBeMany := scope.IsGlob(name) || strings.HasSuffix(file.Path, "/") || markers.File{Path: name}.ExistsIn(p.files)
	isOneFile := slices.Contains(p.files, name) || strings.EqualFold(file.Change, "add") && !mayBeMany
	return !isOneFile || strings.EqualFold(file.Change, "delete") || !p.job.UnprotectedBounds().Allows(name)
}
