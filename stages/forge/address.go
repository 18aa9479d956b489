package forge

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"

	"threadsmith/internal/agent"
	"threadsmith/internal/digest"
	"threadsmith/internal/lists"
	"threadsmith/internal/scope"
	"threadsmith/internal/workspace"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/job"
	"threadsmith/stages/prompt"
	"threadsmith/stages/setback"
	"threadsmith/stages/ticket"
)

// response is what one request came to. With neither a commit nor a reply, the request asked for nothing.
type response struct {
	request ticket.Request
	commit  string
	reply   markdown.Text
}

// addresser answers one batch of review comments.
type addresser struct {
	writer *writer
	// tip is the newest commit, pushed or not.
	tip string
	// served holds the commits that exist already, by the comment that they serve.
	served map[string]workspace.Commit
	// prepared says that the checkout holds tip, with setup run on it.
	prepared bool
	// botBounds hold what a bot asks for.
	botBounds scope.Bounds
}

// Address makes a commit for each request, pushes once, and then replies.
func Address(ctx context.Context, j *job.Job) (report markers.Report, err error) {
	w := newWriter(j)
	a := &addresser{writer: w, tip: w.start, served: map[string]workspace.Commit{}}
	if err := w.mayWrite(); err != nil {
		return report, err
	}
	if err := a.adopt(ctx); err != nil {
		return report, err
	}
	a.botBounds, err = w.pullBounds(ctx)
	if err != nil {
		return report, err
	}
	j.Unlanded = lists.Map(j.Ticket.Requests, ticket.Request.String)
	responses, stopped := a.respondToAll(ctx)
	// What is finished is published, even if the rest must wait.
	if len(responses) == 0 || ctx.Err() != nil {
		return report, stopped
	}
	if err := j.Push(ctx, a.tip, j.Ticket.Pull.Branch, w.start); err != nil {
		return report, err
	}
	report, err = a.reply(ctx, responses)
	if err != nil {
		return report, err
	}
	if back, ok := errors.AsType[*setback.Error](stopped); ok {
		back.Report.Body = markdown.Paragraphs(back.Report.Body, report.Gist)
		back.Report.Record.Seen = report.Record.Seen
		return report, back
	}
	// Any other cause is met again with the comments that are left.
	return report, nil
}

// respondToAll goes on past a comment that an agent fails on, unless they keep failing. It returns the first such failure.
func (a *addresser) respondToAll(ctx context.Context) (responses []response, stopped error) {
	failures := 0
	for _, request := range a.writer.ticket.Requests {
		answered, err := a.respond(ctx, request)
		if err == nil {
			responses = append(responses, answered)
			continue
		}
		back := job.SetbackOf(a.writer.job.Project, err)
		if back == nil {
			return responses, err
		}
		if back.Report.Marker.Kind != markers.Failed {
			return responses, back
		}
		back.Report.Body = markdown.Sprintf("That was for %s.", markdown.Line(request.String()))
		stopped = cmp.Or(stopped, error(back))
		failures++
		if failures == markers.MaxFailures {
			break
		}
	}
	return responses, stopped
}

// servedComment finds trailers in the body of a message too, where a squash leaves them.
var servedComment = regexp.MustCompile(`(?m)^\s*` + job.CommentTrailer + `: (\S+)$`)

// adopt finds the commits of an interrupted run, pushed or kept.
func (a *addresser) adopt(ctx context.Context) error {
	w := a.writer
	commits, err := w.mirror.Log(ctx, w.base.Tip, a.tip)
	if err != nil {
		return err
	}
	kept, err := w.kept(ctx, a.tip)
	if err != nil {
		return err
	}
	if continues(kept, a.tip) && !slices.ContainsFunc(kept, a.isUnwanted) {
		if err := w.recommit(ctx, kept); err != nil {
			return err
		}
		a.tip = kept[0].ID
		commits = append(commits, kept...)
	}
	for _, commit := range commits {
		for _, served := range servedComment.FindAllStringSubmatch(commit.Message, -1) {
			a.served[served[1]] = workspace.Commit{ID: commit.ID}
		}
		a.served[commit.Trailer(job.CommentTrailer)] = commit
	}
	return nil
}

// isUnwanted reports whether a kept commit serves another plan, or a request that no longer waits.
func (a *addresser) isUnwanted(commit workspace.Commit) bool {
	isServed := func(request ticket.Request) bool { return request.Newest().ID == commit.Trailer(job.CommentTrailer) }
	return !a.writer.isStamped(commit) || !slices.ContainsFunc(a.writer.ticket.Requests, isServed)
}

func (a *addresser) respond(ctx context.Context, request ticket.Request) (response, error) {
	w := a.writer
	asked := request.Newest()
	if commit, exists := a.served[asked.ID]; exists {
		return response{request: request, commit: commit.ID, reply: markdown.Prose(summaryOf(commit))}, nil
	}
	key := digest.Of(asked.ID, asked.Body)
	if reply, known := w.tools.Memo.Replies[key]; known {
		return response{request: request, reply: reply}, nil
	}
	w.tools.Clock.Restart()
	if err := a.prepare(ctx); err != nil {
		return response{}, err
	}
	made, err := w.write(ctx, a.taskFor(request))
	a.prepared = err == nil
	answered := response{request: request, reply: markers.Passage{Text: made.summary}.Render(false, 8<<10)}
	if back, ok := errors.AsType[*setback.Error](err); ok && made.refused {
		answered.reply = "No commit was made. " + back.Report.Gist
	} else if err != nil {
		return answered, err
	}
	if made.tree == "" {
		w.tools.Memo.Replies[key] = answered.reply
		w.tools.Memo.Save()
		return answered, nil
	}
	serves := workspace.Trailer{Key: job.CommentTrailer, Value: asked.ID}
	answered.commit, err = w.commit(ctx, made, "Address the review comment "+request.Where(), []string{a.tip}, serves)
	if err != nil {
		return answered, err
	}
	a.tip = answered.commit
	return answered, w.gates.SetHead(ctx, a.tip)
}

func (a *addresser) prepare(ctx context.Context) error {
	if a.prepared {
		return nil
	}
	if err := a.writer.job.Project.Agents.Check(ctx, agent.Address); err != nil {
		return err
	}
	_, err := a.writer.gates.Prepare(ctx, a.tip)
	return err
}

// taskFor lets an approver's request reach beyond the plan, though not into protected paths.
func (a *addresser) taskFor(request ticket.Request) task {
	w := a.writer
	var brief []prompt.Section
	// The reply is public, so the agent of a confidential ticket does not get its plan.
	if !w.ticket.Confidential() {
		brief = append(brief, w.job.PlanSection())
	}
	brief = append(brief, prompt.Section{Title: "where the discussion is", Text: request.Where(), Rank: prompt.Essential})
	for _, comment := range request.Comments {
		brief = append(brief, prompt.Section{
			Title: "a comment in the discussion", From: comment.Author.Login, Text: markers.ForAgent(comment.Body), Rank: prompt.Useful,
		})
	}
	brief[len(brief)-1].Rank = prompt.Essential
	bounds := a.botBounds
	if request.ByApprover {
		bounds = w.widestBounds()
	}
	return task{job: agent.Address, parent: a.tip, brief: brief, bounds: bounds}
}
