package giteatest

import (
	"strings"

	sdk "code.gitea.io/sdk/gitea"

	"threadsmith/internal/lists"
	"threadsmith/tracker"
	"threadsmith/tracker/trackertest"
)

// Eyes implements trackertest.ReactionCounter. Every kind of comment has its number at the end of its page.
func (p *Project) Eyes(_ string, comment tracker.Comment) int {
	p.t.Helper()
	_, id, _ := strings.Cut(comment.URL, "#issuecomment-")
	reactions, _, err := p.Client(trackertest.Writer).GetIssueCommentReactions(Organisation, p.Repo, p.number(id))
	p.must(err)
	return len(lists.Keep(reactions, func(r *sdk.Reaction) bool { return r.Reaction == "eyes" }))
}
