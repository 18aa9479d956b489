package stages

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"threadsmith/internal/agent"
	"threadsmith/internal/plaintext"
	"threadsmith/internal/scope"
	"threadsmith/internal/workspace"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/prompt"
)

// response is what one request came to. With neither a commit nor a reply, it asked for nothing.
type response struct {
	Request
	commit string
	reply  markdown.Text
}

// addresser answers a batch of review comments: a commit each, one push, then the replies.
type addresser struct {
	*job
	tip string
	// made holds the commits that exist already, by the comment that they serve.
	made map[string]workspace.Commit
	laid bool
	// onPull bounds what bots ask for.
	onPull scope.Bounds
}

func address(ctx context.Context, j *job) (report markers.Report, err error) {
	a := &addresser{job: j, tip: j.site.start}
	if err := cmp.Or(j.mayBuild(), a.adopt(ctx)); err != nil {
		return report, err
	}
	a.onPull, err = j.pullBounds(ctx)
	if err != nil {
		return report, err
	}
	for _, request := range j.Pull.Requests {
		j.unlanded = append(j.unlanded, request.String())
	}
	responses, stopped := a.respondToAll(ctx)
	// What is finished is published, even if the rest must wait.
	if len(responses) == 0 || ctx.Err() != nil {
		return report, stopped
	}
	if err := j.push(ctx, a.tip, j.Pull.Branch, j.site.start); err != nil {
		return report, err
	}
	report, err = a.reply(ctx, responses)
	if err != nil {
		return report, err
	}
	if back, ok := errors.AsType[*setback](stopped); ok {
		back.Body, back.Record.Seen = markdown.Paragraphs(back.Body, report.Gist), report.Record.Seen
		return report, back
	}
	// Any other cause is met again with the comments that are left.
	return report, nil
}

// respondToAll goes on past a comment that an agent fails on, unless they keep failing. It returns the first such failure.
func (a *addresser) respondToAll(ctx context.Context) (responses []response, stopped error) {
	failures := 0
	for _, request := range a.Pull.Requests {
		answered, err := a.respond(ctx, request)
		back, isSetback := errors.AsType[*setback](err)
		switch {
		case err == nil:
			responses = append(responses, answered)
			continue
		case !isSetback || back.Marker.Kind != markers.Failed:
			return responses, err
		}
		back.Body = md("That was for %s.", markdown.Line(request.String()))
		stopped, failures = cmp.Or(stopped, err), failures+1
		if failures == markers.MaxFailures {
			break
		}
	}
	return responses, stopped
}

// servedComment finds trailers in the body of a message too, where a squash leaves them.
var servedComment = regexp.MustCompile(`(?m)^\s*` + commentTrailer + `: (\S+)$`)

// adopt finds the commits of an interrupted run, pushed or kept.
func (a *addresser) adopt(ctx context.Context) error {
	pushed, err := a.Mirror.Log(ctx, a.site.baseTip, a.tip)
	if err != nil {
		return err
	}
	kept, err := a.kept(ctx, a.tip)
	unwanted := func(c workspace.Commit) bool {
		return c.Trailer(planTrailer) != a.stamp() || !slices.ContainsFunc(a.Pull.Requests, func(r Request) bool { return r.newest().ID == c.Trailer(commentTrailer) })
	}
	if continues(kept, a.tip) && !slices.ContainsFunc(kept, unwanted) {
		err = a.remake(ctx, kept)
		a.tip, pushed = kept[0].ID, append(pushed, kept...)
	}
	a.made = map[string]workspace.Commit{}
	for _, commit := range pushed {
		for _, served := range servedComment.FindAllStringSubmatch(commit.Message, -1) {
			a.made[served[1]] = workspace.Commit{ID: commit.ID}
		}
		a.made[commit.Trailer(commentTrailer)] = commit
	}
	return err
}

func (r Request) String() string {
	return "the comment by " + r.newest().Author.Login + " " + r.place()
}

func (r Request) place() string {
	switch d := r.Discussion; {
	case d.Path == "":
		return "on the whole change"
	case d.Line == 0:
		return "on " + d.Path
	default:
		return fmt.Sprintf("on %s:%d", d.Path, d.Line)
	}
}

