package fleet

import (
	"strings"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"
)

// These are the names under which Temporal knows the parts of a job.
const (
	idPrefix       = "threadsmith/"
	workflowName   = "threadsmith.job"
	activityName   = "threadsmith.advance"
	progressSignal = "progress"
)

// longestJob is there because Temporal wants a bound. The project's limits are the real ones.
const longestJob = 30 * 24 * time.Hour

// workflowID is the same for every job of a ticket, so that Temporal runs only one of them at a time.
func (k jobKey) workflowID() string { return idPrefix + k.Project + "/" + k.Ticket }

func parseWorkflowID(id string) jobKey {
	project, ticket, _ := strings.Cut(strings.TrimPrefix(id, idPrefix), "/")
	return jobKey{Project: project, Ticket: ticket}
}

// jobWorkflow runs the job's one activity. It never reads its signals, which are sent only to be seen in its history.
func jobWorkflow(ctx workflow.Context, job jobKey, heartbeatTimeout time.Duration) (result, error) {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		StartToCloseTimeout: longestJob,
		HeartbeatTimeout:    heartbeatTimeout,
		// A retry would pass over the back-off, and over the count of runs that died.
		RetryPolicy: &temporal.RetryPolicy{MaximumAttempts: 1},
	})
	var r result
	err := workflow.ExecuteActivity(ctx, activityName, job).Get(ctx, &r)
	return r, err
}
