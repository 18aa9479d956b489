// Package address has the stages that answer review comments.
//
// Address (address.go and replies.go) turns them into commits and replies, with a writer from package writer. remarks.go says what
// the agent is told, batch.go proves the commits together and takes their locks, and drafts.go keeps the work that is not pushed.
// Decline (decline.go) answers the comments that no agent may act on.
package address

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"time"

	"threadsmith/internal/agent"
	"threadsmith/internal/lists"
	"threadsmith/internal/scope"
	"threadsmith/internal/workspace"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/evidence"
	"threadsmith/stages/gates"
	"threadsmith/stages/job"
	"threadsmith/stages/prompt"
	"threadsmith/stages/setback"
	"threadsmith/stages/ticket"
	"threadsmith/stages/writer"
)

// response is what one request came to. With no commit, reply or lock, the request asked for nothing.
type response struct {
	request ticket.Request
	commit  string
	reply   markdown.Text
	// made is what the commit holds, as long as that is not pushed.
	made writer.Change
	// waitsFor is the glob of a lock that the change needs, and another ticket holds.
	waitsFor string
}

func (r response) isUnpushed() bool { return r.made.Tree != "" }

// addresser answers one batch of review comments.
type addresser struct {
	writer   *writer.Writer
	requests []ticket.Request
	// responses are in the order of their commits, and tip is the newest of those, pushed or not.
	responses []response
	tip       string
	// prepared says that the checkout holds tip, with setup run on it.
	prepared bool
	// pushed is the head of the pull request.
	pushed string
	// drafts are the changes that are not among those commits, oldest first, and shared is when the host last got them.
	drafts []*draft
	shared time.Time
	// redAtStart names the gate that fails on the pull request without this batch, once that has been looked into.
	redAtStart string
	// botBounds hold what a bot asks for.
	botBounds scope.Bounds
	// locks says of each lock that was tried whether it was taken.
	locks map[string]bool

	// stopped is the first reason for which a request was left unanswered, and failures counts those that an agent failed on.
	stopped  error
	failures int
}

// Address makes a commit for each request, proves them together, pushes once, and then replies.
func Address(ctx context.Context, j *job.Job) (report markers.Report, err error) {
	w := writer.New(j)
	a := &addresser{writer: w, requests: batchOf(j.Ticket), tip: w.Start, pushed: w.Start, shared: time.Now(), locks: map[string]bool{}}
	if err := w.MayWrite(); err != nil {
		return report, err
	}
	defer reactTo(ctx, j, a.requests)()
	a.botBounds, err = w.PullBounds(ctx)
	if err != nil {
		return report, err
	}
	if err := a.adopt(ctx); err != nil {
		return report, err
	}
	defer a.keepAtEnd(ctx)
	j.Unlanded = lists.Map(a.requests, ticket.Request.String)
	for _, request := range a.requests {
		if !slices.ContainsFunc(a.responses, func(r response) bool { return r.request.ID() == request.ID() }) {
			a.take(ctx, request)
		}
	}
	if ctx.Err() != nil || errors.Is(a.stopped, job.ErrToldToStop) {
		return report, cmp.Or(a.stopped, ctx.Err())
	}
	// What is finished is published, even if the rest must wait.
	if err := a.proveAll(ctx); err != nil {
		return report, err
	}
	if len(a.responses) == 0 {
		return report, cmp.Or(a.stopped, setback.Stale("its comments wait for a lock"))
	}
	return a.publish(ctx)
}

// batchOf keeps a confidential ticket's words out of the session that writes replies for the pull request.
func batchOf(t *ticket.Whole) []ticket.Request {
	if t.Confidential() && slices.ContainsFunc(t.Said.Requests, func(r ticket.Request) bool { return len(r.Wants) == 0 }) {
		return t.Said.Requests
	}
	return t.AllRequests()
}

