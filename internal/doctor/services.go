package doctor

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"threadsmith/config"
	"threadsmith/internal/lists"
	"threadsmith/internal/plaintext"
	"threadsmith/markers"
	"threadsmith/tracker"
)

const githubRights = "write access to contents, issues, pull requests and Actions, and read access to checks and commit statuses"

// TokenAdvice says what a service's login must be.
func TokenAdvice(s config.Service) string {
	if s.App.ID != 0 {
		return "check app.id and its key, and install the app on " + s.Project + " with " + githubRights
	}
	advice := fmt.Sprintf("export %s with a token for %s", s.TokenEnv, s.URL)
	switch s.Kind {
	case config.Local:
		return "check that this account may write to " + s.Path
	case "github":
		return advice + " that has " + githubRights + ", or log in with `gh auth login`"
	case "gitlab":
		return advice + " that has the scope api and the Developer role"
	case "gitea":
		return advice + " that has the scopes write:issue, write:repository, read:user and read:organization"
	}
	return advice + " whose account may read, comment on and edit the tickets of " + s.Project
}

// failedOn is a failure that the token or something else may have caused. The likelier fix comes first.
func failedOn(service config.Service, err error, otherFix string) Check {
	if errors.Is(err, tracker.ErrRefused) || errors.Is(err, tracker.ErrLogin) {
		return failed(err, TokenAdvice(service)+"; if the token is right, "+otherFix)
	}
	return failed(err, otherFix+", and "+TokenAdvice(service))
}

func (e *examiner) checkToken(ctx context.Context) Check {
	found := e.logIn(ctx)
	if found.Status == OK && e.checkup.UsesGHLogin {
		found.Detail += ", with the login of gh"
	}
	return found
}

func (e *examiner) logIn(ctx context.Context) Check {
	unconnected := e.checkup.Unconnected
	onTracker, onHost := e.project.Config.Tracker, e.project.Config.Host
	if unconnected != nil {
		if _, err := onTracker.Token(); onTracker.Kind == config.Local || err == nil && onHost.Kind != config.Local {
			return failed(unconnected, TokenAdvice(onHost))
		}
		return failed(unconnected, TokenAdvice(onTracker))
	}
	self, err := e.project.Tracker.Self(ctx)
	if errors.As(err, new(*url.Error)) {
		return failed(err, "check that the server is running, and that tracker.url in the config is its address")
	}
	if err != nil {
		return failedOn(onTracker, err, "check tracker.url in the config")
	}
	switch {
	case onTracker.Kind == config.Local && onHost.Kind == config.Local:
		return ok("none is needed, since tickets are local files")
	case e.project.OneService():
		return ok("logged in as %s on %s", self.Login, onTracker.URL)
	}
	hostSelf, err := e.project.Host.Self(ctx)
	if err != nil {
		return failed(err, "check host.url in the config, and "+TokenAdvice(onHost))
	}
	return ok("logged in as %s on the tracker, and as %s on the host", self.Login, hostSelf.Login)
}

func (e *examiner) checkRepository(ctx context.Context) Check {
	identity, err := e.project.Identify(ctx)
	if err != nil {
		return failed(err, "check the project's name or path, and that the token's account may see it")
	}
	where := identity.Repo.URL
	if e.project.Config.Host.Kind == config.Local {
		where = e.project.Config.Host.Path
	}
	return ok("%s, on the branch %s", where, identity.Repo.DefaultBranch)
}

// noTicket is a number that no project reaches.
const noTicket = "2147483647"

const switchOnIssues = "switch on the project's issues"

func (e *examiner) checkTickets(ctx context.Context) Check {
	changes, err := e.project.Tracker.Changes(ctx, e.project.Config.Label, "")
	if err != nil {
		return failedOn(e.project.Config.Tracker, err, switchOnIssues)
	}
	e.tickets = changes.Tickets
	if unread := slices.SortedFunc(maps.Keys(changes.Unread), markers.CompareIDs); len(unread) > 0 {
		return failed(fmt.Errorf("ticket %s cannot be read: %w", unread[0], changes.Unread[unread[0]]), "mend or close that ticket")
	}
	if err := e.tryCommenting(ctx); err != nil {
		return failed(fmt.Errorf("the token may not comment: %w", err), TokenAdvice(e.project.Config.Tracker))
	}
	return ok("read %s with the label or with recent changes", plaintext.Plural(len(changes.Tickets), "ticket"))
}

