package job

import (
	"cmp"

	"threadsmith/internal/lease"
	"threadsmith/stages/decide"
	"threadsmith/stages/project"
	"threadsmith/stages/ticket"
	"threadsmith/stages/toolkit"
)

// CheckoutFor says what a step on a ticket needs checked out.
func CheckoutFor(p *project.Project, f *ticket.Facts, step decide.Step) toolkit.Wanted {
	wanted := toolkit.Wanted{Base: f.State.Base}
	if step.Info().NeedsApproval {
		wanted.Base = f.State.HeldBase
	}
	if step.Info().OpensPull {
		wanted.BranchesOf = f.ID
		wanted.Branch = p.Config.Branch.Name(f.ID, "work")
	}
	if step.Info().WritesCode {
		wanted.WorkRef = lease.WorkRef(f.ID)
	}
	pull := f.Pull
	if !pull.IsOpen() {
		return wanted
	}
	// A new plan, and its forge, go on from the open pull request if they can add to it.
	canAdd := !pull.FromFork() && cmp.Or(wanted.Base, pull.Base) == pull.Base
	if step.Info().NeedsPull || canAdd {
		wanted.Base = pull.Base
		wanted.Head = pull.Head
		wanted.HeadRef = pull.HeadRef
		wanted.Branch = BranchOf(pull)
	}
	return wanted
}

// BranchOf is the name under which a pull request is checked out. That of a fork's branch could be the base's own.
func BranchOf(pull *ticket.Pull) string {
	if pull.FromFork() {
		return "pull-request-" + pull.ID
	}
	return pull.Branch
}
