package web

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"threadsmith/internal/fleet"
	"threadsmith/markers"
	"threadsmith/scanner"
)

// overview is the board's first page.
type overview struct {
	Query    query
	Projects []projectSummary
	// Partial is set while some project has not been read.
	Partial bool
	// Stalled is set while some project has a problem or has spent its budget.
	Stalled bool

	Waiting      []*card
	WaitingPager pager
	Running      []*card
	// Queued counts the jobs that wait for a slot.
	Queued int
	Fleet  *fleet.Roster

	// Matching counts the tickets that pass the filter, in any state.
	Matching int
	Groups   []group
	// Rows is this page of the list, and Used the cost of all its pages.
	Rows    []*card
	Used    markers.Usage
	Pager   pager
	History *history
}

// projectHealth is what the banners need.
type projectHealth struct {
	Name string
	scanner.Health
}

func healthOf(scanned *scanner.Project) projectHealth {
	return projectHealth{scanned.Name(), scanned.Health()}
}

type projectSummary struct {
	projectHealth
	Known            bool
	Tickets          int
	Spent, Allowance float64
}

// group is one state.
type group struct {
	Name  markers.Phase
	Count int
}

func (s *site) serveOverview(w http.ResponseWriter, r *http.Request) {
	q := parseQuery(r.URL.Query())
	q.Text = s.clean(q.Text)
	if q.Project != "" && scanner.Named(s.options.Projects, q.Project) == nil {
		s.serveUnknownProject(w, r, q.Project)
		return
	}
	o := &overview{Query: q, History: newHistory(time.Now())}
	byState := map[markers.Phase][]*card{}
	words := strings.Fields(strings.ToLower(q.Text))
	for _, scanned := range s.options.Projects {
		summary := projectSummary{
			projectHealth: healthOf(scanned),
			Known:         scanned.Index.Known(),
			Spent:         scanned.Outlook().Spent,
			Allowance:     scanned.Project.Config.Limits.DailyUSD,
		}
		chosen := q.Project == "" || q.Project == summary.Name
		if chosen && !summary.Known {
			o.Partial = true
		}
		if chosen && (!summary.OK() || summary.Budget != nil) {
			o.Stalled = true
		}
		for row := range scanned.UnsortedRows() {
			c := newCard(summary.Name, row)
			if c.Name == markers.PhaseIdle && len(c.State.Asks)+len(c.State.Charges) == 0 {
				continue
			}
			summary.Tickets++
			if chosen && s.matches(&c, words) {
				c.named = isNamed(&c, words)
				o.add(&c)
				byState[c.Name] = append(byState[c.Name], &c)
			}
		}
		o.Projects = append(o.Projects, summary)
	}
	if s.options.Roster != nil {
		o.Fleet = s.options.Roster()
	}
	slices.SortFunc(o.Running, byName)
	o.pageWaiting()
	o.pageTickets(byState)
	s.render(w, r, http.StatusOK, "overview.html", o)
}

func (o *overview) add(c *card) {
	o.Matching++
	o.History.add(&c.State)
	if o.Query.State == "" || o.Query.State == c.Name {
		o.Used = o.Used.Plus(c.State.Used())
	}
	switch {
	case c.Running():
		o.Running = append(o.Running, c)
	case c.Waiting():
		o.Waiting = append(o.Waiting, c)
	case c.Step.RunsAgent() && !c.Elsewhere:
		o.Queued++
	}
}

func (o *overview) pageWaiting() {
	slices.SortFunc(o.Waiting, byNeed)
	o.WaitingPager = newPager(len(o.Waiting), waitingPerPage, o.Query.waitingPage, func(page int) string {
		q := o.Query
		q.waitingPage = page
		return q.address() + "#waiting"
	})
	o.Waiting = o.Waiting[o.WaitingPager.From-1 : o.WaitingPager.To]
}

// pageTickets sorts only the states that reach the page.
func (o *overview) pageTickets(byState map[markers.Phase][]*card) {
	total := o.Matching
	if o.Query.State != "" {
		total = len(byState[o.Query.State])
	}
	o.Pager = newPager(total, ticketsPerPage, o.Query.page, func(page int) string {
		q := o.Query
		q.page = page
		return q.address() + "#tickets"
	})
	var named []*card
	var lists [][]*card
	for _, state := range states() {
		cards := byState[state]
		if len(cards) > 0 || o.Query.State == state {
			o.Groups = append(o.Groups, group{Name: state, Count: len(cards)})
		}
		if o.Query.State != "" && o.Query.State != state {
			continue
		}
		for _, c := range cards {
			if c.named {
				named = append(named, c)
			}
		}
		lists = append(lists, slices.DeleteFunc(cards, func(c *card) bool { return c.named }))
	}
	before := 0
	for _, cards := range slices.Insert(lists, 0, named) {
		from := max(o.Pager.From-1-before, 0)
		to := min(o.Pager.To-before, len(cards))
		if from < to {
			slices.SortFunc(cards, byRecency)
			o.Rows = append(o.Rows, cards[from:to]...)
		}
		before += len(cards)
	}
}
