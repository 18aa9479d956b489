package decide

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"threadsmith/config"
	"threadsmith/internal/testseed"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/ticket"
	"threadsmith/tracker"
)

func TestMain(m *testing.M) { testseed.Main(m, 100) }

const repoPage = "https://git.example.test/acme/shop"

var (
	approver = markers.Role{Approver: true}
	bot      = markers.Role{Bot: true}
	self     = markers.Role{Self: true}
)

// simulation is a ticket and its pull request, with people who do anything and agents that may fail.
type simulation struct {
	*rapid.T
	project config.Project
	thread  markers.Thread
	pull    tracker.Pull
	checks  []tracker.Check
	// meant holds what each comment was meant to say, which the test knows without the parser.
	meant map[string]string
	// offered gives the work that the plan of each trial was written from.
	offered        map[string]string
	clock, commits int
	requests       int
	closed         bool
}

func newSimulation(t *rapid.T) *simulation {
	return &simulation{T: t, meant: map[string]string{}, offered: map[string]string{},
		thread: markers.Thread{Repo: repoPage, Labelled: rapid.Bool().Draw(t, "labelled")}, project: config.Project{
			Name: "shop", Label: "threadsmith",
			Autonomy: rapid.SampledFrom([]config.Autonomy{"on", "on", "ask"}).Draw(t, "autonomy"),
			Forge:    rapid.SampledFrom([]config.Forger{"agent", "agent", "external"}).Draw(t, "forge"),
			Limits: config.Limits{
				Plans: 5, Repairs: 2, Runs: 1000, TicketUSD: 1000, TicketTokens: 1000, DailyUSD: 1000, CIWait: time.Hour,
			},
		}}
}

func (s *simulation) tick() time.Time {
	s.clock++
	return time.Unix(1e9+int64(s.clock), 0)
}

func (s *simulation) add(role markers.Role, meant, body string) {
	at := s.tick()
	id, name := strconv.Itoa(s.clock), fmt.Sprint(role)
	s.meant[id] = meant
	s.thread.Comments = append(s.thread.Comments, markers.Comment{
		Role: role, Comment: tracker.Comment{ID: id, Author: tracker.Account{ID: name, Login: name}, Body: body, Created: at},
	})
}

func (s *simulation) facts() *ticket.Facts {
	history, err := markers.Fold(s.thread)
	if err != nil {
		s.Fatal(err)
	}
	state := history.State
	s.checkSpeakers(state)
	f := &ticket.Facts{ID: "1", State: state, Closed: s.closed, Labels: []string{"threadsmith"}, Routes: []string{"shop"}}
	f.Told = slices.Collect(maps.Keys(history.Keys))
	if state.Pull.ID != "" {
		f.Pull = ticket.NewPull(s.pull)
		f.Pull.Requests = make([]ticket.WantedLocks, s.requests)
		f.Pull.SetChecks(s.checks)
	}
	return f
}

// checkSpeakers folds again with only the roles that a scan looks up.
func (s *simulation) checkSpeakers(want markers.State) {
	speakers, thrifty := markers.Speakers(s.comments(), tracker.Account{ID: fmt.Sprint(self)}, s.thread.Labelled), s.thread
	thrifty.Comments = slices.Clone(thrifty.Comments)
	for i, c := range thrifty.Comments {
		if !speakers[c.Author.ID] {
			thrifty.Comments[i].Role = markers.Role{Self: c.Self}
		}
	}
	if got, err := markers.Fold(thrifty); err != nil || !reflect.DeepEqual(got.State, want) {
		s.Fatalf("with fewer roles the state is %+v, not %+v (%v):\n%s", got.State, want, err, s)
	}
}

func (s *simulation) comments() (all []tracker.Comment) {
	for _, comment := range s.thread.Comments {
		all = append(all, comment.Comment)
	}
	return all
}

func (s *simulation) decide(f *ticket.Facts) Action {
	return Next(f, Policy{Config: &s.project, Siblings: []config.Project{s.project}}, Outlook{Now: s.tick()})
}

func (s *simulation) push() {
	s.commits++
	s.pull.Head = fmt.Sprintf("%010d", s.commits)
	s.pull.Updated = s.tick()
	s.checks = nil
}

func (s *simulation) openPull() string {
	if s.pull.State != tracker.PullOpen {
		s.pull = tracker.Pull{ID: strconv.Itoa(s.clock + 1), State: tracker.PullOpen, Branch: "work", Base: s.facts().State.HeldBase}
	}
	s.push()
	return repoPage + "/pulls/" + s.pull.ID
}

