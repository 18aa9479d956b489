package server

import (
	"net/http"
	"strconv"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"threadsmith/internal/fleet"
	"threadsmith/markers"
	"threadsmith/scanner"
)

// metrics counts turns and webhooks as they come. It reads everything else from the projects and the fleet at each scrape.
type metrics struct {
	handler http.Handler

	reports, errors, usd, tokens, hooks *prometheus.CounterVec
	jobSeconds                          *prometheus.HistogramVec
}

// newMetrics takes a nil roster if there is no fleet.
func newMetrics(projects []*scanner.Project, roster func() *fleet.Roster) *metrics {
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		options := prometheus.CounterOpts{Name: "threadsmith_" + name, Help: help}
		return prometheus.NewCounterVec(options, append([]string{"project"}, labels...))
	}
	m := &metrics{
		reports: counter("reports_total", "Reports posted.", "action", "failed"),
		errors:  counter("errors_total", "Errors that were left for a later scan."),
		usd:     counter("cost_usd_total", "Known cost of agent runs."),
		tokens:  counter("tokens_total", "Tokens of agent runs."),
		hooks:   counter("webhooks_total", "Webhooks accepted."),
		jobSeconds: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "threadsmith_job_seconds", Help: "Time of jobs.", Buckets: prometheus.ExponentialBuckets(1, 3, 8),
		}, []string{"project", "action"}),
	}
	for _, project := range projects {
		// Each starts at zero, so that an alert can notice the first error, or that no webhook comes.
		for _, perProject := range []*prometheus.CounterVec{m.errors, m.usd, m.tokens, m.hooks} {
			perProject.WithLabelValues(project.Name())
		}
	}
	collect := func(out chan<- prometheus.Metric) {
		for _, project := range projects {
			collectProject(out, project)
		}
		if roster != nil {
			collectFleet(out, roster(), fleet.Queues(projects))
		}
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(m.reports, m.errors, m.usd, m.tokens, m.hooks, m.jobSeconds, prometheus.CollectorFunc(collect))
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	m.handler = promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
	return m
}

func (m *metrics) countHook(project string) { m.hooks.WithLabelValues(project).Inc() }

func (m *metrics) countTurn(turn scanner.Turn) {
	if turn.Err != nil {
		m.errors.WithLabelValues(turn.Project).Inc()
	}
	for _, posted := range turn.Outcome.Did {
		m.reports.WithLabelValues(turn.Project, string(posted.Step), strconv.FormatBool(posted.Failed)).Inc()
		m.usd.WithLabelValues(turn.Project).Add(posted.Usage.USD)
		m.tokens.WithLabelValues(turn.Project).Add(float64(posted.Usage.Tokens))
		if posted.Step.RunsAgent() {
			m.jobSeconds.WithLabelValues(turn.Project, string(posted.Step)).Observe(posted.Took.Seconds())
		}
	}
}

func sample(kind prometheus.ValueType, name, help string, value float64, labels prometheus.Labels) prometheus.Metric {
	return prometheus.MustNewConstMetric(prometheus.NewDesc("threadsmith_"+name, help, nil, labels), kind, value)
}

func gauge[N int | float64](name, help string, value N, labels prometheus.Labels) prometheus.Metric {
	return sample(prometheus.GaugeValue, name, help, float64(value), labels)
}

func collectProject(out chan<- prometheus.Metric, project *scanner.Project) {
	tickets, unread := project.Index.Snapshot()
	states := map[markers.Phase]int{}
	for _, f := range tickets {
		states[f.State.Name()]++
	}
	for _, state := range markers.Phases() {
		out <- gauge("tickets", "Tickets by state.", states[state], prometheus.Labels{"project": project.Name(), "state": string(state)})
	}
	labels := prometheus.Labels{"project": project.Name()}
	load := project.Load()
	scans := project.Scans()
	out <- gauge("jobs_queued", "Jobs that wait for a slot.", load.Queued, labels)
	out <- gauge("spent_last_day_usd", "Cost that counts against limits.daily_usd.", project.Outlook().Spent, labels)
	out <- gauge("tickets_running", "Tickets being worked on.", load.Running, labels)
	out <- gauge("tickets_unread", "Tickets that could not be read.", len(unread), labels)
	out <- gauge("scan_failures", "Scans in a row that failed.", scans.Failures, labels)
	out <- gauge("scan_seconds", "Time of the last scan.", scans.Took.Seconds(), labels)
	out <- sample(prometheus.CounterValue, "scans_total", "Scans.", float64(scans.Count), labels)
}

func collectFleet(out chan<- prometheus.Metric, roster *fleet.Roster, queues []string) {
	up := 0
	if roster.Error == "" {
		up = 1
	}
	out <- gauge("fleet_up", "Whether Temporal answers.", up, nil)
	workers := map[string]int{}
	for _, worker := range roster.Workers {
		workers[worker.Queue]++
		labels := prometheus.Labels{"queue": worker.Queue, "worker": worker.Name}
		out <- gauge("fleet_worker_jobs", "Jobs that a worker is running.", len(worker.Jobs), labels)
	}
	for _, queue := range queues {
		out <- gauge("fleet_workers", "Workers on a task queue.", workers[queue], prometheus.Labels{"queue": queue})
	}
	out <- gauge("fleet_jobs_offered", "Jobs that wait in Temporal for a worker.", len(roster.Offered), nil)
}
