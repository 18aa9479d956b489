package main

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"threadsmith/config"
	"threadsmith/internal/ghlogin"
	"threadsmith/markers"
	"threadsmith/scanner"
	"threadsmith/stages/project"
	"threadsmith/stages/read"
)

// chosenProjects loads the config, and returns the projects that the command is about.
func (a *app) chosenProjects() ([]config.Project, error) {
	if err := a.loadConfig(); err != nil {
		return nil, err
	}
	if a.project == "" {
		return a.config.Projects, nil
	}
	var names []string
	for _, project := range a.config.Projects {
		if project.Name == a.project {
			return []config.Project{project}, nil
		}
		names = append(names, project.Name)
	}
	return nil, usagef("%s has no project named %q; its projects are: %s", a.configFile, a.project, strings.Join(names, ", "))
}

// openChosen opens the projects that the command is about.
func (a *app) openChosen() ([]*scanner.Project, error) {
	chosen, err := a.chosenProjects()
	if err != nil {
		return nil, err
	}
	return a.openAll(chosen)
}

// openAll makes projects ready to be scanned. It makes no request.
func (a *app) openAll(all []config.Project) ([]*scanner.Project, error) {
	var projects []*scanner.Project
	for _, settings := range all {
		project, err := a.open(settings.Name)
		if err != nil {
			return nil, usagef("%s: %w", a.configFile, err)
		}
		projects = append(projects, project)
	}
	return projects, nil
}

// nextPoll returns a function that says when the quotas of both of a project's services allow another scan.
func (a *app) nextPoll(settings config.Project) func() time.Time {
	tracker := ghlogin.Borrow(settings.Tracker, a.secrets)
	host := ghlogin.Borrow(settings.Host, a.secrets)
	return func() time.Time {
		return slices.MaxFunc([]time.Time{a.quotas.NextPoll(tracker), a.quotas.NextPoll(host)}, time.Time.Compare)
	}
}

// open opens a project of the config once, so that its own tickets and those of other projects share its mirror and its index.
func (a *app) open(name string) (*scanner.Project, error) {
	a.opening.Lock()
	defer a.opening.Unlock()
	if known := a.opened[name]; known != nil {
		return known, nil
	}
	settings := a.config.Projects[slices.IndexFunc(a.config.Projects, func(p config.Project) bool { return p.Name == name })]
	opened, err := a.openAlone(settings)
	if err != nil {
		return nil, fmt.Errorf("project %s: %w", name, err)
	}
	scanned := scanner.NewProject(opened)
	scanned.NextPoll = a.nextPoll(settings)
	scanned.Others = a.open
	a.opened[name] = scanned
	return scanned, nil
}

// openAlone opens a project that nothing will scan.
func (a *app) openAlone(settings config.Project) (*project.Project, error) {
	options, err := a.options(settings)
	if err != nil {
		return nil, err
	}
	return project.Open(options)
}

// options gathers what a project is made from. With an error, the result lacks only the tracker and the host.
func (a *app) options(settings config.Project) (project.Options, error) {
	options := project.Options{
		Config:  settings,
		Dir:     a.stateFolder(settings),
		Hidden:  a.hiddenFiles(),
		Secrets: a.secrets,
		Log:     a.log.With("project", settings.Name),
		Others:  project.Others{},
	}
	for _, other := range a.config.Projects {
		if other.SharesTickets(settings) {
			options.Siblings = append(options.Siblings, other)
		}
		options.Others[other.Name] = func() (*project.Project, error) {
			scanned, err := a.open(other.Name)
			if err != nil {
				return nil, err
			}
			return scanned.Project, nil
		}
	}
	settings.Tracker = ghlogin.Borrow(settings.Tracker, a.secrets)
	settings.Host = ghlogin.Borrow(settings.Host, a.secrets)
	var err error
	options.Tracker, options.Host, err = connect(settings, a.quotas)
	return options, err
}