var sayings = [][2]string{
	{"approve", "approve"}, {"approve", "[APPROVE] Go on."}, {"approve", "**[forth]**"}, {"approve", "[APPROVE v1]"},
	{"approve", "[BASE: dev] [APPROVE]"},
	{"plan", "[PLAN] Do it."}, {"withdraw", "[REJECT]"}, {"withdraw", "[REJECT] Again."}, {"withdraw", "[SKELETON]"},
	{"withdraw", "[CANCEL]"},
	{"approve", "👍 Approved, thanks!"}, {"withdraw", "cancel"}, {"withdraw", "/reject Again."}, {"resume", "retry"}, {"", "Stop!"},
	{"pause", "[PAUSE]"}, {"resume", "[RESUME]"}, {"resume", "[START]"},
	{"", "[ASK] Why?"}, {"", "[BASE: dev]"}, {"", "[BASE: old]"}, {"", "[FAILED] No."}, {"", "[URGENT]"}, {"", "Hello."},
	{"", "> [APPROVE]"}, {"", "Do not [APPROVE]"}, {"", "LGTM"}, {"", "[APPROVE] [REJECT]"}, {"", "<!-- [APPROVE] -->"},
	{"try", "[EXPERIMENT]"}, {"try", "/experiment Use a map."}, {"", "[EXPERIMENT] [APPROVE]"}, {"", "Maybe [EXPERIMENT]"},
	{"", "[FORGED] https://elsewhere.test/pulls/1"},
}

// disturb has someone do something.
func (s *simulation) disturb() {
	comments := s.thread.Comments
	switch roll := rapid.IntRange(0, 35).Draw(s.T, "event"); {
	case roll < 18:
		saying := rapid.SampledFrom(sayings).Draw(s.T, "saying")
		s.add(rapid.SampledFrom([]markers.Role{approver, approver, approver, bot, self, {}}).Draw(s.T, "who"), saying[0], saying[1])
	case roll == 18:
		s.add(approver, "try", "[EXPERIMENT]")
	case roll < 22:
		s.add(approver, "approve", "approve")
	case roll == 22:
		s.add(bot, "", "[FORGED] "+s.openPull())
	case roll == 23 && len(comments) > 0:
		edited := &comments[rapid.IntRange(0, len(comments)-1).Draw(s.T, "edited")]
		edited.Edited = s.tick()
		if rapid.Bool().Draw(s.T, "into prose") {
			edited.Body, s.meant[edited.ID] = "Never mind.", ""
		}
	case roll == 24 && len(comments) > 0:
		at := rapid.IntRange(0, len(comments)-1).Draw(s.T, "deleted")
		s.thread.Comments = slices.Delete(comments, at, at+1)
	case roll == 25 && s.pull.State == tracker.PullOpen:
		s.pull.State, s.pull.Closed = rapid.SampledFrom([]tracker.PullState{tracker.PullClosed, tracker.PullMerged}).Draw(s.T,
			"end"), s.tick()
	case roll == 26:
		s.push()
	case roll == 27:
		s.requests++
	case roll == 28:
		s.pull.Conflicted = !s.pull.Conflicted
	case roll == 29:
		s.closed = !s.closed
	case roll == 30:
		s.clock += int(s.project.Limits.CIWait.Seconds())
	case roll > 30:
		states := []tracker.CheckState{tracker.CheckPending, tracker.CheckPassed, tracker.CheckFailed}
		s.checks = nil
		for _, state := range rapid.SliceOfN(rapid.SampledFrom(states), 0, 2).Draw(s.T, "CI") {
			s.checks = append(s.checks, tracker.Check{Name: "test", State: state})
		}
	}
}

// act posts what a step would, and reports whether there was one to take.
func (s *simulation) act() bool {
	f := s.facts()
	action := s.decide(f)
	if action.Why == readyToMerge && f.Pull.SettledCI() == ticket.CIFailed {
		s.Fatalf("it is called ready while CI is red:\n%s", s)
	}
	if !action.Due() {
		return false
	}
	s.checkLeave(action.Step, f)
	report := action.Report
	report.Record.Discarded = f.State.HasKeptWork && (f.Closed || f.State.Cancelled || f.State.Trial.Rejected)
	if action.Step.RunsAgent() {
		report = s.work(action.Step, f)
	}
	if action.Step == UpdateVerdict {
		report = verdictOn(f, 0)
	}
	if talk := f.State.Talk; len(talk) > 0 && action.Step.RunsAgent() && report.Marker.Kind != markers.Failed {
		report.Record.Heard = talk[len(talk)-1].Comment
	}
	report.Follow(s.comments(), f.State)
	body, err := report.Render(tracker.Traits{Fits: tracker.UpTo(65535)})
	if err != nil {
		s.Fatal(err)
	}
	s.add(self, map[markers.Kind]string{markers.Planned: "plan"}[report.Marker.Kind], body)
	return true
}

// checkLeave lets only a trial write with no approval, and only a trial's own plan offer its work for publishing.
func (s *simulation) checkLeave(step Step, f *ticket.Facts) {
	info := step.Info()
	publishes := info.OpensPull || info.NeedsPull
	switch {
	case step == Experiment && (publishes || !s.mayTry()):
		s.Fatalf("an experiment with no leave, or one that publishes:\n%s", s)
	case step != Experiment && info.WritesCode && !s.approved():
		s.Fatalf("%s with no standing approval:\n%s", step, s)
	case step == Forge && f.State.Trial.Work != "" && f.State.Trial.Work != s.offered[f.State.Plan.Comment]:
		s.Fatalf("the forge would adopt work that the approved plan does not name:\n%s", s)
	}
}

