package job

import (
	"errors"
	"strings"

	"threadsmith/internal/lists"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/evidence"
	"threadsmith/stages/gates"
	"threadsmith/stages/project"
	"threadsmith/stages/setback"
	"threadsmith/stages/toolkit"
	"threadsmith/tracker"
)

// SetbackOf returns the report that an error calls for. It is nil for an error that posts nothing.
func SetbackOf(p *project.Project, err error) *setback.Error {
	if errors.Is(err, tracker.ErrRefused) {
		return setback.Failed(markdown.Sprintf("The job could not go on: %s", markdown.Line(p.Secrets.Redact(err.Error()))))
	}
	if timeout, ok := errors.AsType[*gates.TimeoutError](err); ok {
		gist, logs := markdown.Text(timeout.Error()), evidence.Logs(timeout.Check)
		if timeout.AlsoOnBase {
			return setback.Blocked(gist+" It does not end on the base either, so no agent was asked to repair it.",
				"raise `limits.job_timeout` or fix the base, then "+markers.ThenResume, logs...)
		}
		return setback.Failed(gist, logs...)
	}
	if back := toolkit.SandboxSetback(err); back != nil {
		return back
	}
	back, _ := errors.AsType[*setback.Error](err)
	return back
}

// NameRefusedHosts adds to a report of trouble the hosts that the job was kept from, since they may be its cause.
func (j *Job) NameRefusedHosts(report *markers.Report) {
	if j.Tools == nil {
		return
	}
	refused := j.Tools.Checkout.Files.Session.Refused()
	if len(refused) == 0 {
		return
	}
	hosts := lists.Map(refused.Hosts(), func(host string) string { return string(markdown.Code(host)) })
	const told = "The sandbox refused connections to %s. If the work needs a host, and you trust it with the source, add it to the config:"
	report.Body = markdown.Paragraphs(report.Body,
		markdown.Sprintf(told, markdown.Text(strings.Join(hosts, ", "))), markdown.Block("yaml", strings.Join(refused.Lines(), "\n")))
}
