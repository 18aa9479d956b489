package trackertest

import (
	"os"
	"strings"
	"testing"

	"threadsmith/config"
	"threadsmith/tracker"
)

// LiveProject is a Desk and Forge on a real service. People act through
// adapters with their own tokens, and what an adapter cannot do skips the test.
type LiveProject struct {
	t      testing.TB
	kind   string
	prefix string
	open   func(config.Service) (tracker.People, error)
}

// Live skips the test unless THREADSMITH_LIVE_<KIND>_URL is set. With that same
// start, _PROJECT names a scratch project, which is not cleaned up, and _BRIDGE_TOKEN,
// _WRITER_TOKEN and, if there is one, _STRANGER_TOKEN log in. Where a token
// alone does not, _BRIDGE_USER and the like go with them.
func Live[A tracker.People](t testing.TB, kind string, open func(config.Service) (A, error)) *LiveProject {
	t.Helper()
	p := &LiveProject{
		t:      t,
		kind:   kind,
		prefix: "THREADSMITH_LIVE_" + strings.ToUpper(kind) + "_",
		open:   func(s config.Service) (tracker.People, error) { return open(s) },
	}
	if p.Config().URL == "" {
		t.Skipf("set %sURL to run this against a live service", p.prefix)
	}
	return p
}

func (p *LiveProject) configAs(who Person) config.Service {
	role := map[Person]string{Bridge: "BRIDGE", Writer: "WRITER", CI: "CI", Stranger: "STRANGER"}[who]
	return config.Service{
		Kind: p.kind, URL: os.Getenv(p.prefix + "URL"), Project: os.Getenv(p.prefix + "PROJECT"),
		TokenEnv: p.prefix + role + "_TOKEN", User: os.Getenv(p.prefix + role + "_USER"),
	}
}

func as[Role any](p *LiveProject, who Person) Role {
	p.t.Helper()
	service := p.configAs(who)
	if who != Bridge && who != Writer && os.Getenv(service.TokenEnv) == "" {
		p.t.Skipf("this test needs %s", service.TokenEnv)
	}
	adapter, err := p.open(service)
	must(p.t, err)
	return adapter.(Role)
}

func (p *LiveProject) cannot(what string) {
	p.t.Helper()
	p.t.Skip("an adapter cannot " + what)
}

// Config implements Service.
func (p *LiveProject) Config() config.Service { return p.configAs(Bridge) }

// Env implements Service.
func (p *LiveProject) Env(who Person) []string {
	return []string{p.Config().TokenEnv + "=" + os.Getenv(p.configAs(who).TokenEnv)}
}

// Name implements Service.
func (p *LiveProject) Name(who Person) string {
	p.t.Helper()
	self, err := as[tracker.People](p, who).Self(p.t.Context())
	must(p.t, err)
	return self.Login
}

// Tracker implements Desk.
func (p *LiveProject) Tracker() tracker.Tracker { return as[tracker.Tracker](p, Bridge) }

// Open implements Desk.
func (p *LiveProject) Open(who Person, draft tracker.Draft) string {
	p.t.Helper()
	ticket, err := as[tracker.Tracker](p, who).Create(p.t.Context(), draft)
	must(p.t, err)
	return ticket.ID
}

// Comment implements Desk.
func (p *LiveProject) Comment(who Person, id, body string) string {
	p.t.Helper()
	adapter := as[tracker.Tracker](p, who)
	must(p.t, adapter.Post(p.t.Context(), id, body))
	ticket, err := adapter.Ticket(p.t.Context(), id)
	if err != nil || len(ticket.Comments) == 0 {
		p.t.Fatalf("the comment on %s cannot be read back: %v", id, err)
	}
	return ticket.Comments[len(ticket.Comments)-1].ID
}

// Label implements Desk.
func (p *LiveProject) Label(id, label string) {
	p.t.Helper()
	must(p.t, as[tracker.Tracker](p, Writer).Relabel(p.t.Context(), id, []string{label}, nil))
}

// Close implements Desk.
func (p *LiveProject) Close(id string) {
	p.t.Helper()
	must(p.t, as[tracker.Tracker](p, Writer).Move(p.t.Context(), id, tracker.Closed))
}

// Edit implements Desk.
func (p *LiveProject) Edit(_, _, _ string) { p.cannot("edit a comment") }

// Delete implements Desk.
func (p *LiveProject) Delete(_, _ string) { p.cannot("delete a comment") }

// Retitle implements Desk.
func (p *LiveProject) Retitle(_, _ string) { p.cannot("change a title") }

// Host implements Forge.
func (p *LiveProject) Host() tracker.Host { return as[tracker.Host](p, Bridge) }

// Remote implements Forge.
func (p *LiveProject) Remote() string { return remoteOf(p.t, as[tracker.Host](p, Writer)) }

// Propose implements Forge.
func (p *LiveProject) Propose(who Person, proposal tracker.Proposal) (id, url string) {
	p.t.Helper()
	pull, err := as[tracker.Host](p, who).OpenPull(p.t.Context(), proposal)
	must(p.t, err)
	must(p.t, as[tracker.Reviews](p, who).MarkReady(p.t.Context(), pull.ID))
	return pull.ID, pull.URL
}

// Remark implements Forge.
func (p *LiveProject) Remark(who Person, id string, remark tracker.Remark) {
	p.t.Helper()
	pull, err := p.Host().Pull(p.t.Context(), id)
	must(p.t, err)
	review := tracker.Review{Commit: pull.Head, Body: "One remark", Remarks: []tracker.Remark{remark}}
	must(p.t, as[tracker.Reviews](p, who).PostReview(p.t.Context(), id, review))
}

// FollowUp implements Forge.
func (p *LiveProject) FollowUp(who Person, id string, in tracker.Discussion, body string) {
	p.t.Helper()
	must(p.t, as[tracker.Reviews](p, who).Reply(p.t.Context(), id, in, body))
}

// Squash implements Forge.
func (p *LiveProject) Squash(string) { p.cannot("merge") }

// ClosePull implements Forge.
func (p *LiveProject) ClosePull(string) { p.cannot("close a pull request") }

// Resolve implements Forge.
func (p *LiveProject) Resolve(string, tracker.Discussion) { p.cannot("resolve a discussion") }

// RequestChanges implements Forge.
func (p *LiveProject) RequestChanges(_ Person, _, _ string) { p.cannot("request changes") }

// ReportCheck implements Forge.
func (p *LiveProject) ReportCheck(_, _ string, _ tracker.CheckState, _ string) {
	p.cannot("report a check")
}
