package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	sdk "github.com/google/go-github/v66/github"

	"threadsmith/tracker"
)

const (
	authorField = `author { __typename login ... on User { databaseId } ... on Bot { databaseId } }`
	botSuffix   = "[bot]"
)

// actor is an account as GraphQL shows it.
type actor struct {
	Kind       string `json:"__typename"`
	Login      string
	DatabaseID int64
}

// account converts to REST's form: the database id, and an app's login with its
// suffix. A deleted or imported author becomes the ghost, whom no name stands for.
func (a actor) account() tracker.Account {
	if a.DatabaseID == 0 {
		return tracker.Account{ID: "ghost", Login: "ghost", App: true}
	}
	slug, suffixed := strings.CutSuffix(a.Login, botSuffix)
	if suffixed || a.Kind == "Bot" {
		return tracker.Account{ID: idOf(a.DatabaseID), Login: slug + botSuffix, App: true}
	}
	return tracker.Account{ID: idOf(a.DatabaseID), Login: a.Login}
}

func toAccount(user *sdk.User) tracker.Account {
	return actor{user.GetType(), user.GetLogin(), user.GetID()}.account()
}

// Self implements tracker.People. It asks GraphQL, since REST refuses to name an app.
func (g *GitHub) Self(ctx context.Context) (tracker.Account, error) {
	if known := g.self.Load(); known != nil {
		return *known, nil
	}
	var data struct{ Viewer actor }
	if err := g.graph.Query(ctx, `query { viewer { __typename login databaseId } }`, nil, &data); err != nil {
		return tracker.Account{}, err
	}
	if data.Viewer.DatabaseID == 0 {
		return tracker.Account{}, errors.New("GitHub does not say whose token this is")
	}
	self := data.Viewer.account()
	g.self.Store(&self)
	return self, nil
}

// Named implements tracker.People. An app goes only by slug[bot], since a person may own the bare slug.
func (g *GitHub) Named(_ context.Context, who tracker.Account, name string) (bool, error) {
	return who != actor{}.account() && strings.EqualFold(who.Login, strings.TrimPrefix(name, "@")), nil
}

// CanWrite implements tracker.People, by the permission that teams, the
// organisation and roles add up to. An app is trusted only by name.
func (g *GitHub) CanWrite(ctx context.Context, who tracker.Account) (bool, error) {
	if who.App {
		return false, nil
	}
	writes, known, err := g.permission(ctx, who)
	if known || err != nil {
		return writes, err
	}
	// The account was renamed or deleted after it was read.
	id, err := strconv.ParseInt(who.ID, 10, 64)
	if err != nil {
		return false, err
	}
	user, err := checked(g.rest.Users.GetByID(ctx, id))
	if errors.Is(err, tracker.ErrNotFound) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	writes, _, err = g.permission(ctx, toAccount(user))
	return writes, err
}

// permission looks the account up by its login. known is false when that login no longer belongs to the account.
func (g *GitHub) permission(ctx context.Context, who tracker.Account) (writes, known bool, err error) {
	level, err := checked(g.rest.Repositories.GetPermissionLevel(ctx, g.repo.Owner(), g.repo.Base(), segment(who.Login)))
	switch {
	case refused(err, http.StatusNotFound, "is not a user"):
		return false, false, nil
	case err != nil:
		return false, false, fmt.Errorf("cannot tell whether %s may push to %s: %w", who.Login, g.repo.String(), err)
	case idOf(level.GetUser().GetID()) != who.ID:
		return false, false, nil
	}
	return level.GetPermission() == "write" || level.GetPermission() == "admin", true, nil
}

// NoReplyAddress implements tracker.Host.
func (g *GitHub) NoReplyAddress(_ context.Context, who tracker.Account, in tracker.Repo) (string, error) {
	return who.ID + "+" + who.Login + "@users.noreply." + in.Hostname(), nil
}