func (a *addresser) publish(ctx context.Context) (report markers.Report, err error) {
	w := a.writer
	if err := a.keep(ctx); err != nil {
		return report, err
	}
	if a.tip != w.Start {
		if err := w.Job.ConfirmAllHeard(ctx); err != nil {
			return report, err
		}
	}
	if err := a.holdLocks(ctx); err != nil {
		return report, err
	}
	if err := w.Job.Push(ctx, a.tip, w.Ticket.Pull.Branch, w.Start); err != nil {
		return report, err
	}
	if a.tip != a.pushed {
		// The push has deleted what was kept, so any drafts must be kept again.
		a.pushed = a.tip
		w.LastKept = ""
	}
	report, err = a.reply(ctx)
	if back, ok := errors.AsType[*setback.Error](a.stopped); ok && err == nil {
		back.Report.Body = markdown.Paragraphs(back.Report.Body, report.Gist, report.Body)
		report.Record.Gate = back.Report.Record.Gate
		back.Report.Record = report.Record
		return report, back
	}
	// Any other cause is met again with the comments that are left.
	return report, err
}

// mayGoOn is true past a comment that an agent fails on, unless they keep failing.
func (a *addresser) mayGoOn() bool {
	return a.stopped == nil || a.failures > 0 && a.failures < markers.MaxFailures
}

// take adds the response to a request, or notes why it has none.
func (a *addresser) take(ctx context.Context, request ticket.Request) {
	earlier, err := a.draftFor(ctx, request)
	var answered response
	switch {
	case err != nil:
	case earlier.isReadyFor(request):
		answered, err = a.commitWithLocks(ctx, request, earlier.made)
		a.prepared = false
	case a.mayGoOn():
		answered, err = a.respond(ctx, request, earlier)
	default:
		return
	}
	switch {
	case err != nil:
		a.fail(request, err)
	case answered.waitsFor == "" || !slices.Contains(request.Wants, ticket.LockName(answered.waitsFor)):
		a.responses = append(a.responses, answered)
	}
}

func (a *addresser) fail(request ticket.Request, err error) {
	if d := a.findDraft(request); d != nil && gates.IsTimeoutOfChange(err) {
		// The change may be why the command hangs, so the next try is an agent's.
		d.state = writer.Unfinished
	}
	back := job.SetbackOf(a.writer.Job.Project, err)
	if back == nil || back.Report.Marker.Kind != markers.Failed {
		a.stopped = err
		a.failures = 0
		return
	}
	back.Report.Body = markdown.Sprintf("That was for %s.", markdown.Line(request.String()))
	a.stopped = cmp.Or(a.stopped, error(back))
	a.failures++
}

// servedComment finds trailers in the body of a message too, where a squash leaves them.
var servedComment = regexp.MustCompile(`(?m)^\s*` + job.CommentTrailer + `: (\S+)$`)

// adopt takes the commits that an interrupted run has pushed for responses, and those that it has kept for drafts.
func (a *addresser) adopt(ctx context.Context) error {
	w := a.writer
	pushed, err := w.Mirror.Log(ctx, w.Base.Tip, w.Start)
	if err != nil {
		return err
	}
	served := map[string]response{}
	for _, commit := range pushed {
		for _, squashed := range servedComment.FindAllStringSubmatch(commit.Message, -1) {
			served[squashed[1]] = response{commit: commit.ID}
		}
		served[commit.Trailer(job.CommentTrailer)] = response{commit: commit.ID, reply: replyFor(changeIn(commit))}
	}
	for _, request := range a.requests {
		if answered, exists := served[request.ID()]; exists {
			answered.request = request
			a.responses = append(a.responses, answered)
		}
	}
	return a.loadDrafts(ctx)
}

func changeIn(commit workspace.Commit) writer.Change {
	return writer.Change{Tree: commit.Tree, Words: writer.WordsIn(commit), Ignored: job.IgnoredIn(commit)}
}

// replyFor starts with what was left out, since the agent's words may claim it.
func replyFor(made writer.Change) markdown.Text {
	return markdown.Paragraphs(made.LeftOutRemark(), writer.AsBody(made.Words.Summary))
}

