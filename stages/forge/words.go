package forge

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"

	"threadsmith/internal/agent"
	"threadsmith/internal/lists"
	"threadsmith/internal/plaintext"
	"threadsmith/internal/workspace"
	"threadsmith/markers/markdown"
	"threadsmith/stages/commitmsg"
	"threadsmith/stages/prompt"
	"threadsmith/stages/pulltext"
)

// words are what agents have said of a change, for its report, its commit and its pull request.
type words struct {
	Summary  string
	Message  commitmsg.Message
	Sections []agent.Section
}

// take notes an agent's answer. One that has changed files replaces all that was said before, which may tell of something that
// it has undone. One that has not may tell of a change that it did not make, so it counts only as the first.
func (w *words) take(t task, said agent.ForgeAnswer, changedFiles bool) {
	// Even an agent that said nothing has left a message, which is the one that stands in.
	if !changedFiles && w.Message.Subject != "" {
		return
	}
	subject := commitmsg.New(said.Subject, said.Body).Subject
	w.Summary = cmp.Or(strings.TrimSpace(said.Summary), subject)
	w.Sections = said.Sections
	if subject == "" {
		w.Message = w.standIn(t)
	} else {
		w.Message = commitmsg.Message{}
	}
	w.reword(said)
}

// reword takes the parts of a message that an answer gives.
func (w *words) reword(said agent.ForgeAnswer) {
	written := commitmsg.New(said.Subject, said.Body)
	w.Message.Subject = cmp.Or(written.Subject, w.Message.Subject)
	w.Message.Body = cmp.Or(written.Body, w.Message.Body)
}

// standIn is the message for an agent that has written none.
func (w *words) standIn(t task) commitmsg.Message {
	switch {
	case t.isWholeWork():
		// Whatever a repair has done, the work as a whole is still for the same goal.
		before := w.Message
		if t.earlier != nil {
			before = cmp.Or(before, t.earlier.words.Message)
		}
		return commitmsg.Message{Subject: before.Retold(t.subject), Body: w.Summary}
	case t.merging || commitmsg.FromSummary(w.Summary).Subject == "":
		return commitmsg.Message{Subject: t.subject, Body: w.Summary}
	}
	return commitmsg.FromSummary(w.Summary)
}

// takeWords notes the newest answer. A task with no subject of its own falls back on the names of the files.
func (w *writer) takeWords(ctx context.Context, t task, made *change, changedFiles bool) error {
	if t.subject == "" && commitmsg.FromSummary(made.said.Summary).Subject == "" {
		changes, err := w.mirror.Changes(ctx, made.from, w.gates.Work())
		if err != nil {
			return err
		}
		t.subject = commitmsg.SubjectFor(workspace.Paths(changes))
	}
	made.words.take(t, made.said, changedFiles)
	return nil
}

// public returns what may stand in the repository, where more people may read than on the ticket.
func (w *writer) public(said words) words {
	if w.ticket.Confidential() {
		return words{Message: said.Message.Confidential(w.ticket.ID)}
	}
	// Secrets are masked first, since a line break or an escape in the middle of one would hide it.
	safe := func(text string) string {
		return plaintext.Clip(w.job.Project.Secrets.Redact(markdown.Clean(text)), 16<<10)
	}
	const mostSections = 30
	return words{
		Summary: safe(said.Summary),
		Message: commitmsg.Message{Subject: safe(said.Message.Subject), Body: safe(said.Message.Body)},
		Sections: lists.Map(lists.First(said.Sections, mostSections), func(section agent.Section) agent.Section {
			return agent.Section{Heading: safe(section.Heading), Text: safe(section.Text)}
		}),
	}
}

// unpublished starts the message of a commit that is only ever kept. Its words follow as JSON, so that the next try has them all.
const unpublished = "Unpublished work\n\n"

func (w words) asUnpublished() string {
	data, _ := json.Marshal(w) // Strings always have a JSON form.
	return unpublished + markdown.Plain(string(data))
}

// wordsIn recovers what was said of a commit. A published one has only its message, which must then do for the summary too.
func wordsIn(commit workspace.Commit) (said words) {
	data, isUnpublished := strings.CutPrefix(commit.Message, unpublished)
	if isUnpublished && json.Unmarshal([]byte(markdown.Clean(data)), &said) == nil {
		return said
	}
	return words{Summary: commit.Message, Message: commitmsg.Of(commit)}
}

// remember notes all the words for a commit, in case the job ends before its pull request is open.
func (w *writer) remember(commit string, said words) {
	memo := w.tools.Memo
	memo.Commit = commit
	memo.Words, _ = json.Marshal(said) // Strings always have a JSON form.
	memo.Save()
}

// wordsOf is wordsIn, unless this machine remembers more.
func (w *writer) wordsOf(commit workspace.Commit) (said words) {
	if memo := w.tools.Memo; memo.Commit == commit.ID && json.Unmarshal(memo.Words, &said) == nil {
		return said
	}
	return wordsIn(commit)
}

// houseRules tell an agent how the repository wants its commits written, and the forge also its pull requests.
func (w *writer) houseRules(ctx context.Context, t task) ([]prompt.Section, error) {
	rules, err := w.base.CommitRules(ctx)
	if err != nil {
		return nil, err
	}
	if w.ticket.Confidential() {
		const text = "The ticket is confidential. Of your message only a conventional type is kept, as in \"fix: work on ticket 1\". " +
			"More people can read the repository than the ticket, so put none of its private details in the files."
		return append(rules, prompt.Section{Title: "what is published", Text: text, Rank: prompt.Essential}), nil
	}
	const title = "how to refer to the ticket, where the rules, the history or a template call for that"
	rules = append(rules, prompt.Section{Title: title, Text: pulltext.TicketReference(w.job.Project, w.ticket), Rank: prompt.Useful})
	if !t.isWholeWork() || w.ticket.Pull.IsOpen() {
		return rules, nil
	}
	template, err := w.base.PullTemplate(ctx)
	return append(rules, prompt.Section{Title: "the template for the pull request", Text: template, Rank: prompt.Useful}), err
}
