// Package related reads what lies one step around a ticket's text, as a colleague would before starting on it.
//
// related.go reads the tickets and pull requests that are linked, and the ticket's fields. mentions.go finds the links in people's
// texts, and attachments.go fetches their files. All of it comes from the project's own tracker and host.
package related

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"threadsmith/internal/plaintext"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/project"
	"threadsmith/stages/prompt"
	"threadsmith/stages/read"
	"threadsmith/stages/ticket"
	"threadsmith/tracker"
)

const (
	mostLinks = 10
	// longestLinked bounds the description of a linked ticket or pull request, and likewise its comments.
	longestLinked = 16 << 10
)

// Found is what was read around a ticket.
type Found struct {
	Sections []prompt.Section
	// Unread names what a text points to and no agent was given.
	Unread []markdown.Text
	// Claims are the addresses of other open pull requests that say they close the ticket.
	Claims []string
	// Digests name the contents of the attachments.
	Digests []string
	// HasStrangersText says that an approver pointed to something which no approver wrote, and that it was read.
	HasStrangersText bool
}

// Gatherer reads around one ticket, once.
type Gatherer struct {
	project *project.Project
	ticket  *ticket.Whole
	reader  *read.Reader
	// folder takes the attachments.
	folder string
	found  Found
}

// New returns a Gatherer that keeps attachments in a folder.
func New(ctx context.Context, p *project.Project, t *ticket.Whole, folder string) (*Gatherer, error) {
	reader, err := read.WithRecentRoles(ctx, p)
	return &Gatherer{project: p, ticket: t, reader: reader, folder: folder}, err
}

// All reads the links, the fields and the attachments.
func (g *Gatherer) All(ctx context.Context) (Found, error) {
	for _, step := range []func(context.Context) error{g.readLinks, g.readFields, g.readAttachments} {
		if err := step(ctx); err != nil {
			return Found{}, err
		}
	}
	return g.found, nil
}

func (g *Gatherer) leaveUnread(what markdown.Text, why markdown.Text) {
	if line := what + " (" + why + ")"; !slices.Contains(g.found.Unread, line) {
		g.found.Unread = append(g.found.Unread, line)
	}
}

// unlessClosedToUs notes what is absent or refused, which trying again would not change. Any other error is returned.
func (g *Gatherer) unlessClosedToUs(what markdown.Text, err error) error {
	if errors.Is(err, tracker.ErrNotFound) || errors.Is(err, tracker.ErrRefused) || errors.Is(err, errRestricted) {
		// One wording for all, so that the plan does not tell which tickets exist.
		g.leaveUnread(what, "absent or restricted")
		return nil
	}
	return err
}

var errRestricted = errors.New("it is not for everyone's eyes")

func (g *Gatherer) readFields(ctx context.Context) error {
	reader, hasFields := g.project.Tracker.(tracker.FieldReader)
	if !hasFields {
		return nil
	}
	fields, err := reader.Fields(ctx, g.ticket.ID)
	for _, field := range fields {
		g.found.Sections = append(g.found.Sections,
			prompt.Section{Title: "a field of the ticket", From: field.Name, Text: markers.ForAgent(field.Value), Rank: prompt.Useful})
	}
	return g.unlessClosedToUs("the ticket's fields", err)
}

func (g *Gatherer) readLinks(ctx context.Context) error {
	links, err := g.trackerLinks(ctx)
	if err != nil {
		return err
	}
	mentioned, err := g.mentions(ctx)
	if err != nil {
		return err
	}
	for i, l := range g.distinct(append(links, mentioned...)) {
		if i >= mostLinks {
			g.leaveUnread("further links", "over the limit of "+markdown.Count(mostLinks, "link"))
			break
		}
		if err := g.unlessClosedToUs(l.name(), g.follow(ctx, l)); err != nil {
			return err
		}
	}
	return nil
}

// trackerLinks lists what the tracker itself links. A pull request that claims the ticket is only noted, since anyone can open one.
func (g *Gatherer) trackerLinks(ctx context.Context) (links []link, err error) {
	around, knowsLinks := g.project.Tracker.(tracker.Surroundings)
	if !knowsLinks {
		return nil, nil
	}
	listed, err := around.Links(ctx, g.ticket.ID)
	if err != nil {
		return nil, g.unlessClosedToUs("the ticket's links", err)
	}
	for _, l := range listed {
		if l.Kind != tracker.LinkClosingPull {
			links = append(links, link{id: l.ID, kind: l.Kind})
			continue
		}
		if !g.project.OneService() || g.ticket.Pull != nil && g.ticket.Pull.ID == l.ID {
			continue
		}
		pull, err := g.project.Host.Pull(ctx, l.ID)
		if err == nil && pull.State == tracker.PullOpen && pull.Author.ID != g.reader.Identity.HostSelf.ID {
			g.found.Claims = append(g.found.Claims, pull.URL)
		}
		if err := g.unlessClosedToUs(link{id: l.ID, isPull: true}.name(), err); err != nil {
			return nil, err
		}
	}
	return links, nil
}