// respond has an agent deal with one request, from a draft if there is one, and commits its change unproved.
func (a *addresser) respond(ctx context.Context, request ticket.Request, from *draft) (answered response, err error) {
	w := a.writer
	answered.request = request
	if reply, known := w.Tools.Memo.Replies[requestKey(request)]; known {
		answered.reply = reply
		return answered, nil
	}
	answered.waitsFor, err = a.takeLocks(ctx, a.globsNamed(request.Wants))
	if err != nil || answered.waitsFor != "" {
		return answered, err
	}
	if err := a.keepBeforeAgent(ctx); err != nil {
		return answered, err
	}
	w.Tools.Clock.Restart()
	if err := a.prepare(ctx); err != nil {
		return answered, err
	}
	attachments, err := w.Job.AttachmentsOf(ctx, request)
	if err != nil {
		return answered, err
	}
	t := a.taskFor(ctx, request)
	t.Brief = append(t.Brief, attachments...)
	if from != nil {
		t.Earlier = &writer.Earlier{Tree: from.made.Tree, Ignored: from.made.Ignored, Lost: from.lost, Red: from.state == writer.StayedRed}
		if !w.Ticket.Confidential() {
			t.Trouble = []prompt.Section{w.HandoffSection()}
		}
	}
	made, err := w.Draft(ctx, t)
	a.prepared = err == nil && made.Tree == ""
	if back, ok := errors.AsType[*setback.Error](err); ok && made.Said.Blocked != "" {
		// The comment has had its effect, and must not stop the work again once that is resumed.
		back.Report.Record.Seen = []string{request.ID()}
		return answered, errors.Join(back, job.ErrToldToStop)
	}
	if err == nil && made.Tree != "" && made.CameBackUnchanged() && made.Words.Summary == "" {
		// The follow-up was only talk, so the work that stayed red goes on waiting.
		a.putDraft(request, made, writer.StayedRed)
		return answered, nil
	}
	if err != nil || made.Tree == "" {
		return a.withoutCommit(request, made, err)
	}
	answered, err = a.commitWithLocks(ctx, request, made)
	if err != nil || answered.commit == "" {
		return answered, err
	}
	a.prepared = true
	return answered, w.Gates.SetHead(ctx, a.tip)
}

// withoutCommit is the response of an agent that changed nothing, or whose change was refused. It passes any other error on.
func (a *addresser) withoutCommit(request ticket.Request, made writer.Change, err error) (response, error) {
	const noCommit = "No commit was made."
	answered := response{request: request}
	back, isSetback := errors.AsType[*setback.Error](err)
	switch {
	case isSetback && made.Refused:
		answered.reply = markdown.Paragraphs(noCommit+" "+back.Report.Gist, back.Report.Body)
	case err != nil:
		return answered, err
	case made.Warned:
		answered.reply = noCommit + " The change reached into files that may not change, and was undone."
	case len(made.Ignored) > 0:
		answered.reply = markdown.Paragraphs(noCommit, evidence.Ignored(made.Ignored))
	case made.Words.Summary != "":
		// An agent may claim a change that it did not make.
		answered.reply = markdown.Paragraphs(noCommit+" The agent said:", writer.AsBody(made.Words.Summary))
	}
	// Only in a thread can a follow-up be told from a new request.
	if d := a.findDraft(request); d != nil && isSetback && back.Report.Record.Gate != "" && request.Discussion.ID != "" {
		d.state = writer.StayedRed
		answered.reply = markdown.Paragraphs(answered.reply, "The work is kept, and a follow-up here starts from it.")
	} else {
		a.dropDraft(request)
	}
	memo := a.writer.Tools.Memo
	memo.Replies[requestKey(request)] = answered.reply
	memo.Save()
	return answered, nil
}

// commit puts a change on the tip.
func (a *addresser) commit(ctx context.Context, request ticket.Request, made writer.Change) (response, error) {
	serves := workspace.Trailer{Key: job.CommentTrailer, Value: request.ID()}
	asked := workspace.Trailer{Key: askedTrailer, Value: requestKey(request)}
	commit, err := a.writer.Commit(ctx, made, []string{a.tip}, serves, asked)
	if err != nil {
		return response{}, err
	}
	made.From = a.tip
	a.tip = commit
	a.dropDraft(request)
	return response{request: request, commit: commit, reply: replyFor(made), made: made}, nil
}

func (a *addresser) prepare(ctx context.Context) error {
	if a.prepared {
		return nil
	}
	if err := a.writer.Job.Project.Agents.Check(ctx, agent.Address); err != nil {
		return err
	}
	_, err := a.writer.Gates.Prepare(ctx, a.tip)
	return err
}
