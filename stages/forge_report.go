package stages

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"threadsmith/config"
	"threadsmith/internal/plaintext"
	"threadsmith/internal/scope"
	"threadsmith/internal/workspace"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/tracker"
)

// pullTitle starts with a key such as SHOP-12, by which trackers link to a pull request.
func (c *Case) pullTitle() string {
	title := strings.Join(strings.Fields(visible(c.Title)), " ")
	if c.isBug() && c.Plan.Goal != "" && !c.private(c.State.Plan.Comment) {
		title = strings.TrimSuffix(c.Plan.Goal, ".") // A bug's own title says what is wrong, which a squash would put in history.
	}
	switch {
	case c.discreet() || title == "":
		title = "Work on ticket " + c.ID
	case ticketRef(c.ID)[0] != '#':
		title = c.ID + ": " + title
	}
	return markdown.Plain(plaintext.Clip(title, 200))
}

// origin leads from a pull request to its ticket, and closes that where the host can.
func (p *Project) origin(c *Case) markdown.Text {
	switch {
	case p.Config.Tracker.Kind == config.Local:
		return md("For local ticket %s.", markdown.Line(c.ID))
	case p.oneService():
		return "Closes " + ticketRef(c.ID)
	}
	return md("For %s", markdown.Line(c.URL))
}

// The report lies between these in a description, so that what people add around it survives.
const (
	reportOpens  = "<!-- threadsmith: report -->"
	reportCloses = "<!-- threadsmith: end of report -->"
)

// propose opens the pull request, or renews the report in the one that is open.
func (f *forger) propose(ctx context.Context, changes []workspace.Change) (err error) {
	report := f.framed(f.description(changes))
	if f.pull.ID == "" {
		f.pull, err = f.Host.OpenPull(ctx, tracker.Proposal{Title: f.Secrets.Redact(f.pullTitle()), Body: report, Branch: f.branch, Base: f.site.base})
		return err
	}
	pull, err := f.Host.Pull(ctx, f.pull.ID)
	if err != nil {
		return err
	}
	return f.Host.DescribePull(ctx, pull.ID, reframed(pull.Body, report))
}

func (p *Project) framed(report markdown.Text) string {
	return p.Secrets.Redact(string(markdown.Paragraphs(reportOpens, report, reportCloses)))
}

// reframed returns a description with a framed report in place of its last one.
func reframed(description, report string) string {
	before, after, _ := strings.Cut(description, reportOpens)
	if _, rest, closed := strings.Cut(after, reportCloses); closed {
		after = rest
	}
	return strings.TrimSpace(strings.TrimSpace(before) + "\n\n" + report + "\n\n" + strings.TrimSpace(after))
}

func (f *forger) headline(gist markdown.Text) markdown.Text {
	status := f.made.evidence.status(f.isBug())
	if gist == "" {
		return status
	}
	return status + ": " + gist
}

func (f *forger) description(changes []workspace.Change) markdown.Text {
	evidence := f.made.evidence
	var gist, rest, failures markdown.Text
	if !f.discreet() {
		var more string
		gist, more = markdown.Lead(f.made.summary)
		rest = markers.Passage{Text: more}.Render(false, 8<<10)
		for _, log := range logs(red(evidence.Gates)) {
			failures = markdown.Paragraphs(failures, log.Render(true, 4<<10))
		}
	}
	body := markdown.WithoutClosing(markdown.Paragraphs(
		f.headline(gist), rest,
		"### Evidence", md("Run by threadsmith, not by the agent, on commit %s. %s", markdown.Text(f.head), evidence.tally()), evidence.list(f.discreet()), failures,
		"### Changes", changeList(changes), f.departures(changes),
	))
	plan := markdown.Text(fmt.Sprint("plan v", f.State.Plan.Version))
	if url := f.State.Plan.URL; strings.HasPrefix(url, "http") {
		plan = md("[%s](<%s>)", plan, markdown.Text(url))
	}
	approved := md("Built from %s, which %s approved.", plan, markdown.Line(f.State.Approval.Author))
	return markdown.Paragraphs(body, approved, f.origin(f.Case))
}

func changeList(changes []workspace.Change) markdown.Text {
	var lines []markdown.Text
	for _, change := range changes[:min(len(changes), maxListed)] {
		size := fmt.Sprintf("+%d −%d", change.Added, change.Removed)
		if change.Binary {
			size = "binary"
		}
		lines = append(lines, md("%s %s (%s)", markdown.Text(change.Kind), markdown.Code(plaintext.Clip(change.Path, 200)), markdown.Text(size)))
	}
	if more := len(changes) - len(lines); more > 0 {
		lines = append(lines, md("and %s", counted(more, "other file")))
	}
	return markdown.Bullets(lines)
}

// departures compares the files that changed with those in the plan.
func (f *forger) departures(changes []workspace.Change) markdown.Text {
	if len(f.Files) == 0 {
		return "The plan lists no files, so only the protected paths bounded the work."
	}
	changed := changedPaths(changes)
	untouched := slices.DeleteFunc(slices.Clone(f.Files), func(entry string) bool {
		return slices.ContainsFunc(changed, func(name string) bool { return scope.Match(entry, name) })
	})
	unplanned := slices.DeleteFunc(changed, func(name string) bool { return scope.Any(f.Files, name) })
	var parts []string
	if len(untouched) > 0 {
		parts = append(parts, "did not change "+string(codes(untouched)))
	}
	if len(unplanned) > 0 {
		parts = append(parts, "also changed "+string(codes(unplanned)))
	}
	if len(parts) == 0 {
		return ""
	}
	return markdown.Text("**Departs from the plan:** " + strings.Join(parts, "; ") + ".")
}

func (f *forger) report(changes []workspace.Change) markers.Report {
	evidence := f.made.evidence
	gist, _ := markdown.Lead(f.made.summary)
	var remarks markdown.Text
	if len(f.notes()) < len(f.State.Approval.Notes) {
		remarks = "The approval's note is restricted, so the agent did not read it."
	}
	next := markdown.Text("nothing yet; a review follows.")
	if f.Config.Host.Kind == config.Local {
		next = md("a review follows. To accept the work, run %s.", markdown.Code("git merge "+f.branch))
	}
	return markers.Report{
		Marker: markers.Marker{Kind: markers.Forged},
		Gist:   markdown.Text(f.pull.URL+" ") + f.headline(gist),
		Body: markdown.Paragraphs(
			md("Commit %s changes %s. %s", markdown.Code(short(f.head)), counted(len(changes), "file"), evidence.tally()),
			evidence.list(false), f.departures(changes), remarks),
		Passages: []markers.Passage{f.made.taught()},
		Next:     next,
		Record:   markers.Record{Commit: short(f.head), Locks: lockNames(f.Locks)},
	}
}
