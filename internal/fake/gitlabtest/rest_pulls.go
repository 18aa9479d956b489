package gitlabtest

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"threadsmith/internal/lists"
)

var draft = regexp.MustCompile(`(?i)^(draft:|\[draft\]|\(draft\))`)

func (p *Project) describePull(it *item, shown object) {
	shown["source_branch"] = it.source
	shown["target_branch"] = it.target
	shown["source_project_id"] = projectID
	shown["target_project_id"] = projectID
	shown["reviewers"] = lists.Map(it.reviewers, user.rest)
	shown["draft"] = draft.MatchString(it.title)
	shown["sha"] = orNull(it.head())
	if it.state == "opened" && it.head() != "" {
		shown["has_conflicts"] = p.Repo.Conflicts(it.source, it.target)
	}
	if it.pipeline != nil {
		shown["head_pipeline"] = object{
			"id":          it.pipeline.id,
			"status":      it.pipeline.status,
			"sha":         it.pipeline.commit,
			"yaml_errors": orNull(it.pipeline.yamlErrors),
			"web_url":     p.Page() + "/-/pipelines/7",
		}
	}
}

func orNull(text string) any {
	if text == "" {
		return nil
	}
	return text
}

func (p *Project) listPulls(c call) (int, any) {
	allows := func(filter, value string) bool { return filter == "" || filter == value }
	return paged(p, c, newestFirst(p.pulls, func(it *item) bool {
		holdsCommit := slices.ContainsFunc(it.versions, func(v version) bool { return v.head == c.PathValue("commit") })
		matches := allows(c.FormValue("state"), it.state) && allows(c.FormValue("source_branch"), it.source)
		return matches && (holdsCommit || c.PathValue("commit") == "")
	}), func(it *item) object {
		shown := p.rest(it)
		delete(shown, "head_pipeline")
		return shown
	})
}

func (p *Project) createPull(c call) (int, any) {
	given := c.params
	branches := p.Repo.Branches()
	switch {
	case c.who.access < developer:
		return refuse(http.StatusForbidden, "403 Forbidden")
	case badTitle(given.Title):
		return refuse(http.StatusBadRequest, "title is blank or too long")
	case p.quirks.LateBranches > 0:
		p.quirks.LateBranches--
		return http.StatusBadRequest, object{"message": object{"source_branch": []string{"does not exist"}}}
	case branches[given.SourceBranch] == "" || branches[given.TargetBranch] == "":
		return refuse(http.StatusBadRequest, "a branch does not exist")
	case slices.ContainsFunc(p.pulls, func(it *item) bool {
		return it.state == "opened" && it.source == given.SourceBranch && it.target == given.TargetBranch
	}):
		return refuse(http.StatusConflict, "Another open merge request already exists for this source branch")
	}
	proposed := &item{
		title:       given.Title,
		description: given.Description,
		author:      c.who,
		source:      given.SourceBranch,
		target:      given.TargetBranch,
	}
	it := p.add(&p.pulls, proposed)
	// The reply comes before the job that makes the first diff.
	defer p.refresh(it)
	return http.StatusCreated, p.rest(it)
}

func (p *Project) listVersions(c call) (int, any) {
	versions := slices.Clone(c.item.versions)
	slices.Reverse(versions)
	return paged(p, c, versions, func(v version) object {
		return object{
			"head_commit_sha":  v.head,
			"base_commit_sha":  v.base,
			"start_commit_sha": v.base,
			"created_at":       v.created.Truncate(time.Millisecond),
		}
	})
}

type position struct {
	Type string `json:"position_type"`
	Base string `json:"base_sha"`
	Head string `json:"head_sha"`
	Path string `json:"new_path"`
	Line int    `json:"new_line"`
}

var hunk = regexp.MustCompile(`(?m)^@@ \S+ \+(\d+)(?:,(\d+))? @@`)

// isAdded is all that a position with no old line can name.
func (p *Project) isAdded(it *item, at position) bool {
	if at.Type != "text" || !slices.ContainsFunc(it.versions, func(v version) bool { return v.base == at.Base && v.head == at.Head }) {
		return false
	}
	diff := p.Repo.Git("diff", "--unified=0", at.Base, at.Head, "--", at.Path)
	return slices.ContainsFunc(hunk.FindAllStringSubmatch(diff, -1), func(added []string) bool {
		first, _ := strconv.Atoi(added[1])
		count, err := strconv.Atoi(added[2])
		if err != nil {
			count = 1
		}
		return at.Line >= first && at.Line < first+count
	})
}

