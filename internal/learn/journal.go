package learn

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"threadsmith/internal/git"
	"threadsmith/internal/lessons"
	"threadsmith/internal/lists"
	"threadsmith/internal/workspace"
	"threadsmith/markers"
	"threadsmith/stages/project"
)

// The journal is a branch of empty commits. Their trailers say, in digests, what has been proposed and
// what an agent has read, since a pull request that is closed may leave nothing else behind.
const (
	journalBranch = project.JournalBranch

	lessonTrailer = "Threadsmith-Lesson"
	entryTrailer  = "Threadsmith-Entry"
	// guideTrailer marks a commit of the pull request that adds to the guide.
	guideTrailer     = "Threadsmith-Context"
	readTrailer      = "Threadsmith-Read"
	exhaustedTrailer = "Threadsmith-Spent"
	proposedTrailer  = "Threadsmith-Proposed"
)

// journalEntry is what one or more runs did.
type journalEntry struct {
	changes []lessons.Change
	// entries holds the keys of all else that is offered only once: decisions, facts and areas of the guide, and shared lessons.
	entries []string
	// read holds the keys that an agent was shown, and commits those that proposed the changes.
	read, commits []string
	// exhausted holds the tickets whose pull requests no machine need read again.
	exhausted []string
	// usd is what the agent counts for against the day's limit.
	usd float64
}

func (e journalEntry) trailers() []workspace.Trailer {
	const perLine = 100
	var trailers []workspace.Trailer
	add := func(key, value string) { trailers = append(trailers, workspace.Trailer{Key: key, Value: value}) }
	for _, change := range e.changes {
		add(lessonTrailer, change.ID+";"+strings.Join(change.Keys, " ")+";"+strings.Join(change.Tickets, " "))
	}
	for keys := range slices.Chunk(e.entries, perLine) {
		add(entryTrailer, strings.Join(keys, " "))
	}
	for keys := range slices.Chunk(e.read, perLine) {
		add(readTrailer, strings.Join(keys, " "))
	}
	for ids := range slices.Chunk(e.exhausted, perLine) {
		add(exhaustedTrailer, strings.Join(ids, " "))
	}
	for _, commit := range e.commits {
		add(proposedTrailer, commit)
	}
	if e.usd > 0 {
		trailers = append(trailers, project.CostTrailer(e.usd, time.Now()))
	}
	return trailers
}

// addTrailersOf is the reverse of trailers.
func (e *journalEntry) addTrailersOf(commit workspace.Commit) {
	for _, trailer := range commit.Trailers {
		switch parts := strings.Split(trailer.Value, ";"); {
		case trailer.Key == lessonTrailer && len(parts) == 3:
			lesson := lessons.Lesson{ID: parts[0], Tickets: strings.Fields(parts[2])}
			e.changes = append(e.changes, lessons.Change{Lesson: lesson, Keys: strings.Fields(parts[1])})
		case trailer.Key == entryTrailer:
			e.entries = append(e.entries, strings.Fields(trailer.Value)...)
		case trailer.Key == readTrailer:
			e.read = append(e.read, strings.Fields(trailer.Value)...)
		case trailer.Key == exhaustedTrailer:
			e.exhausted = append(e.exhausted, strings.Fields(trailer.Value)...)
		case trailer.Key == proposedTrailer:
			e.commits = append(e.commits, trailer.Value)
		}
	}
}

// holds goes by what a commit proposes, since a rebase gives the commit another name.
func (e journalEntry) holds(commit workspace.Commit) bool {
	var proposed journalEntry
	proposed.addTrailersOf(commit)
	if len(proposed.changes) == 0 {
		return len(proposed.entries) > 0 && len(lists.Without(proposed.entries, e.entries)) == 0
	}
	return slices.ContainsFunc(e.changes, func(change lessons.Change) bool {
		return change.ID == proposed.changes[0].ID && slices.Equal(change.Tickets, proposed.changes[0].Tickets)
	})
}

func (e journalEntry) addTo(memory lessons.Memory) {
	for _, change := range e.changes {
		memory.Note(change)
	}
	for _, key := range e.read {
		memory.Read[key] = true
	}
}

func readJournal(ctx context.Context, mirror *workspace.Mirror, baseTip, tip string) (all journalEntry, err error) {
	if tip == "" {
		return all, nil
	}
	commits, err := mirror.Log(ctx, baseTip, tip)
	for _, commit := range slices.Backward(commits) {
		all.addTrailersOf(commit)
	}
	return all, err
}

// writeJournal comes last, so that nothing counts as proposed before a person could see it.
func (l *learner) writeJournal(ctx context.Context, remarkKeys map[string][]string) error {
	if len(l.entry.trailers()) == 0 {
		return nil
	}
	memory := l.proposal.shelf.Memory
	l.entry.addTo(memory)
	for _, id := range slices.SortedFunc(maps.Keys(remarkKeys), markers.CompareIDs) {
		if !slices.ContainsFunc(remarkKeys[id], func(key string) bool { return memory.Filed[key] == "" }) {
			l.entry.exhausted = append(l.entry.exhausted, id)
		}
	}
	return l.pushJournal(ctx, l.entry)
}

// tellCost notes what a run that failed has spent, and nothing else of it.
func (l *learner) tellCost(ctx context.Context) error {
	if l.entry.usd == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	return l.pushJournal(ctx, journalEntry{usd: l.entry.usd})
}

// takeOverCost notes what a run that was killed had spent, as far as its lease says.
func (l *learner) takeOverCost(ctx context.Context) error {
	_, spending := l.lease.Inherited()
	untold := l.project.Ledger.Unjournaled(spending.Spent)
	if untold == 0 || spending.Project != l.project.Config.Name {
		return nil
	}
	if err := l.pushJournal(ctx, journalEntry{usd: untold}); err != nil {
		return err
	}
	return l.project.ReadJournal(ctx, l.checkout.Base.Tip, l.proposal.journalTip)
}

func (l *learner) pushJournal(ctx context.Context, entry journalEntry) error {
	commit := workspace.Commit{
		Tree: git.EmptyTree, Trailers: entry.trailers(),
		Message: "Note what threadsmith learn has seen [skip ci]\n\nKeep this branch, or what was turned down is proposed again.",
	}
	if l.proposal.journalTip != "" {
		commit.Parents = []string{l.proposal.journalTip}
	}
	id, err := l.project.Mirror.Commit(ctx, commit)
	if err != nil {
		return err
	}
	if err := l.lease.Push(ctx, id, journalBranch, l.proposal.journalTip); err != nil {
		return err
	}
	l.proposal.journalTip = id
	return nil
}
