package main

import (
	"os/user"
	"slices"

	"threadsmith/config"
	"threadsmith/stages/project"
	"threadsmith/tracker"
	"threadsmith/tracker/gitea"
	"threadsmith/tracker/github"
	"threadsmith/tracker/gitlab"
	"threadsmith/tracker/jira"
	"threadsmith/tracker/local"
	"threadsmith/tracker/quota"
	"threadsmith/tracker/youtrack"
)

// adapter is one kind of service. For a kind that can be a host, what open returns is a project.Host too.
type adapter struct {
	kind config.Kind
	open openFunc
}

type openFunc func(config.Service, *quota.Set) (tracker.Tracker, error)

// opener turns an adapter's constructor, which returns its own type, into an openFunc.
func opener[T tracker.Tracker](open func(config.Service, *quota.Set) (T, error)) openFunc {
	return func(service config.Service, quotas *quota.Set) (tracker.Tracker, error) {
		return open(service, quotas)
	}
}

var _ = []project.Host{(*github.GitHub)(nil), (*gitlab.GitLab)(nil), (*gitea.Gitea)(nil)}

func adapters() []adapter {
	return []adapter{
		{
			kind: config.Kind{
				Name:        "github",
				Hosts:       true,
				URL:         "https://github.com",
				TokenEnv:    []string{"GH_TOKEN", "GITHUB_TOKEN"},
				OwnTokenEnv: []string{"GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"},
				Keys:        []string{"app"},
			},
			open: opener(github.New),
		},
		{
			kind: config.Kind{
				Name:     "gitlab",
				Hosts:    true,
				URL:      "https://gitlab.com",
				TokenEnv: []string{"GITLAB_TOKEN"},
				Keys:     []string{"public"},
			},
			open: opener(gitlab.New),
		},
		{
			kind: config.Kind{Name: "gitea", Hosts: true, TokenEnv: []string{"GITEA_TOKEN"}},
			open: func(service config.Service, _ *quota.Set) (tracker.Tracker, error) { return gitea.New(service) },
		},
		{
			kind: config.Kind{
				Name:           "jira",
				TokenEnv:       []string{"JIRA_TOKEN", "JIRA_API_TOKEN"},
				NeedsApprovers: true,
				Keys:           []string{"user", "filter", "issue_type", "fields", "public"},
			},
			open: opener(jira.New),
		},
		{
			kind: config.Kind{
				Name:           "youtrack",
				TokenEnv:       []string{"YOUTRACK_TOKEN"},
				NeedsApprovers: true,
				Keys:           []string{"filter", "issue_type", "fields", "public"},
			},
			open: opener(youtrack.New),
		},
	}
}

func kinds() []config.Kind {
	var all []config.Kind
	for _, a := range adapters() {
		all = append(all, a.kind)
	}
	return all
}

// openService takes a service of a kind that the config has checked.
func openService(service config.Service, quotas *quota.Set) (tracker.Tracker, error) {
	if service.Kind == config.Local {
		return local.NewTickets(service.Path, local.Bridge), nil
	}
	all := adapters()
	at := slices.IndexFunc(all, func(a adapter) bool { return a.kind.Name == service.Kind })
	return all[at].open(service, quotas)
}

func connect(settings config.Project, quotas *quota.Set) (tracker.Tracker, project.Host, error) {
	tickets, err := openService(settings.Tracker, quotas)
	code := tickets
	switch {
	case err != nil:
		return nil, nil, err
	case settings.Host.Kind == config.Local:
		return tickets, local.NewRepository(settings.Host.Path), nil
	case !settings.Host.Equal(settings.Tracker):
		code, err = openService(settings.Host, quotas)
		if err != nil {
			return nil, nil, err
		}
	}
	return tickets, code.(project.Host), nil
}

// personalTracker is the tracker as the person at the keyboard writes to it.
// On a service the token says who that is, so only local tickets take a name.
func personalTracker(p *project.Project, name string) (tracker.Tracker, error) {
	if p.Config.Tracker.Kind != config.Local {
		if name != "" {
			return nil, usagef("--as works only with local tickets; on %s, the token's account is the author", p.Config.Tracker.Kind)
		}
		return p.Tracker, nil
	}
	if name == "" {
		account, err := user.Current()
		if err != nil {
			return nil, usagef("say who you are with --as: %w", err)
		}
		name = account.Username
	}
	return local.NewTickets(p.Config.Tracker.Path, name), nil
}
