package learn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"threadsmith/internal/git"
	"threadsmith/internal/lessons"
	"threadsmith/internal/lists"
	"threadsmith/internal/mdfile"
	"threadsmith/internal/workspace"
	"threadsmith/markers"
	"threadsmith/stages/guidance"
	"threadsmith/stages/project"
	"threadsmith/tracker"
)

const (
	// branchPrefix is followed by a number. Each pull request has a branch of its own, so that no old one is ever rewritten.
	branchPrefix = "threadsmith/lessons-"
	// maxOldBranches bounds those that are asked about, where a host keeps them all.
	maxOldBranches = 5
)

// proposal is where the pull request of learn stands on the host.
type proposal struct {
	base       *guidance.Base
	journalTip string
	// tip is empty while branch is yet to be made, and pull while it is yet to be opened.
	branch, tip string
	pull        tracker.Pull
	// merged is the default branch's file, and file the one to change.
	merged, file *lessons.File
	shelf        lessons.Shelf
	doubts       []string
	// mergedDecisions and decisions are the like for the decisions file.
	mergedDecisions, decisions *lessons.Decisions
	// changesGuide says that the branch adds to the guide, and that the default branch has not got that.
	changesGuide bool
	// offered holds the journal's entries.
	offered map[string]bool
	// exhausted holds the tickets whose review comments have all gone into lessons.
	exhausted map[string]bool
	// unrecorded is what an interrupted run pushed, and did not tell the journal.
	unrecorded journalEntry
}

// defaultBase fetches the default branch, and returns it with the tips of some other refs.
func defaultBase(ctx context.Context, p *project.Project, refs ...string) (*guidance.Base, map[string]string, error) {
	identity, err := p.Identity(ctx)
	if err != nil {
		return nil, nil, err
	}
	branch := identity.Repo.DefaultBranch
	tips, err := p.Mirror.Fetch(ctx, append(refs, git.Heads+branch)...)
	if err != nil {
		return nil, nil, err
	}
	if tips[git.Heads+branch] == "" {
		return nil, nil, fmt.Errorf("the default branch %s does not exist", branch)
	}
	base, err := guidance.Open(ctx, p, branch, tips[git.Heads+branch])
	return base, tips, err
}

func readProposal(ctx context.Context, p *project.Project) (*proposal, error) {
	base, tips, err := defaultBase(ctx, p, git.Heads+branchPrefix+"*", git.Heads+journalBranch)
	if err != nil {
		return nil, err
	}
	pr := &proposal{base: base, journalTip: tips[git.Heads+journalBranch], exhausted: map[string]bool{}, offered: map[string]bool{}}
	journal, err := readJournal(ctx, p.Mirror, base.Tip, pr.journalTip)
	if err != nil {
		return nil, err
	}
	shared, err := guidance.SharedLessons(p)
	if err != nil {
		return nil, err
	}
	pr.merged, err = guidance.LessonsAt(ctx, p, base.Tip)
	if err != nil {
		return nil, err
	}
	pr.mergedDecisions, err = guidance.DecisionsAt(ctx, p, base.Tip)
	if err != nil {
		return nil, err
	}
	found, err := pr.findBranch(ctx, p, tips, journal)
	if err != nil {
		return nil, err
	}
	if !found {
		pr.startBranch(tips, len(journal.commits)+1)
	}
	pr.shelf = lessons.Shelf{Memory: lessons.NewMemory(), Own: pr.file.Lessons, Others: slices.Concat(pr.merged.Lessons, shared.Lessons)}
	journal.addTo(pr.shelf.Memory)
	pr.unrecorded.addTo(pr.shelf.Memory)
	pr.doubts = slices.Concat(pr.file.Doubts, shared.Doubts)
	for _, id := range journal.exhausted {
		pr.exhausted[id] = true
	}
	for _, key := range slices.Concat(journal.entries, pr.unrecorded.entries) {
		pr.offered[key] = true
	}
	return pr, nil
}

// findBranch takes the branch that has an open pull request, or one that a run pushed and died before proposing.
func (pr *proposal) findBranch(
	ctx context.Context, p *project.Project, tips map[string]string, journal journalEntry,
) (found bool, err error) {
	pr.branch, pr.pull, err = openOrNewestBranch(ctx, p.Host, tips)
	if err != nil || pr.branch == "" {
		return false, err
	}
	pr.tip = tips[git.Heads+pr.branch]
	commits, err := p.Mirror.Log(ctx, pr.base.Tip, pr.tip)
	if err != nil {
		return false, err
	}
	wasProposed := false
	for _, commit := range commits {
		if journal.holds(commit) {
			wasProposed = true
		} else if commit.Trailer(lessonTrailer)+commit.Trailer(entryTrailer) != "" {
			pr.unrecorded.addTrailersOf(commit)
			pr.unrecorded.commits = append(pr.unrecorded.commits, commit.ID)
		}
	}
	isOpen := pr.pull.ID != ""
	if !isOpen && (wasProposed || len(pr.unrecorded.commits) == 0) {
		return false, nil
	}
	pr.file, err = guidance.LessonsAt(ctx, p, pr.tip)
	if err != nil {
		return false, err
	}
	pr.decisions, err = guidance.DecisionsAt(ctx, p, pr.tip)
	if err != nil {
		return false, err
	}
	if slices.ContainsFunc(commits, func(c workspace.Commit) bool { return c.Trailer(guideTrailer) != "" }) {
		pr.changesGuide, err = guideDiffers(ctx, p, pr.base.Tip, pr.tip)
	}
	return isOpen || len(pr.added())+len(pr.attested())+len(pr.addedDecisions()) > 0 || pr.changesGuide, err
}

