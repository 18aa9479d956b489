package gitlab

import (
	"context"
	"slices"

	sdk "github.com/xanzy/go-gitlab"
)

// maxNesting is how deep GitLab lets child pipelines go.
const maxNesting = 2

// withChildJobs puts the jobs of each child pipeline in the place of the job that triggered it. A commit's statuses
// leave them out, and a trigger job has no log, and passes at once unless it is told to wait.
func (g *GitLab) withChildJobs(ctx context.Context, statuses []*sdk.CommitStatus) ([]*sdk.CommitStatus, error) {
	pipelines := map[int]bool{}
	for _, s := range statuses {
		if s.PipelineId != 0 {
			pipelines[s.PipelineId] = true
		}
	}
	for pipeline := range pipelines {
		triggers, err := g.triggers(ctx, pipeline)
		if err != nil {
			return nil, err
		}
		for _, trigger := range triggers {
			jobs, err := g.childJobs(ctx, trigger, 1)
			if err != nil {
				return nil, err
			}
			if len(jobs) > 0 {
				statuses = slices.DeleteFunc(statuses, func(s *sdk.CommitStatus) bool {
					return s.PipelineId == pipeline && s.Name == trigger.Name
				})
				statuses = append(statuses, jobs...)
			}
		}
	}
	return statuses, nil
}

func (g *GitLab) triggers(ctx context.Context, pipeline int) ([]*sdk.Bridge, error) {
	return allPages(func(page sdk.ListOptions) ([]*sdk.Bridge, *sdk.Response, error) {
		return g.api.Jobs.ListPipelineBridges(g.repo.String(), pipeline, &sdk.ListJobsOptions{ListOptions: page}, sdk.WithContext(ctx))
	})
}

// childJobs lists every run of the jobs that a trigger job has started in this project, with the trigger's name before theirs.
func (g *GitLab) childJobs(ctx context.Context, trigger *sdk.Bridge, depth int) (statuses []*sdk.CommitStatus, _ error) {
	child := trigger.DownstreamPipeline
	if child == nil || child.ProjectID != trigger.Pipeline.ProjectID {
		return nil, nil
	}
	jobs, err := allPages(func(page sdk.ListOptions) ([]*sdk.Job, *sdk.Response, error) {
		options := &sdk.ListJobsOptions{ListOptions: page, IncludeRetried: new(true)}
		return g.api.Jobs.ListPipelineJobs(g.repo.String(), child.ID, options, sdk.WithContext(ctx))
	})
	if err != nil {
		return nil, err
	}
	for _, job := range jobs {
		statuses = append(statuses, &sdk.CommitStatus{
			ID:           job.ID,
			Name:         job.Name,
			Status:       job.Status,
			AllowFailure: job.AllowFailure,
			PipelineId:   child.ID,
			TargetURL:    job.WebURL,
		})
	}
	if depth < maxNesting {
		triggers, err := g.triggers(ctx, child.ID)
		if err != nil {
			return nil, err
		}
		for _, inner := range triggers {
			more, err := g.childJobs(ctx, inner, depth+1)
			if err != nil {
				return nil, err
			}
			statuses = append(statuses, more...)
		}
	}
	for _, s := range statuses {
		s.Name = trigger.Name + " / " + s.Name
		s.AllowFailure = s.AllowFailure || trigger.AllowFailure
	}
	return statuses, nil
}