// mayTry is the rule for a trial: an approver asked for it, unedited, and no approver has taken that back or paused it since.
func (s *simulation) mayTry() bool {
	var asked, paused bool
	for _, c := range s.thread.Comments {
		switch meant := s.meant[c.ID]; {
		case !c.Approver:
		case meant == "try":
			asked = c.Edited.IsZero()
		case meant == "withdraw":
			asked = false
		case meant == "pause", meant == "resume":
			paused = meant == "pause"
		}
	}
	return asked && !paused && !s.closed && s.project.Forge != config.ForgeExternal
}

func (s *simulation) work(step Step, f *ticket.Facts) markers.Report {
	report := markers.Report{Marker: markers.Marker{Kind: markers.Note}, Gist: "Done."}
	switch luck := rapid.IntRange(0, 9).Draw(s.T, "luck"); {
	case luck == 9:
		report.Marker.Kind = markers.Failed
	case step == Plan && luck < 4 && f.State.Phase != markers.PhasePlanning:
		report.Marker.Kind = markers.Answer
	case step == Plan && luck == 8:
		report.Marker.Kind = markers.Question
	case step == Plan:
		report = markers.Plan{Goal: "Greet."}.Report(f.State.Plan.Version + 1)
	case step == Experiment && luck < 3:
		report.Marker.Kind = markers.Failed
		report.Record = markers.Record{Trial: f.State.Trial.Leave.Comment, Discarded: true}
	case step == Experiment:
		report = markers.Plan{Goal: "Greet."}.Report(f.State.Plan.Version + 1)
		report.Record = markers.Record{Trial: f.State.Trial.Leave.Comment, Kept: fmt.Sprint("work", s.clock)}
		s.offered[strconv.Itoa(s.clock+1)] = report.Record.Kept
	case step == Answer:
		report.Marker.Kind = markers.Answer
	case step == Forge:
		report.Marker.Kind, report.Gist = markers.Forged, markdown.Text(s.openPull())
	case step == Review:
		report = verdictOn(f, max(6-luck, 0))
		report.Record.EndsRepairRound = len(f.State.Pull.Reviews) > 0
	default:
		s.push()
		s.requests = 0
		f.SettleTalk(&report.Record, func(string) bool { return true })
	}
	return report
}

// verdictOn is the report of a review that found that many serious faults.
func verdictOn(f *ticket.Facts, faults int) markers.Report {
	ci := f.Pull.SettledCI()
	verdict := markers.Merge
	if faults > 0 || ci == ticket.CIFailed {
		verdict = markers.Hold
	}
	record := markers.Record{Commit: f.Pull.Head, CI: string(ci), Held: faults}
	return markers.Report{Marker: markers.Marker{Kind: markers.Review}, Gist: markdown.Text(verdict), Record: record}
}

// approved is the rule as a person would state it: an approver said yes, unedited, to
// the newest plan as it stands, and no approver has taken that back or paused it since.
func (s *simulation) approved() bool {
	var (
		plan        *markers.Comment
		yes, paused bool
	)
	for _, c := range s.thread.Comments {
		switch meant := s.meant[c.ID]; {
		case meant == "plan" && c.Trusted():
			plan, yes = &c, false
		case !c.Approver:
		case meant == "approve":
			yes = yes || plan != nil && c.Edited.IsZero() && plan.Edited.Before(c.Created)
		case meant == "withdraw", meant == "try":
			yes = false
		case meant == "pause", meant == "resume":
			paused = meant == "pause"
		}
	}
	return yes && !paused && !s.closed
}

func (s *simulation) String() string {
	var text strings.Builder
	for _, c := range s.thread.Comments {
		fmt.Fprintf(&text, "%s %+v edited=%t %q\n", c.ID, c.Role, !c.Edited.IsZero(), c.Body)
	}
	return text.String()
}

func TestNoAgentWritesWithoutAStandingApproval(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := newSimulation(t)
		for range rapid.IntRange(10, 40).Draw(t, "events") {
			s.disturb()
			if rapid.Bool().Draw(t, "the bridge acts") {
				s.act()
			}
		}
	})
}

func TestTheBridgeComesToRest(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := newSimulation(t)
		for range rapid.IntRange(1, 8).Draw(t, "rounds") {
			for range rapid.IntRange(1, 5).Draw(t, "events") {
				s.disturb()
			}
			// No limit on runs or cost helps it here.
			for steps := 0; s.act(); steps++ {
				if steps == 30 {
					t.Fatalf("it never rests:\n%s", s)
				}
			}
		}
	})
}
