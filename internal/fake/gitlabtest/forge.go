package gitlabtest

import (
	"regexp"
	"slices"

	"threadsmith/tracker"
	"threadsmith/tracker/trackertest"
)

type job struct {
	id                   int
	commit, name, status string
	log                  string
	mayFail              bool
	pipeline             int
	// starts is the child pipeline that this job triggers, and parent the pipeline that triggered this job's.
	starts, parent int
}

type pipeline struct {
	id                         int
	commit, status, yamlErrors string
}

// refresh is the background job that gives a merge request its branch's newest commit.
func (p *Project) refresh(it *item) {
	head := p.Repo.Tip(it.source)
	if p.lagging || it.state != "opened" || head == "" || head == it.head() {
		return
	}
	it.versions = append(it.versions, version{p.Repo.Git("merge-base", "refs/heads/"+it.target, head), head, p.Now()})
	p.Repo.Git("update-ref", "refs/merge-requests/"+it.id()+"/head", head)
	if len(it.versions) > 1 {
		p.write(it, &note{author: it.author, body: "added 1 commit", system: true})
		p.queueItemHook(it)
	}
}

func (p *Project) pushed(branch, commit string) {
	defer p.lock()()
	for _, it := range p.pulls {
		if it.source == branch && commit == "" && it.state == "opened" {
			p.setState(it, it.author, "closed")
		} else if it.source == branch {
			p.refresh(it)
		}
	}
}

// Lag holds up the background jobs that follow a push, until its result is called.
func (p *Project) Lag() (catchUp func()) {
	defer p.lock()()
	p.lagging = true
	return func() {
		defer p.lock()()
		p.lagging = false
		for _, it := range p.pulls {
			p.refresh(it)
		}
	}
}

// Propose implements trackertest.Forge.
func (p *Project) Propose(who trackertest.Person, proposal tracker.Proposal) (id, url string) {
	defer p.lock()()
	proposed := &item{
		title:       proposal.Title,
		description: proposal.Body,
		author:      p.user(who),
		source:      proposal.Branch,
		target:      proposal.Base,
	}
	it := p.add(&p.pulls, proposed)
	p.refresh(it)
	return it.id(), p.pageOf(it)
}

const (
	closingWord = `\b(?:clos(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|resolv(?:e[sd]?|ing)|implement(?:s|ed|ing)?):? +(?:issues? +)?`
	issuePrefix = `(?:(?:` + Path + `)?#|http\S+/` + Path + `/-/issues/)`
)

var closingReference = regexp.MustCompile(`(?i)` + closingWord + issuePrefix + `(\d+)`)

// Squash implements trackertest.Forge.
func (p *Project) Squash(id string) {
	defer p.lock()()
	it := p.existing(p.pulls, id)
	p.Repo.Squash(it.source, it.target, "Merge request !"+id)
	writer := p.user(trackertest.Writer)
	p.setState(it, writer, "merged")
	for _, match := range closingReference.FindAllStringSubmatch(it.title+"\n"+it.description, -1) {
		if closed := find(p.issues, match[1]); closed != nil && it.target == trackertest.DefaultBranch {
			p.setState(closed, writer, "closed")
		}
	}
}

// ClosePull implements trackertest.Forge.
func (p *Project) ClosePull(id string) {
	defer p.lock()()
	p.setState(p.existing(p.pulls, id), p.user(trackertest.Writer), "closed")
}

// ReopenPull implements trackertest.Reopener.
func (p *Project) ReopenPull(id string) {
	defer p.lock()()
	it := p.existing(p.pulls, id)
	p.setState(it, p.user(trackertest.Writer), "opened")
	p.refresh(it)
}

// Remark implements trackertest.Forge.
func (p *Project) Remark(who trackertest.Person, id string, remark tracker.Remark) {
	defer p.lock()()
	p.startDiscussion(p.existing(p.pulls, id), &note{author: p.user(who), body: remark.Body, path: remark.Path, line: remark.Line})
}