// tryCommenting writes to a ticket that does not exist. A service looks at a token's scopes before it looks for the
// ticket, so this tests them and stores nothing.
func (e *examiner) tryCommenting(ctx context.Context) error {
	id, numbered := e.project.Tracker.TicketID(noTicket)
	if !numbered || e.project.Config.Tracker.Kind == config.Local {
		return nil
	}
	if _, err := e.project.Tracker.Ticket(ctx, id); !errors.Is(err, tracker.ErrNotFound) {
		return nil
	}
	if err := e.project.Tracker.Post(ctx, id, "A trial."); !errors.Is(err, tracker.ErrNotFound) {
		return err
	}
	return nil
}

func (e *examiner) checkApprovers(ctx context.Context) Check {
	trust := e.project.Config.Trust
	if len(trust.Approvers) == 0 {
		return e.checkWriters(ctx)
	}
	people := lists.Keep(trust.Approvers, func(name string) bool { return !tracker.ContainsFold(trust.Bots, name) })
	if len(people) == 0 {
		return failed(errors.New("every approver is also in trust.bots, and a bot never approves"), "list a person in trust.approvers")
	}
	directory, canLook := e.project.Tracker.(tracker.Directory)
	if !canLook {
		return ok("%s", strings.Join(people, ", ")) // In a local file, any name can be typed.
	}
	for _, name := range people {
		known, err := directory.Knows(ctx, name)
		if err != nil {
			return failed(err, TokenAdvice(e.project.Config.Tracker))
		}
		if !known {
			return failed(fmt.Errorf("%s knows no %q", e.project.Config.Tracker.Project, name),
				"correct trust.approvers: it takes no display names, and the tracker's page in the docs says what it does take")
		}
	}
	return ok("%s", strings.Join(people, ", "))
}

// checkWriters asks about some of the people seen on tickets, since a token may see its own rights and not theirs.
func (e *examiner) checkWriters(ctx context.Context) Check {
	identity, err := e.project.Identity(ctx)
	people := []tracker.Account{identity.Self}
	for _, ticket := range e.tickets {
		if len(people) < 10 && !slices.Contains(people, ticket.Author) {
			people = append(people, ticket.Author)
		}
	}
	for _, who := range people {
		if err == nil {
			_, err = e.project.Tracker.CanWrite(ctx, who)
		}
	}
	if err != nil {
		return failed(err, "list the people who may approve in trust.approvers")
	}
	return ok("anyone with write access may approve a plan")
}

func (e *examiner) checkLabel(ctx context.Context) Check {
	labeler, needed := e.project.Tracker.(tracker.Labeler)
	if !needed {
		return ok("the label %s is made when it is first used", e.project.Config.Label)
	}
	switch exists, err := labeler.HasLabel(ctx, e.project.Config.Label); {
	case err != nil:
		return failed(err, TokenAdvice(e.project.Config.Tracker))
	case !exists:
		missing := fmt.Errorf("there is no label %s, so people cannot enrol a ticket with it", e.project.Config.Label)
		return failed(missing, "run `threadsmith init`, which creates it and keeps your config")
	}
	return ok("the label %s exists", e.project.Config.Label)
}

// checkPush tries a lease alone. A trial branch would start CI, and stay in the project's activity.
func (e *examiner) checkPush(ctx context.Context) Check {
	held, err := e.project.Claim(ctx, "doctor")
	if err == nil {
		err = held.Release(ctx)
	}
	if err != nil {
		return failed(err, "let the account push, also to refs/threadsmith/*, and "+TokenAdvice(e.project.Config.Host))
	}
	return ok("pushed a temporary ref under refs/threadsmith/, and deleted it")
}

// checkWebhookSecret only warns, since no command but serve needs the secret.
func (e *examiner) checkWebhookSecret(context.Context) Check {
	settings := &e.project.Config
	if settings.LacksWebhookSecret() {
		return Check{
			Status: Warning, Detail: settings.WebhookSecretEnv + " is not set, so serve would refuse every webhook",
			Fix: "export that variable with the webhook's secret, wherever serve runs",
		}
	}
	return ok("the secret is in %s", settings.WebhookSecretEnv)
}
