package project

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"threadsmith/stages/ticket"
	"threadsmith/tracker"
)

// ErrUnrelated is wrapped by the error for a project that is not listed under related.
var ErrUnrelated = errors.New("the project is not listed under related")

// Link leads to a related project, and says which way text may pass.
type Link struct {
	Project *Project
	// MayRead lets its text and code reach the project that the link starts from. MayWrite allows the other way.
	MayRead, MayWrite bool
	// Unsure is set if it is not known who can read one of the two.
	Unsure bool
}

// LinkTo opens a related project, and compares who can read it with who can read this one.
func (p *Project) LinkTo(ctx context.Context, name string) (Link, error) {
	if _, isRelated := p.Config.RelatedName(name); !isRelated {
		return Link{}, fmt.Errorf("%s: %w", name, ErrUnrelated)
	}
	return p.compareWith(ctx, name)
}

func (p *Project) compareWith(ctx context.Context, name string) (Link, error) {
	other, err := p.Other(name)
	if err != nil {
		return Link{}, err
	}
	return p.Compare(ctx, other)
}

// Compare is LinkTo for a project that need not be related.
func (p *Project) Compare(ctx context.Context, other *Project) (Link, error) {
	ours, err := p.Readers(ctx)
	if err != nil {
		return Link{}, err
	}
	theirs, err := other.Readers(ctx)
	if err != nil {
		return Link{}, fmt.Errorf("project %s: %w", other.Config.Name, err)
	}
	return Link{
		Project: other, MayRead: theirs.MayTell(ours), MayWrite: ours.MayTell(theirs), Unsure: !ours.AreKnown() || !theirs.AreKnown(),
	}, nil
}

// MayRead reports whether another ticket of the project's own tracker may reach its agents and its repository. Projects can share
// a tracker, and the reports on a ticket tell of the code of the project that it is routed to, or was planned for.
func (p *Project) MayRead(ctx context.Context, other *ticket.Facts) (bool, error) {
	if !other.State.Enrolled() {
		return true, nil
	}
	for _, sibling := range p.Siblings {
		isTheirs := slices.Contains(other.Routes, sibling.Name) || other.State.Plan.Project == sibling.Name
		if !isTheirs || sibling.Name == p.Config.Name {
			continue
		}
		link, err := p.compareWith(ctx, sibling.Name)
		if err != nil && (ctx.Err() != nil || tracker.IsTemporary(err)) {
			return false, err
		}
		if err != nil {
			p.Log.Warn("a ticket of another project is left unread", "other", other.ID, "error", err)
		}
		if !link.MayRead {
			return false, nil
		}
	}
	return true, nil
}