// FollowUp implements trackertest.Forge.
func (p *Project) FollowUp(who trackertest.Person, id string, in tracker.Discussion, body string) {
	defer p.lock()()
	p.write(p.existing(p.pulls, id), &note{author: p.user(who), body: body, discussion: in.ID})
}

// Resolve implements trackertest.Forge.
func (p *Project) Resolve(id string, discussion tracker.Discussion) {
	defer p.lock()()
	p.resolve(p.existing(p.pulls, id), discussion.ID, p.user(trackertest.Writer))
}

// SubmitReview implements trackertest.Reviewer.
func (p *Project) SubmitReview(who trackertest.Person, id, body string, remarks ...tracker.Remark) {
	for _, remark := range remarks {
		p.Remark(who, id, remark)
	}
	defer p.lock()()
	it := p.existing(p.pulls, id)
	p.write(it, &note{author: p.user(who), body: body})
	p.write(it, &note{author: p.user(who), body: "left review comments", system: true})
}

// RequestChanges implements trackertest.Forge.
func (p *Project) RequestChanges(who trackertest.Person, id, body string) {
	defer p.lock()()
	it := p.existing(p.pulls, id)
	p.write(it, &note{author: p.user(who), body: body})
	p.write(it, &note{author: p.user(who), body: "requested changes", system: true})
}

// ApprovePull approves a merge request.
func (p *Project) ApprovePull(who trackertest.Person, id string) {
	defer p.lock()()
	p.write(p.existing(p.pulls, id), &note{author: p.user(who), body: "approved this merge request", system: true})
}

// ReportCheck implements trackertest.Forge.
func (p *Project) ReportCheck(commit, name string, state tracker.CheckState, log string) {
	status := map[tracker.CheckState]string{
		tracker.CheckPending:   "running",
		tracker.CheckPassed:    "success",
		tracker.CheckFailed:    "failed",
		tracker.CheckSkipped:   "skipped",
		tracker.CheckCancelled: "canceled",
	}
	p.ReportJob(commit, name, status[state], false, log)
}

// ReportJob is ReportCheck in GitLab's own terms.
func (p *Project) ReportJob(commit, name, status string, mayFail bool, log string) {
	defer p.lock()()
	// A job that is under way ends. One that has ended is followed by another run.
	p.jobs = slices.DeleteFunc(p.jobs, func(j job) bool {
		return j.commit == commit && j.name == name && j.pipeline == p.pipeline && j.status == "running"
	})
	p.jobs = append(p.jobs, job{
		id: p.nextID(), commit: commit, name: name, status: status, log: log, mayFail: mayFail, pipeline: p.pipeline,
	})
	p.queueHook("Job Hook", object{"object_kind": "build", "sha": commit, "build_name": name, "build_status": status})
}

// ReportChildJob adds a job that triggers a child pipeline, and that pipeline's one job.
func (p *Project) ReportChildJob(commit, triggerStatus, name, status, log string) {
	defer p.lock()()
	child := p.nextID()
	p.jobs = append(p.jobs,
		job{id: p.nextID(), commit: commit, name: "trigger-" + name, status: triggerStatus, pipeline: p.pipeline, starts: child},
		job{id: p.nextID(), commit: commit, name: name, status: status, log: log, pipeline: child, parent: p.pipeline})
}

// SetPipelineStatus sets the status of a merge request's head pipeline itself.
func (p *Project) SetPipelineStatus(id, status string) {
	defer p.lock()()
	p.existing(p.pulls, id).pipeline.status = status
}

// NextPipeline puts the jobs that are reported from now on in another pipeline.
func (p *Project) NextPipeline() {
	defer p.lock()()
	p.pipeline++
}

// StartPipeline gives a merge request its head pipeline, whose commit may be a trial merge.
func (p *Project) StartPipeline(id, commit, yamlErrors string) {
	defer p.lock()()
	it := p.existing(p.pulls, id)
	it.pipeline = &pipeline{id: p.pipeline, commit: commit, yamlErrors: yamlErrors}
	p.queueHook("Pipeline Hook", object{
		"object_kind":       "pipeline",
		"object_attributes": object{"iid": p.nextID(), "sha": commit},
		"merge_request":     object{"iid": it.iid},
	})
}
