package workspace

import (
	"cmp"
	"context"

	"threadsmith/internal/git"
)

// Author is whom a commit is credited to.
type Author struct{ Name, Email string }

func (a Author) String() string { return a.Name + " <" + a.Email + ">" }

// author is that of the commits which may be published.
func (m *Mirror) author(ctx context.Context) (Author, error) {
	if m.opts.Account == nil {
		return m.authorFor(Author{}), nil
	}
	account, err := m.opts.Account(ctx)
	return m.authorFor(account), err
}

// authorFor prefers the config to an account, which is the zero value where no person will see the name.
func (m *Mirror) authorFor(account Author) Author {
	return Author{
		Name:  cmp.Or(m.opts.Commit.Name, account.Name, "threadsmith"),
		Email: cmp.Or(m.opts.Commit.Email, account.Email, "threadsmith@noreply.invalid"),
	}
}

func (m *Mirror) gitAs(author Author) git.Runner {
	return m.git().WithConfig("user.name="+author.Name, "user.email="+author.Email)
}
