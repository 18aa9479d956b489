package workspace

import "context"

const keptRefs = "refs/kept/"

// Keep protects a ticket's unpushed commit from restarts and gc, until Drop or for 30 days.
func (m *Mirror) Keep(ctx context.Context, ticket, commit string) error {
	if _, _, err := m.resolve(ctx, commit); err != nil {
		return err
	}
	return m.updateRef(ctx, keptRefs+digest(ticket), commit)
}

// Kept returns the commit that was kept for a ticket, or "".
func (m *Mirror) Kept(ctx context.Context, ticket string) (commit string, err error) {
	if !m.keeps(ticket) {
		return "", nil
	}
	return m.output(ctx, nil, "for-each-ref", "--format=%(if)%(tree)%(then)%(objectname)%(end)", keptRefs+digest(ticket))
}

// Drop forgets a ticket's kept commit, if there is one.
func (m *Mirror) Drop(ctx context.Context, ticket string) error {
	if !m.keeps(ticket) {
		return nil
	}
	return m.updateRef(ctx, "-d", keptRefs+digest(ticket))
}

// keeps needs no git process, because the mirror's refs are never packed.
func (m *Mirror) keeps(ticket string) bool { return exists(m.gitPath(keptRefs, digest(ticket))) }

func (m *Mirror) updateRef(ctx context.Context, args ...string) error {
	return m.exclusively(ctx, func() error {
		return m.withRepairs(ctx, func() error {
			_, err := m.git().Run(ctx, append([]string{"update-ref"}, args...)...)
			return err
		})
	})
}
