package project

import (
	"context"
	"errors"
	"fmt"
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