func openOrNewestBranch(ctx context.Context, host tracker.Host, tips map[string]string) (string, tracker.Pull, error) {
	var branches []string
	for _, ref := range slices.Backward(slices.SortedFunc(maps.Keys(tips), markers.CompareIDs)) {
		if branch := strings.TrimPrefix(ref, git.Heads); strings.HasPrefix(branch, branchPrefix) {
			branches = append(branches, branch)
		}
	}
	if len(branches) == 0 {
		return "", tracker.Pull{}, nil
	}
	for _, branch := range lists.First(branches, maxOldBranches) {
		if pull, err := host.FindPull(ctx, branch); !errors.Is(err, tracker.ErrNotFound) {
			return branch, pull, err
		}
	}
	return branches[0], tracker.Pull{}, nil
}

// startBranch names a new branch, with the first free number from this one on.
func (pr *proposal) startBranch(tips map[string]string, number int) {
	for tips[fmt.Sprint(git.Heads+branchPrefix, number)] != "" {
		number++
	}
	pr.branch = fmt.Sprint(branchPrefix, number)
	pr.tip = ""
	pr.file = pr.merged
	pr.decisions = pr.mergedDecisions
	pr.changesGuide = false
	pr.unrecorded = journalEntry{}
}

// head is the commit that the next one goes on top of.
func (pr *proposal) head() string { return cmp.Or(pr.tip, pr.base.Tip) }

// room counts the new lessons that the pull request can still take.
func (pr *proposal) room() int { return maxProposed - len(pr.added()) }

func (pr *proposal) changes(groups []lessons.Group) []lessons.Change {
	return pr.shelf.Changes(groups, pr.room())
}

// addedDecisions lists those that the default branch lacks.
func (pr *proposal) addedDecisions() []lessons.Decision {
	merged := map[string]bool{}
	for _, decision := range pr.mergedDecisions.All {
		merged[decision.ID] = true
	}
	return lists.Keep(pr.decisions.All, func(d lessons.Decision) bool { return !merged[d.ID] })
}

// newDecisions returns those that were never proposed, oldest first, as far as the pull request and the file have room.
// waits says why any others must wait.
func (pr *proposal) newDecisions(found []decided) (fresh []lessons.Decision, waits string) {
	room := maxProposed - len(pr.addedDecisions())
	for _, each := range found {
		d := each.Decision
		if pr.offered[d.ID] || pr.decisions.Has(d) || pr.mergedDecisions.Has(d) || pr.wasTurnedDown(each.Lesson) {
			continue
		}
		if len(fresh) >= room {
			return fresh, fmt.Sprintf("the pull request holds %d new decisions, and more wait until it is merged or closed", maxProposed)
		}
		if len(pr.decisions.With(append(fresh, d))) > mdfile.MaxFile {
			return fresh, guidance.DecisionsFile + " has reached its limit of 1 MiB; delete some decisions to make room"
		}
		fresh = append(fresh, d)
	}
	return fresh, ""
}

// wasTurnedDown reports whether some words were proposed as a lesson, which a person has since deleted or retired.
func (pr *proposal) wasTurnedDown(key string) bool {
	id := pr.shelf.Filed[key]
	inForce := lessons.InForce(pr.shelf.Own, pr.shelf.Others)
	return id != "" && !slices.ContainsFunc(inForce, func(lesson lessons.Lesson) bool { return lesson.ID == id })
}

// added lists the lessons that the default branch lacks.
func (pr *proposal) added() []lessons.Lesson {
	counts := pr.mergedTickets()
	return lists.Keep(pr.file.Lessons, func(lesson lessons.Lesson) bool {
		_, merged := counts[lesson.ID]
		return !merged
	})
}

// attested lists the lessons that the default branch has with fewer tickets.
func (pr *proposal) attested() []lessons.Lesson {
	counts := pr.mergedTickets()
	return lists.Keep(pr.file.Lessons, func(lesson lessons.Lesson) bool {
		tickets, merged := counts[lesson.ID]
		return merged && len(lesson.Tickets) > tickets
	})
}

// mergedTickets counts the tickets of each lesson on the default branch.
func (pr *proposal) mergedTickets() map[string]int {
	counts := map[string]int{}
	for _, lesson := range pr.merged.Lessons {
		counts[lesson.ID] = max(counts[lesson.ID], len(lesson.Tickets))
	}
	return counts
}
