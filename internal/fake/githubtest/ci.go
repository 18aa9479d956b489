package githubtest

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"threadsmith/tracker"
)

// Job is one job of a workflow run. It is under way while it has no Conclusion.
type Job struct{ Name, Conclusion, Log string }

// Run is one run of an Actions workflow. It is under way while it has no Conclusion.
type Run struct {
	Commit, Workflow, Event, Conclusion string
	Jobs                                []Job
}

// run's id is also that of its check suite. Its jobs have the ids that follow.
type run struct {
	Run
	id int64
	at time.Time
	// reruns counts the times that it was started again.
	reruns int
}

type job struct {
	Job
	id int64
	of *run
}

type status struct {
	id                                  int64
	commit, context, state, description string
	at                                  time.Time
}

// RunWorkflow adds a run. The jobs of earlier runs stay on the commit, as they do on GitHub.
func (s *Server) RunWorkflow(workflow Run) {
	s.do(func() {
		added := &run{Run: workflow, id: s.state.nextID(), at: s.now()}
		for _, r := range s.state.runs {
			// The report of a run that was started again ends that attempt.
			if r.Commit == added.Commit && r.Workflow == added.Workflow && r.Event == added.Event {
				added.reruns = r.reruns
			}
		}
		s.state.runs = append(s.state.runs, added)
		s.state.serial += int64(len(workflow.Jobs))
		s.queueHook("check_suite", "completed", func() object { return object{"check_suite": object{"head_sha": workflow.Commit}} })
	})
}

// ReportCheck implements trackertest.Forge, by a new run of a workflow with one job.
func (s *Server) ReportCheck(commit, name string, state tracker.CheckState, log string) {
	conclusion := map[tracker.CheckState]string{
		tracker.CheckPassed:    "success",
		tracker.CheckFailed:    "failure",
		tracker.CheckSkipped:   "skipped",
		tracker.CheckCancelled: "cancelled",
	}[state]
	s.RunWorkflow(Run{Commit: commit, Workflow: name, Event: "pull_request", Conclusion: conclusion, Jobs: []Job{{name, conclusion, log}}})
}

// SetStatus sets a commit status, as an outside CI does. state is pending, success, failure or error.
func (s *Server) SetStatus(commit, context, state, description string) {
	s.do(func() {
		s.state.statuses = where(s.state.statuses, func(old status) bool { return old.commit != commit || old.context != context })
		s.state.statuses = append(s.state.statuses, status{s.state.nextID(), commit, context, state, description, s.now()})
		s.queueHook("status", "", func() object { return object{"sha": commit, "context": context, "state": state} })
	})
}

func (s *Server) jobs(of func(*run) bool) (jobs []job) {
	for _, r := range where(s.state.runs, of) {
		for i, j := range r.Jobs {
			jobs = append(jobs, job{j, r.id + int64(i) + 1, r})
		}
	}
	return jobs
}

func progress(conclusion string) object {
	if conclusion == "" {
		return object{"status": "in_progress", "conclusion": nil}
	}
	return object{"status": "completed", "conclusion": conclusion}
}

func (s *Server) getStatus(c call) reply {
	commit := c.PathValue("ref")
	statuses := where(s.state.statuses, func(st status) bool { return st.commit == commit })
	combined := "success"
	switch {
	case slices.ContainsFunc(statuses, func(st status) bool { return st.state == "failure" || st.state == "error" }):
		combined = "failure"
	case len(statuses) == 0 || slices.ContainsFunc(statuses, func(st status) bool { return st.state == "pending" }):
		combined = "pending"
	}
	summary := object{"state": combined, "sha": commit, "repository": s.repoJSON(), "commit_url": s.Page(), "url": s.Page()}
	return byNumber(c, statuses, func(st status) object {
		return object{
			"id": st.id, "node_id": nodeID("SC", st.id), "context": st.context, "state": st.state, "description": st.description,
			"target_url": nil, "avatar_url": nil, "url": s.apiURL("/statuses/" + commit), "created_at": st.at, "updated_at": st.at,
		}
	}).under("statuses", len(statuses), summary)
}

func (s *Server) jobJSON(j job) object {
	page := fmt.Sprintf("%s/actions/runs/%d/job/%d", s.Page(), j.of.id, j.id)
	return progress(j.Conclusion).with(object{
		"id": j.id, "node_id": nodeID("CR", j.id), "name": j.Name, "head_sha": j.of.Commit, "url": page, "html_url": page,
		"started_at": j.of.at, "completed_at": nil,
	})
}