// distinct drops repeats, the ticket itself, and its own parent and parts, of which the planner is told otherwise.
func (g *Gatherer) distinct(links []link) (kept []link) {
	state := &g.ticket.State
	known := slices.Concat([]string{g.ticket.ID, state.Parent}, state.Parts)
	for _, l := range links {
		at := slices.IndexFunc(kept, func(other link) bool { return other.id == l.id && other.isPull == l.isPull })
		switch {
		case at >= 0:
			kept[at].byApprover = kept[at].byApprover || l.byApprover
		case l.isPull || !slices.Contains(known, l.id):
			kept = append(kept, l)
		}
	}
	return kept
}

func (g *Gatherer) follow(ctx context.Context, l link) error {
	if l.isPull {
		return g.readPull(ctx, l)
	}
	err := g.readTicket(ctx, l)
	if errors.Is(err, tracker.ErrNotFound) && g.project.OneService() && numbersPullsWithTickets(g.project.Config.Tracker) {
		return g.readPull(ctx, l)
	}
	return err
}

func (g *Gatherer) readTicket(ctx context.Context, l link) error {
	other, err := g.reader.Thread(ctx, l.id)
	if err != nil {
		return err
	}
	// Even between two confidential tickets, those who may read one need not be allowed the other.
	if other.Confidential() {
		return errRestricted
	}
	if mayRead, err := g.project.MayRead(ctx, &other.Facts); !mayRead {
		return cmp.Or(err, errRestricted)
	}
	role, err := g.reader.Role(ctx, other.Source.Author)
	if err != nil || !g.mayRead(l, role, g.isAuthor(other.Source.Author)) {
		return err
	}
	var comments []string
	for _, event := range other.History.Events {
		isWanted := event.Comment.Approver && !event.IsReport || event.Comment.ID == other.State.Plan.Comment
		if isWanted && !other.IsRestricted(event.Comment.ID) {
			comments = append(comments, event.Comment.Author.Login+" wrote:\n"+event.ForAgent())
		}
	}
	state := "open"
	if other.Closed {
		state = "closed"
	}
	from := fmt.Sprintf("%s (%s, %s)", markdown.TicketRef(other.ID), l.role(), state)
	g.addLinked("a linked ticket", from, other.Title, other.DescriptionForAgent(), strings.Join(comments, "\n\n"))
	return nil
}

func (g *Gatherer) readPull(ctx context.Context, l link) error {
	pull, err := g.project.Host.Pull(ctx, l.id)
	if err != nil {
		return err
	}
	role, err := g.reader.RoleOnPull(ctx, pull.Author)
	if err != nil || !g.mayRead(l, role, g.project.OneService() && g.isAuthor(pull.Author)) {
		return err
	}
	from := fmt.Sprintf("%s (%s, into %s)", pull.URL, pull.State, pull.Base)
	// A fork's has no branch here.
	if pull.State == tracker.PullOpen && pull.Branch != "" {
		from += ", whose code is at origin/" + pull.Branch
	}
	g.addLinked("a linked pull request", from, pull.Title, markers.ForAgent(pull.Body), "")
	return nil
}

func (g *Gatherer) isAuthor(who tracker.Account) bool {
	return who.ID != "" && who.ID == g.ticket.Source.Author.ID
}

// mayRead lets a stranger's text in only if an approver has pointed to it, as enrolling a stranger's ticket does.
func (g *Gatherer) mayRead(l link, writer markers.Role, isTicketsAuthor bool) bool {
	switch {
	case writer.Approver || writer.Self || isTicketsAuthor:
		return true
	case l.byApprover:
		g.found.HasStrangersText = true
		return true
	}
	g.leaveUnread(l.name(), "no approver wrote or mentioned it")
	return false
}

func (g *Gatherer) addLinked(kind, from, title, description, comments string) {
	text := strings.Join([]string{title, plaintext.Clip(description, longestLinked), plaintext.Clip(comments, longestLinked)}, "\n\n")
	g.found.Sections = append(g.found.Sections, prompt.Section{Title: kind + ", as background", From: from, Text: strings.TrimSpace(text)})
}
