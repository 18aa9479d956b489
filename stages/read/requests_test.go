package read

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"threadsmith/internal/lists"
	"threadsmith/markers"
	"threadsmith/stages/project"
	"threadsmith/stages/ticket"
	"threadsmith/tracker"
)

// everyoneWrites makes each account an approver.
type everyoneWrites struct{ tracker.People }

func (everyoneWrites) CanWrite(context.Context, tracker.Account) (bool, error) { return true, nil }

func TestPlainCommentsCountOnlyInTheNewFormat(t *testing.T) {
	upgraded := time.Unix(1e9, 0)
	by := func(id string, at time.Time) []tracker.Comment {
		return []tracker.Comment{{ID: id, Author: tracker.Account{ID: "ann"}, Body: "Rename it.", Created: at}}
	}
	feedback := tracker.Feedback{
		Discussions:  []tracker.Discussion{{ID: "d", Comments: by("remark", upgraded.Add(-time.Hour))}},
		Requests:     by("changes", upgraded.Add(-time.Hour)),
		Conversation: slices.Concat(by("old", upgraded.Add(-time.Minute)), by("new", upgraded.Add(time.Minute))),
	}
	for since, want := range map[time.Time][]string{{}: {"remark", "changes"}, upgraded: {"remark", "changes", "new"}} {
		reader := &Reader{onPull: &roles{trusted: new(project.Trusted), people: everyoneWrites{}}}
		said, err := reader.said(t.Context(), feedback, &markers.State{HearsSince: since})
		if got := lists.Map(said.Requests, ticket.Request.ID); err != nil || !slices.Equal(got, want) {
			t.Errorf("since %s, the requests are %q (%v)", since, got, err)
		}
	}
}

// conversation makes a comment a minute from lines such as "ann: Rename it.".
func conversation(lines ...string) (comments []tracker.Comment) {
	for i, line := range lines {
		author, body, _ := strings.Cut(line, ": ")
		comments = append(comments, tracker.Comment{
			ID: strconv.Itoa(i + 1), Author: tracker.Account{ID: author}, Body: body, Created: time.Unix(1e9+60*int64(i), 0),
		})
	}
	return comments
}

func replyTo(comment string, edit time.Time) string {
	return "bot: Done.\n\n" + string(markers.Record{Read: comment, Edit: edit}.Markdown())
}

func TestPlainCommentsMadeTogetherAreOneRequest(t *testing.T) {
	for _, c := range []struct {
		name, want string
		lines      []string
		carried    []string
	}{
		{name: "in a row", want: "[[1 3]]", lines: []string{"ann: One.", "ann: Thanks!", "ann: Two."}},
		{name: "by two people", want: "[[1] [2]]", lines: []string{"ann: One.", "bob: Two."}},
		{name: "far apart", want: "[[1] [4]]", lines: []string{"ann: One.", "bob: 👍", "bob: 👍", "ann: Two."}},
		{name: "a stop stands alone", want: "[[1] [2]]", lines: []string{"ann: One.", "ann: Stop!"}},
		{name: "one answer settles all", want: "[]", lines: []string{"ann: One.", "ann: Two.", replyTo("2", time.Time{})}},
		{name: "made during the run", want: "[[2]]", lines: []string{"ann: One.", "ann: Two.", replyTo("1", time.Time{})}},
		{name: "a decision settles no other", want: "[[1]]", lines: []string{"ann: One.", "ann: resume"}, carried: []string{"2"}},
	} {
		reader := &Reader{onPull: &roles{trusted: new(project.Trusted), people: everyoneWrites{}}}
		state := &markers.State{HearsSince: time.Unix(1, 0), Carried: c.carried}
		said, err := reader.said(t.Context(), tracker.Feedback{Conversation: conversation(c.lines...)}, state)
		got := fmt.Sprint(lists.Map(said.Requests, func(request ticket.Request) []string {
			return lists.Map(request.Open(), func(comment tracker.Comment) string { return comment.ID })
		}))
		if err != nil || got != c.want {
			t.Errorf("%s: got %s, want %s (%v)", c.name, got, c.want, err)
		}
	}
}

func TestAnEditAfterTheAnswerIsToldOnce(t *testing.T) {
	read, later := time.Unix(2e9, 0), time.Unix(2e9, 1e6)
	comments := conversation("ann: One.", "ann: Two.", replyTo("2", read), "ann: Three.")
	comments[0].Edited, comments[1].Edited, comments[3].Edited = later, read, later
	reader := &Reader{onPull: &roles{trusted: new(project.Trusted), people: everyoneWrites{}}}
	state := &markers.State{HearsSince: time.Unix(1, 0)}
	said, err := reader.said(t.Context(), tracker.Feedback{Conversation: comments}, state)
	edits := editsToTell(said.Edited, state)
	if err != nil || len(edits) != 1 || edits[0].Comment != "1" {
		t.Fatalf("the edits are %+v (%v)", edits, err)
	}
	state.Carried = []string{edits[0].ID()}
	if again := editsToTell(said.Edited, state); len(again) > 0 {
		t.Errorf("%+v is told again", again)
	}
}

func TestThanksInAReviewThreadAskNothing(t *testing.T) {
	for body, want := range map[string]int{
		"Thanks!": 0, "thx": 0, "Cheers 🎉": 0, "Nice catch, many thanks.": 0, "Thank you very much": 0, "LGTM :+1:": 0, "+1": 0,
		"Yes": 1, "ok, thanks": 1, "Please": 1, "👎": 1, "Thanks, but why?": 1, "typo": 1,
	} {
		reader := &Reader{onPull: &roles{trusted: new(project.Trusted), people: everyoneWrites{}}}
		feedback := tracker.Feedback{Discussions: []tracker.Discussion{{ID: "d", Comments: conversation("ann: " + body)}}}
		said, err := reader.said(t.Context(), feedback, &markers.State{})
		if err != nil || len(said.Requests) != want {
			t.Errorf("%q makes %d requests, want %d (%v)", body, len(said.Requests), want, err)
		}
	}
}