// stateFolder has a digest in its name, because two configs may use one name and one state_dir for different repositories.
func (a *app) stateFolder(project config.Project) string {
	t, h := project.Tracker, project.Host
	digest := sha256.Sum256(fmt.Append(nil, []string{t.URL, t.Project, t.Path, h.URL, h.Project, h.Path}))
	return filepath.Join(a.config.StateDir, fmt.Sprintf("%s-%.4x", project.Name, digest))
}

// hiddenFiles lists the bridge's own files, of every project, which no agent may see.
func (a *app) hiddenFiles() []string {
	hidden := []string{a.config.File, a.config.StateDir, a.config.Fleet.KeyFile}
	for _, project := range a.config.Projects {
		hidden = append(hidden, project.Tracker.Path, project.Tracker.App.KeyFile, project.Host.App.KeyFile)
		if filepath.IsAbs(project.Commit.Key) {
			hidden = append(hidden, project.Commit.Key)
		}
	}
	hidden = slices.DeleteFunc(hidden, func(path string) bool { return path == "" })
	slices.Sort(hidden)
	return slices.Compact(hidden)
}

func (a *app) newScanner(onTurn func(scanner.Turn)) (*scanner.Scanner, error) {
	projects, err := a.openChosen()
	if err != nil {
		return nil, err
	}
	return &scanner.Scanner{Projects: projects, Concurrency: a.config.Concurrency, Draining: a.draining, OnTurn: onTurn}, nil
}

// onlyProject opens the one project that a command needs. If there are several, the error names the command's subject.
func (a *app) onlyProject(subject string) (*scanner.Project, error) {
	projects, err := a.openChosen()
	if err != nil {
		return nil, err
	}
	if len(projects) > 1 {
		return nil, ambiguous(subject, projects)
	}
	return projects[0], nil
}

// findTicket returns the project and the id of a ticket, given its number, key or URL.
func (a *app) findTicket(ctx context.Context, ref string) (*scanner.Project, string, error) {
	if err := a.loadConfig(); err != nil {
		return nil, "", err
	}
	// The program's own output and [AFTER] name a ticket as api#12.
	named := markers.ParseRef(ref)
	isProject := slices.ContainsFunc(a.config.Projects, func(p config.Project) bool { return p.Name == named.Project })
	if isProject && cmp.Or(a.project, named.Project) == named.Project {
		a.project, ref = named.Project, named.ID
	}
	projects, err := a.openChosen()
	if err != nil {
		return nil, "", err
	}
	projects = slices.DeleteFunc(projects, func(p *scanner.Project) bool {
		_, fits := p.Project.Tracker.TicketID(ref)
		return !fits
	})
	if len(projects) == 0 {
		return nil, "", usagef("%q names no ticket of the configured projects; give a ticket's number, key or URL", ref)
	}
	first := projects[0]
	id, _ := first.Project.Tracker.TicketID(ref)
	if len(projects) == 1 {
		return first, id, nil
	}
	if slices.ContainsFunc(projects, func(p *scanner.Project) bool { return !p.Project.Config.SharesTickets(first.Project.Config) }) {
		return nil, "", ambiguous("ticket "+ref, projects)
	}
	// The projects share a tracker, so the ticket itself says whose it is. One project's filter may hide it, and another's not.
	c, err := read.Ticket(ctx, first.Project, id)
	for i := 1; i < len(projects) && errors.Is(err, read.ErrGone); i++ {
		c, err = read.Ticket(ctx, projects[i].Project, id)
	}
	if err != nil {
		return nil, "", err
	}
	owner := slices.IndexFunc(projects, func(p *scanner.Project) bool { return p.Project.Policy().Owns(&c.Facts) })
	return projects[owner], id, nil
}

func ambiguous(subject string, projects []*scanner.Project) error {
	var names []string
	for _, project := range projects {
		names = append(names, project.Name())
	}
	return usagef("%s could be in any of the projects %s; choose one with --project", subject, strings.Join(names, ", "))
}