func (a *addresser) respond(ctx context.Context, request Request) (response, error) {
	asked := request.newest().ID
	if commit, exists := a.made[asked]; exists {
		return response{request, commit.ID, markdown.Prose(summaryOf(commit))}, nil
	}
	key := digest(asked, request.newest().Body)
	if reply, known := a.memo.Replies[key]; known {
		return response{Request: request, reply: reply}, nil
	}
	a.restartClock()
	if !a.laid {
		if err := a.Agents.Check(ctx, agent.Address); err != nil {
			return response{}, err
		}
		if _, err := a.bench.lay(ctx, a.tip); err != nil {
			return response{}, err
		}
	}
	made, err := a.craft(ctx, a.taskFor(request))
	a.laid = err == nil
	answered := response{Request: request, reply: markers.Passage{Text: made.summary}.Render(false, 8<<10)}
	if back, ok := errors.AsType[*setback](err); ok && made.turnedDown {
		answered.reply, err = "No commit was made. "+back.Gist, nil
	}
	if err != nil {
		return answered, err
	}
	if made.tree == "" {
		a.memo.Replies[key] = answered.reply
		a.memo.save()
		return answered, nil
	}
	trailers := []workspace.Trailer{{Key: planTrailer, Value: a.stamp()}, {Key: commentTrailer, Value: asked}}
	answered.commit, err = a.commit(ctx, made, "Address the review comment "+request.place(), []string{a.tip}, trailers...)
	if err != nil {
		return answered, err
	}
	a.tip = answered.commit
	return answered, a.bench.standOn(ctx, a.tip)
}

// taskFor lets an approver's request reach beyond the plan, though not into protected paths.
func (a *addresser) taskFor(request Request) task {
	orders := []prompt.Section{a.approvedPlan(), {Title: "where the discussion is", Text: request.place(), Rank: prompt.Essential}}
	if a.discreet() {
		orders = orders[1:] // The reply is public.
	}
	for _, comment := range request.Comments {
		orders = append(orders, prompt.Section{Title: "a comment in the discussion", From: comment.Author.Login, Text: visible(comment.Body), Rank: prompt.Useful})
	}
	orders[len(orders)-1].Rank = prompt.Essential
	bounds := a.anywhere()
	if !request.ByApprover {
		bounds = a.onPull
	}
	return task{job: agent.Address, parent: a.tip, prompt: a.newPrompt("address").With(orders...), orders: orders, bounds: bounds}
}

// reply answers in each discussion. Its record is what marks a comment as dealt with.
func (a *addresser) reply(ctx context.Context, responses []response) (markers.Report, error) {
	report := markers.Report{Marker: markers.Marker{Kind: markers.Note}, Next: nextStep(a.State)}
	commits, replies := 0, 0
	for _, r := range responses {
		record := markers.Record{Read: r.newest().ID, Commit: short(r.commit)}
		var done, whom markdown.Text
		switch {
		case r.commit != "":
			commits++
			done = md("Done in %s.", markdown.Text(r.commit))
		case r.reply != "":
			replies++
		default:
			report.Record.Seen = append(report.Record.Seen, record.Read)
			continue
		}
		if r.Discussion.ID == "" {
			whom = md("On the changes that %s requested:", markdown.Line(r.newest().Author.Login))
		}
		if err := a.lease.Confirm(ctx); err != nil {
			return report, err
		}
		body := markdown.WithoutClosing(markdown.Paragraphs(whom, done, r.reply, markdown.Code(record.String())))
		if err := a.Host.Reply(ctx, a.Pull.ID, r.Discussion, a.Secrets.Redact(string(body))); err != nil {
			return report, err
		}
	}
	report.Gist = markdown.Text(fmt.Sprintf("Read %s: %d got a commit, %d a reply only, and %d needed neither.",
		plural(len(responses), "review comment"), commits, replies, len(report.Record.Seen)))
	if commits > 0 {
		report.Next, report.Record.Commit = "nothing yet; a new review follows.", short(a.tip)
	}
	return report, nil
}

// requested tells a later agent what people asked for on the pull request, which the plan does not show.
func requested(commits []workspace.Commit) prompt.Section {
	var lines []string
	for _, commit := range slices.Backward(commits) {
		if commit.Trailer(commentTrailer) != "" {
			lines = append(lines, short(commit.ID)+": "+plaintext.Clip(strings.Join(strings.Fields(commit.Message), " "), 400))
		}
	}
	return prompt.Section{Title: "commits that were asked for in review: they belong to the work, although the plan lacks them", Text: bulleted(lines), Rank: prompt.Useful}
}
