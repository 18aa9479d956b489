package related

import (
	"cmp"
	"context"
	"net/url"
	"regexp"
	"strings"

	"threadsmith/config"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/tracker"
)

// link leads to a ticket or a pull request of the project.
type link struct {
	id     string
	isPull bool
	// kind is empty for a mention in a text, and byApprover says whose text that was.
	kind       tracker.LinkKind
	byApprover bool
}

func (l link) role() string { return cmp.Or(string(l.kind), "mentioned") }

func (l link) name() markdown.Text {
	if l.isPull {
		return "pull request " + markdown.Code(l.id)
	}
	return markdown.TicketRef(l.id)
}

var (
	code = regexp.MustCompile("(?s)```.*?```|`[^`\n]*`")
	// reference matches an address, or else a number such as #1, !1 or owner/name#1, or a key such as SHOP-1.
	reference = regexp.MustCompile(`https?://[^\s<>()\[\]"']+|(?:^|[^\w&/.-])((?:[\w.-]+/[\w./-]+)?[#!]\d{1,9}|[A-Z][A-Z0-9_]+-\d{1,9})\b`)
	pullPath  = regexp.MustCompile(`^/(?:pulls?|-/merge_requests)/(\d+)\b`)
	// itemPath is that of a ticket or a pull request of any project.
	itemPath = regexp.MustCompile(`/(?:issues?|pulls?|merge_requests|work_items|browse)/[\w-]*\d`)
)

// referencesIn lists what may be references in a text, outside code.
func referencesIn(text string) (found []string) {
	const most = 200
	for _, match := range reference.FindAllStringSubmatch(code.ReplaceAllString(text, " "), most) {
		found = append(found, strings.TrimRight(cmp.Or(match[1], match[0]), ".,;:!?*_"))
	}
	return found
}

// mentions finds the links in the ticket's text, and in the comments of approvers and of its author.
func (g *Gatherer) mentions(ctx context.Context) (links []link, err error) {
	t := g.ticket
	add := func(text string, byApprover bool) {
		for _, written := range referencesIn(text) {
			if l, isOurs := g.resolve(written); isOurs {
				l.byApprover = byApprover
				links = append(links, l)
			}
		}
	}
	own := t.Title + "\n\n" + t.DescriptionForAgent()
	if len(referencesIn(own)) > 0 {
		author, err := g.reader.Role(ctx, t.Source.Author)
		if err != nil {
			return nil, err
		}
		add(own, author.Approver)
	}
	for _, event := range t.History.Events {
		comment := event.Comment
		if !event.IsReport && !t.IsRestricted(comment.ID) && (comment.Approver || g.isAuthor(comment.Author)) {
			add(markers.ForAgent(comment.Body), comment.Approver)
		}
	}
	return links, nil
}

// resolve says what a reference leads to. One that leads out of the project is noted as unread.
func (g *Gatherer) resolve(written string) (l link, isOurs bool) {
	if strings.Contains(written, "://") {
		return g.resolveAddress(written)
	}
	at := strings.IndexAny(written, "#!")
	if at < 0 {
		// A key of another project cannot be told from a word such as UTF-8.
		l.id, isOurs = g.project.Tracker.TicketID(written)
		return l, isOurs
	}
	repository, number := written[:at], written[at+1:]
	switch {
	case repository != "" && !strings.EqualFold(repository, g.project.Config.Tracker.Project):
		g.leaveUnread(markdown.Code(written), "in another project")
		return l, false
	case written[at] == '!':
		return link{id: number, isPull: true}, writesPullsWithBang(g.project.Config.Host)
	}
	l.id, isOurs = g.project.Tracker.TicketID("#" + number)
	return l, isOurs && l.id == number
}

func (g *Gatherer) resolveAddress(written string) (l link, isOurs bool) {
	if id, isTicket := g.project.Tracker.TicketID(written); isTicket {
		return link{id: id}, true
	}
	inRepository, isInside := strings.CutPrefix(written, g.reader.Identity.Repo.URL)
	if match := pullPath.FindStringSubmatch(inRepository); isInside && match != nil {
		return link{id: match[1], isPull: true}, true
	}
	address, err := url.Parse(written)
	switch {
	case err != nil:
	case itemPath.MatchString(address.Path):
		g.leaveUnread(markdown.Code(address.Host+address.Path), "in another project")
	case !strings.Contains(g.ticket.URL, "://"+address.Host+"/") && !strings.HasSuffix(address.Host, ".githubusercontent.com"):
		// The tracker's own addresses may be those of attachments.
		g.leaveUnread("links to "+markdown.Code(address.Host), "another site")
	}
	return l, false
}

// writesPullsWithBang reports whether "!7" names a pull request on a service.
func writesPullsWithBang(service config.Service) bool {
	return service.Kind == "gitlab" || service.Kind == "gitea"
}

// numbersPullsWithTickets reports whether "#7" may name a pull request on a service, which numbers both in one row.
func numbersPullsWithTickets(service config.Service) bool {
	return service.Kind == "github" || service.Kind == "gitea"
}
