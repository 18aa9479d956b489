package gates

import (
	"context"
	"errors"
	"slices"

	"threadsmith/config"
)

// isBase reports whether a tree is that of the base's tip.
func (r *Runner) isBase(ctx context.Context, tree string) bool {
	base, err := r.Mirror.Tree(ctx, r.Base)
	return err == nil && base == tree
}

// isTrusted reports whether only the operator's commands have run since a tree was loaded, and that tree is merged code.
func (r *Runner) isTrusted(ctx context.Context, tree string) bool {
	isPlanned := func(command string) bool {
		return !slices.ContainsFunc(r.Gates, func(gate config.Gate) bool { return gate.Run == command })
	}
	return r.BaseIsDefault && tree != "" && r.isBase(ctx, tree) && !slices.ContainsFunc(r.ran, isPlanned)
}

// keepCache hands what commands have cached on to other tickets, if nothing untrusted can have had a part in it.
func (r *Runner) keepCache(ctx context.Context, tree string) {
	if r.isTrusted(ctx, tree) {
		r.Checkout.Session.KeepCache()
	}
}

// WarmCache runs the gates on the base, which Prepare must have loaded, if earlier jobs had to build much that the cache lacked.
// What they built could not be kept, since their code was not merged. The gates' results do not count.
func (r *Runner) WarmCache(ctx context.Context) error {
	// If another job was first to keep what setup cached, nothing that this one adds could be kept either.
	session := r.Checkout.Session
	if !r.isTrusted(ctx, r.loaded) || session.HasUnkeptCache() || !session.ClaimWarming(r.Base) {
		return nil
	}
	for _, gate := range r.Gates {
		if slices.Contains(r.ran, gate.Run) {
			continue
		}
		_, err := r.Run(ctx, Check{Name: gate.Name, Command: gate.Run})
		if errors.As(err, new(*TimeoutError)) {
			return nil // The ticket may be about the very thing that hangs.
		}
		if err != nil {
			return err
		}
	}
	return nil
}