func (s *Server) listCheckRuns(c call) reply {
	if s.quirks.NoCheckRuns {
		return refusal(http.StatusForbidden, "Resource not accessible by personal access token")
	}
	jobs := s.jobs(func(r *run) bool { return r.Commit == c.PathValue("ref") })
	return byNumber(c, jobs, func(j job) object {
		return s.jobJSON(j).with(object{
			"details_url": nil, "external_id": nil, "check_suite": object{"id": j.of.id}, "pull_requests": []object{},
			"output": object{"title": nil, "summary": nil, "text": nil, "annotations_count": 0, "annotations_url": s.Page()},
			"app": s.links(s.URL, "external", "html").with(object{
				"id": 15368, "node_id": "A_15368", "slug": "github-actions", "name": "GitHub Actions", "owner": s.userJSON(organisation()),
				"description": nil, "created_at": j.of.at, "updated_at": j.of.at, "permissions": object{}, "events": []string{},
			}),
		})
	}).under("check_runs", len(jobs), nil)
}

func (s *Server) listJobs(c call) reply {
	jobs := s.jobs(func(r *run) bool { return r.id == c.number("run_id") })
	return byNumber(c, jobs, func(j job) object {
		return s.jobJSON(j).with(s.links(s.Page(), "run", "check_run")).with(object{
			"run_id": j.of.id, "created_at": j.of.at, "labels": []string{}, "workflow_name": j.of.Workflow, "head_branch": nil,
			"runner_id": nil, "runner_name": nil, "runner_group_id": nil, "runner_group_name": nil,
		})
	}).under("jobs", len(jobs), nil)
}

func (s *Server) listWorkflowRuns(c call) reply {
	runs := where(s.state.runs, func(r *run) bool { return r.Commit == c.query("head_sha") })
	return byNumber(c, runs, s.runJSON).under("workflow_runs", len(runs), nil)
}

func (s *Server) runJSON(r *run) object {
	page := fmt.Sprint(s.Page(), "/actions/runs/", r.id)
	first := slices.IndexFunc(s.state.runs, func(other *run) bool { return other.Workflow == r.Workflow })
	links := s.links(page, "jobs", "logs", "check_suite", "cancel", "rerun", "artifacts", "workflow")
	return progress(r.Conclusion).with(links).with(object{
		"id": r.id, "node_id": nodeID("WFR", r.id), "check_suite_id": r.id, "workflow_id": first + 1, "run_number": 1,
		"run_attempt": r.reruns + 1,
		"name":        r.Workflow, "display_title": r.Workflow, "path": ".github/workflows/ci.yml", "event": r.Event,
		"head_sha": r.Commit, "head_branch": nil, "head_commit": nil, "url": page, "html_url": page, "pull_requests": []object{},
		"repository": s.repoJSON(), "head_repository": s.repoJSON(), "created_at": r.at, "updated_at": r.at,
	})
}

func onRun(handle func(*Server, *run) reply) operation {
	return func(s *Server, c call) reply {
		for _, r := range s.state.runs {
			if r.id == c.number("run_id") {
				return handle(s, r)
			}
		}
		return notFound()
	}
}

func (s *Server) getRun(r *run) reply { return ok(s.runJSON(r)) }

// rerun starts the jobs that did not pass. They stay under way until a test reports on them.
func (s *Server) rerun(r *run) reply {
	if r.Conclusion == "" {
		return refusal(http.StatusForbidden, "This workflow is already running")
	}
	r.reruns++
	r.Conclusion = ""
	r.Jobs = slices.Clone(r.Jobs)
	for i, j := range r.Jobs {
		if j.Conclusion != "success" {
			r.Jobs[i] = Job{Name: j.Name}
		}
	}
	return created(object{})
}

func (s *Server) finishedJob(id string) (job, bool) {
	for _, j := range s.jobs(func(*run) bool { return true }) {
		if fmt.Sprint(j.id) == id && j.Conclusion != "" {
			return j, true
		}
	}
	return job{}, false
}

func (s *Server) getLog(c call) reply {
	id := c.PathValue("job_id")
	if _, found := s.finishedJob(id); !found {
		return notFound()
	}
	return reply{status: http.StatusFound, header: http.Header{"Location": {s.storage.URL + "/log?job=" + id + "&sig=made-up-signature"}}}
}

func (s *Server) serveStorage(w http.ResponseWriter, req *http.Request) {
	if req.Header.Get("Authorization") != "" {
		s.t.Error("a token was sent to the store of logs and files")
	}
	if req.URL.Path == "/file" {
		s.serveFile(w, req)
		return
	}
	var j job
	s.do(func() { j, _ = s.finishedJob(req.URL.Query().Get("job")) })
	if j.Log == "" {
		http.NotFound(w, req)
		return
	}
	log := "\ufeff"
	for line := range strings.Lines(j.Log) {
		log += j.of.at.Format("2006-01-02T15:04:05.0000000Z ") + line
	}
	_, _ = io.WriteString(w, log)
}