func (p *Project) createDiscussion(c call) (int, any) {
	n := &note{author: c.who, body: c.params.Body}
	if at := c.params.Position; at != nil {
		if !p.isAdded(c.item, *at) {
			return refuse(http.StatusBadRequest, `400 Bad request - Note {:line_code=>["can't be blank", "must be a valid line code"]}`)
		}
		n.path = at.Path
		n.line = at.Line
	}
	p.startDiscussion(c.item, n)
	return http.StatusCreated, object{"id": n.discussion, "notes": []object{n.rest()}}
}

func (p *Project) getBranch(c call) (int, any) {
	tip := p.Repo.Tip(c.PathValue("branch"))
	if tip == "" {
		return refuse(http.StatusNotFound, "404 Branch Not Found")
	}
	return http.StatusOK, object{"name": c.PathValue("branch"), "commit": object{"id": tip}}
}

func (p *Project) getCommit(c call) (int, any) {
	commit := c.PathValue("commit")
	return http.StatusOK, object{"id": commit, "parent_ids": strings.Fields(p.Repo.Git("rev-parse", commit+"^@"))}
}

// listStatuses lists a job once for each run, as GitLab does when a commit has several pipelines.
func (p *Project) listStatuses(c call) (int, any) {
	return paged(p, c, matching(p.jobs, func(j job) bool {
		return j.commit == c.PathValue("commit") && j.parent == 0
	}), func(j job) object {
		return object{
			"id": j.id, "sha": j.commit, "name": j.name, "status": j.status, "allow_failure": j.mayFail, "pipeline_id": j.pipeline,
		}
	})
}

// listJobs lists a pipeline's own jobs, or those that start other pipelines.
func (p *Project) listJobs(c call) (int, any) {
	wantsBridges := strings.HasSuffix(c.URL.Path, "/bridges")
	wanted := func(j job) bool {
		return strconv.Itoa(j.pipeline) == c.PathValue("pipeline") && (j.starts != 0) == wantsBridges
	}
	return paged(p, c, matching(p.jobs, wanted), func(j job) object {
		shown := object{
			"id": j.id, "name": j.name, "status": j.status, "allow_failure": j.mayFail, "web_url": fmt.Sprint(p.Page(), "/-/jobs/", j.id),
		}
		if wantsBridges {
			shown["pipeline"] = object{"id": j.pipeline, "project_id": projectID}
			shown["downstream_pipeline"] = object{"id": j.starts, "project_id": projectID, "status": "running"}
		}
		return shown
	})
}

// stamped breaks each line in two, as a runner does with output that comes in pieces.
func stamped(log string) string {
	const stamp = "2027-01-02T09:00:00.000000Z 01O"
	var out strings.Builder
	for line := range strings.SplitSeq(log, "\n") {
		fmt.Fprintf(&out, "%s %s\n%[1]s+%[3]s\n", stamp, line[:len(line)/2], line[len(line)/2:])
	}
	return out.String()
}

func (p *Project) retryJob(c call) (int, any) {
	for _, j := range p.jobs {
		if strconv.Itoa(j.id) == c.PathValue("job") {
			j.id = p.nextID()
			j.status = "running"
			p.jobs = append(p.jobs, j)
			return http.StatusCreated, object{"id": j.id}
		}
	}
	return refuse(http.StatusNotFound, "404 Not found")
}

func (p *Project) getTrace(c call) (int, any) {
	for _, j := range p.jobs {
		if strconv.Itoa(j.id) == c.PathValue("job") {
			const trace = "section_start:1:script[collapsed=true]\r\x1b[0K10%%\r\x1b[32;1m$ %s\x1b[0;m\r\n%s\nsection_end:2:script\r\x1b[0K"
			log := fmt.Sprintf(trace, j.name, j.log)
			if p.quirks.StampedLogs {
				log = stamped(log)
			}
			return http.StatusOK, []byte(log)
		}
	}
	return refuse(http.StatusNotFound, "404 Not found")
}
