package web

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"threadsmith/internal/fleet"
	"threadsmith/markers"
)

// overview is the board's first page.
type overview struct {
	Query    query
	Projects []projectSummary
	// Partial is set while some project has not been read.
	Partial bool

	Waiting      []*card
	WaitingPager pager
	Running      []*card
	// Queued counts the jobs that wait for a slot.
	Queued int
	Fleet  *fleet.Roster

	// Matching counts the tickets that pass the filter, in any state.
	Matching int
	Groups   []group
	Pager    pager
	History  *history
}

type projectSummary struct {
	Name, Trouble    string
	Known            bool
	Tickets          int
	Spent, Allowance float64
}

// group is one state. Cards holds those of its tickets that are on this page.
type group struct {
	Name  markers.Phase
	Count int
	Cards []*card
}

func (s *site) serveOverview(w http.ResponseWriter, r *http.Request) {
	q := parseQuery(r.URL.Query())
	q.Text = s.clean(q.Text)
	o := &overview{Query: q, History: newHistory(time.Now())}
	byState := map[markers.Phase][]*card{}
	words := strings.Fields(strings.ToLower(q.Text))
	for _, scanned := range s.options.Projects {
		summary := projectSummary{
			Name:      scanned.Name(),
			Known:     scanned.Index.Known(),
			Spent:     scanned.Outlook().Spent,
			Allowance: scanned.Project.Config.Limits.DailyUSD,
		}
		chosen := q.Project == "" || q.Project == summary.Name
		if chosen && !summary.Known {
			o.Partial = true
		}
		for row := range scanned.UnsortedRows() {
			if chosen {
				o.History.add(&row.Facts.State)
			}
			c := newCard(summary.Name, row)
			if c.Name == markers.PhaseIdle && len(c.State.Asks) == 0 {
				continue
			}
			summary.Tickets++
			if chosen && s.matches(&c, words) {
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
		return q.address()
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
	before := 0
	for _, state := range states() {
		cards := byState[state]
		g := group{Name: state, Count: len(cards)}
		if o.Query.State == "" || o.Query.State == state {
			from := max(o.Pager.From-1-before, 0)
			to := min(o.Pager.To-before, len(cards))
			if from < to {
				slices.SortFunc(cards, byRecency)
				g.Cards = cards[from:to]
			}
			before += len(cards)
		}
		if g.Count > 0 || o.Query.State == state {
			o.Groups = append(o.Groups, g)
		}
	}
}
