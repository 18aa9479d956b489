package read

import (
	"context"
	"fmt"
	"time"

	"threadsmith/config"
	"threadsmith/markers"
	"threadsmith/stages/project"
	"threadsmith/tracker"
)

// roles looks each account of one service up at most once.
type roles struct {
	people tracker.People
	self   tracker.Account
	trust  config.Trust
	// foreign is set on a host that is not the tracker. The same name may be
	// someone else there, so a name alone earns nothing.
	foreign bool
	// trusted has the answers that other Readers got, of which those since oldest will do.
	trusted *project.Trusted
	oldest  time.Time
	known   lookups[markers.Role]
}

func (r *roles) of(ctx context.Context, who tracker.Account) (markers.Role, error) {
	return r.known.get(who.ID, func() (markers.Role, error) {
		if role, found := r.trusted.Since(who.ID, r.oldest); found {
			return role, nil
		}
		asked := time.Now()
		role, err := r.lookUp(ctx, who)
		if err != nil {
			// The error is not wrapped, since an account that was not found must not read as the ticket being gone.
			return role, fmt.Errorf("cannot tell what %s may do: %s", who.Login, err.Error())
		}
		r.trusted.Note(who.ID, role, asked)
		return role, nil
	})
}

func (r *roles) lookUp(ctx context.Context, who tracker.Account) (role markers.Role, err error) {
	if who.ID == "" {
		return role, nil
	}
	role.Self = who.ID == r.self.ID
	role.Bot, err = r.isListed(ctx, who, r.trust.Bots)
	switch {
	case err != nil || who.App:
		// An app never approves.
	case role.Bot && r.foreign:
		role.Bot, err = r.people.CanWrite(ctx, who)
	case role.Bot:
		// Nor does a bot.
	case len(r.trust.Approvers) > 0 && !r.foreign:
		role.Approver, err = r.isListed(ctx, who, r.trust.Approvers)
	default:
		role.Approver, err = r.people.CanWrite(ctx, who)
	}
	return role, err
}

func (r *roles) isListed(ctx context.Context, who tracker.Account, names []string) (bool, error) {
	for _, name := range names {
		if named, err := r.people.Named(ctx, who, name); named || err != nil {
			return named, err
		}
	}
	return false, nil
}
