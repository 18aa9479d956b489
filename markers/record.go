package markers

import (
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"threadsmith/markers/markdown"
	"threadsmith/tracker"
)

// ReadNothing is the Read of a run that saw an empty thread.
const ReadNothing = "0"

// Record is the line of inline code that ends each of the bridge's comments. It holds the facts that code needs
// from the comment. To add one, give it a field here and a row in fields.
type Record struct {
	// Any report may have these.

	// Format is that of the thread, and 0 in a report of the first release.
	Format int
	// Read is the newest comment that the run had read. Empty means all before the report.
	Read string
	// ReadAt is that comment's time, for trackers whose ids have no order.
	ReadAt time.Time
	// Key names the action, so that a second report of it is ignored.
	Key string
	// Commit is the one that the report is about.
	Commit string
	// Took is how long the job ran, and Usage is what its agents consumed.
	Took  time.Duration
	Usage Usage
	// Plan and Approval name the comments that the work rests on, and OnBase the base that it is held to.
	// BaseAsked says that a [BASE] chose that base after the plan was written.
	Plan, Approval, OnBase string
	BaseAsked              bool
	// Labelled says that the ticket had the enrol label. Unlabelled pauses it, since the label was taken off.
	Labelled, Unlabelled bool

	// The report of a job says what the job has read, and what it leaves behind.

	// Heard is the newest talk that an agent has read for this report.
	Heard string
	// Edit is the newest edit that a note or a job has seen. The time of the report cannot tell that.
	Edit time.Time
	// Trial names the [EXPERIMENT] whose leave the report ends: with a plan, a failure, or a note that says why nothing is tried.
	Trial string
	// Kept is the commit of the work that a job left unpublished, and Discarded says that the host no longer has it.
	Kept      string
	Discarded bool
	// Locks names those that a pull request holds, or in a note those that it has gained.
	Locks []string
	// Changed lists the paths that a pull request changes, where they are not exactly the plan's.
	Changed []string

	// A plan has these.

	// Auto approves a plan while autonomy is yolo.
	Auto bool
	// Description is a digest of the description that a plan was drafted from.
	Description string
	// Title is a digest of the title that it was drafted under.
	Title string
	// Attached holds a digest of each attachment that it was drafted from.
	Attached []string
	// Widens names the plan that this one repeats, with the files that its work has come to need.
	Widens string
	// Estimate is what a plan expects its forge to take.
	Estimate Effort
	// Project is the one that a plan was made for, where several share a tracker.
	Project string
	// Uses names the skills and roles that a plan is to be built with.
	Uses []string

	// A [SPLIT] has the first of these, and a note on each of its parts has the others.

	// Parts are the tickets that a split made.
	Parts []string
	// Parent, After and Base are what a part inherits from the ticket that was split. Base acts as a [BASE] on the part.
	Parent string
	After  []string
	Base   string

	// A [FAILED] or a [BLOCKED] has these.

	// Gate names the gate that a failed run left red.
	Gate string
	// RedBase is the commit of the base on which a block found a gate red.
	RedBase string
	// Pushed is the commit that the job had published before it was stopped. The report has its cost.
	Pushed string
	// Closed identifies the closing of the pull request that a block reports.
	Closed string

	// A [REVIEW] has these. A [BLOCKED] or a repair shares those whose comments say so.

	// CI is the result that a verdict rests on, and Held counts its other reasons to hold.
	CI   string
	Held int
	// Findings holds the id of each finding that a review lists, in order, or of the one that a thread is about.
	Findings []string
	// Dismissed names the findings that a verdict is the first to leave out, and Disputed those that a repair objects to.
	Dismissed, Disputed []string
	// Dismissers says who dismissed each of those, where that is known, as "finding:login".
	Dismissers []string
	// Superseded numbers the acceptance items that a person's later word has overtaken.
	Superseded []string
	// Follows says that a verdict was derived again from the last review of its commit.
	Follows bool
	// Partial says that a review left some of the diff unread.
	Partial bool
	// Rerun says that the bridge has started CI again.
	Rerun bool
	// ByVerdict says that a block rests on the verdict, and Lifts that a verdict leaves no ground for such a block.
	ByVerdict, Lifts bool

	// A repair has these.

	// PushedRepair says that a note reports a repair's commit.
	PushedRepair bool
	// EndsRepairRound says that the report ends a round of repairs.
	EndsRepairRound bool
	// Retitled says that a repair has given the pull request another title, for CI to look at.
	Retitled bool
	// Rechecked says that the checks which were red in the newest review have since passed on the same commit.
	Rechecked bool

	// An answer to review comments has these.

	// Seen names the comments on the pull request that needed no reply.
	Seen []string
	// Deferred names the comments that were told to wait, and Wants the locks that they wait for, if any.
	Deferred, Wants []string

	// A [NOTE] has these.

	// OnlyCost says that a note tells of Usage, and changes nothing else.
	OnlyCost bool
	// Stops names the comments whose halting decisions a note acknowledges, and StopKinds gives the kind of each.
	Stops, StopKinds []string
	// Carries names something that was said elsewhere, and By is who said it.
	Carries, By string
	// Decided holds its decisions, as EncodeDecided writes them. A word after the markers is only a placeholder,
	// and Event.CarriedText has the real ones.
	Decided string
	// Remark says that it came with words for an agent, which the note quotes.
	Remark bool
	// Retargeted is the base that someone has moved the pull request to.
	Retargeted string
	// NoPlaybook says that the playbook which was asked for does not exist.
	NoPlaybook bool

	// The [STATUS] has these.

	// Shows and Quiet are those of a StatusComment.
	Shows string
	Quiet []QuietRun
}

// recordField ties a key to the place in a Record that holds its value.
type recordField struct {
	key   string
	value recordValue
}

// fields lists the keys, in the order that they are written.
func (r *Record) fields() []recordField {
	return []recordField{
		{"v", (*countValue)(&r.Format)},
		{"read", (*textValue)(&r.Read)},
		{"at", (*timeValue)(&r.ReadAt)},
		{"key", (*textValue)(&r.Key)},
		{"auto", (*flagValue)(&r.Auto)},
		{"parent", (*textValue)(&r.Parent)},
		{"after", (*listValue)(&r.After)},
		{"commit", (*textValue)(&r.Commit)},
		{"desc", (*textValue)(&r.Description)},
		{"stop", (*listValue)(&r.Stops)},
		{"as", (*listValue)(&r.StopKinds)},
		{"heard", (*textValue)(&r.Heard)},
		{"plan", (*textValue)(&r.Plan)},
		{"approval", (*textValue)(&r.Approval)},
		{"on", (*textValue)(&r.OnBase)},
		{"asked", (*flagValue)(&r.BaseAsked)},
		{"labelled", (*flagValue)(&r.Labelled)},
		{"unlabelled", (*flagValue)(&r.Unlabelled)},
		{"carries", (*textValue)(&r.Carries)},
		{"decided", (*textValue)(&r.Decided)},
		{"by", (*textValue)(&r.By)},
		{"remark", (*flagValue)(&r.Remark)},
		{"retargeted", (*textValue)(&r.Retargeted)},
		{"shows", (*textValue)(&r.Shows)},
		{"quiet", (*quietValue)(&r.Quiet)},
		{"edit", (*timeValue)(&r.Edit)},
		{"closed", (*textValue)(&r.Closed)},
		{"base", (*textValue)(&r.Base)},
		{"attached", (*listValue)(&r.Attached)},
		{"parts", (*listValue)(&r.Parts)},
		{"files", (*countValue)(&r.Estimate.Files)},
		{"est_cents", (*centsValue)(&r.Estimate.USD)},
		{"est_secs", (*secondsValue)(&r.Estimate.Time)},
		{"secs", (*secondsValue)(&r.Took)},
		{"project", (*textValue)(&r.Project)},
		{"title", (*textValue)(&r.Title)},
		{"widens", (*textValue)(&r.Widens)},
		{"trial", (*textValue)(&r.Trial)},
		{"gate", (*textValue)(&r.Gate)},
		{"red_base", (*textValue)(&r.RedBase)},
		{"pushed", (*textValue)(&r.Pushed)},
		{"kept", (*textValue)(&r.Kept)},
		{"discarded", (*flagValue)(&r.Discarded)},
		{"ci", (*textValue)(&r.CI)},
		{"held", (*countValue)(&r.Held)},
		{"repaired", (*flagValue)(&r.PushedRepair)},
		{"repair", (*flagValue)(&r.EndsRepairRound)},
		{"no_playbook", (*flagValue)(&r.NoPlaybook)},
		{"uses", (*listValue)(&r.Uses)},
		{"locks", (*listValue)(&r.Locks)},
		{"changed", (*listValue)(&r.Changed)},
		{"seen", (*listValue)(&r.Seen)},
		{"only_cost", (*flagValue)(&r.OnlyCost)},
		{"deferred", (*listValue)(&r.Deferred)},
		{"wants", (*listValue)(&r.Wants)},
		{"findings", (*listValue)(&r.Findings)},
		{"dismissed", (*listValue)(&r.Dismissed)},
		{"dismissers", (*listValue)(&r.Dismissers)},
		{"disputed", (*listValue)(&r.Disputed)},
		{"superseded", (*listValue)(&r.Superseded)},
		{"follows", (*flagValue)(&r.Follows)},
		{"partial", (*flagValue)(&r.Partial)},
		{"rerun", (*flagValue)(&r.Rerun)},
		{"retitled", (*flagValue)(&r.Retitled)},
		{"rechecked", (*flagValue)(&r.Rechecked)},
		{"by_verdict", (*flagValue)(&r.ByVerdict)},
		{"lifts", (*flagValue)(&r.Lifts)},
		{"runs", (*runsValue)(&r.Usage)},
		{"tokens", (*largeCountValue)(&r.Usage.Tokens)},
		{"cached", (*largeCountValue)(&r.Usage.Cached)},
		{"subagents", (*countValue)(&r.Usage.Subagents)},
		{"subtokens", (*largeCountValue)(&r.Usage.SubagentTokens)},
		{"cost", (*costValue)(&r.Usage)},
		{"unpriced", (*unpricedValue)(&r.Usage)},
		{"estimate", (*dollarsValue)(&r.Usage.Estimate)},
	}
}

// String writes the record, without its backticks.
func (r Record) String() string {
	return strings.Join(append([]string{"threadsmith"}, r.pairs()...), " ")
}

func (r Record) pairs() (pairs []string) {
	for _, field := range r.fields() {
		if value := field.value.format(); value != "" {
			pairs = append(pairs, field.key+"="+strings.ReplaceAll(url.PathEscape(value), "%2C", ","))
		}
	}
	return pairs
}

// Markdown writes the record as the line that ends a comment.
func (r Record) Markdown() markdown.Text {
	r.Format = Format
	return markdown.Code(r.String())
}

// MarkRead notes that the run had read these comments of the thread.
func (r *Record) MarkRead(comments []tracker.Comment) {
	r.Read = ReadNothing
	if len(comments) == 0 {
		return
	}
	newest := comments[len(comments)-1]
	r.Read = newest.ID
	if _, err := strconv.ParseUint(newest.ID, 10, 64); err != nil {
		r.ReadAt = newest.Created
	}
}

// MarkEdits notes the newest edit among the comments of people that the run had read.
func (r *Record) MarkEdits(comments []tracker.Comment) {
	for _, comment := range comments {
		if comment.Edited.After(r.Edit) && RecordOf(comment) == nil {
			r.Edit = comment.Edited
		}
	}
}

// Predates reports whether an edit came after the run had read the comment. Records keep milliseconds.
func (r Record) Predates(edit time.Time) bool { return edit.Truncate(time.Millisecond).After(r.Edit) }

var recordLine = regexp.MustCompile(`^\x05 *threadsmith((?: +[^ =\x06]+=[^ \x06]*)*) *\x06[ \n\x03]*$`)

// record returns the comment's record and where it starts, or nil and the end.
func (v view) record() (*Record, int) {
	start := strings.LastIndex(v.text, codeOpen)
	match := recordLine.FindStringSubmatch(v.text[max(start, 0):])
	if match == nil {
		return nil, len(v.text)
	}
	return recordFrom(strings.Fields(match[1])), start
}

// recordFrom ignores unknown keys and unreadable values, which another version may have written.
func recordFrom(pairs []string) *Record {
	record := new(Record)
	fields := record.fields()
	for _, pair := range pairs {
		key, value, _ := strings.Cut(pair, "=")
		if plain, err := url.PathUnescape(value); err == nil {
			value = plain
		}
		if at := slices.IndexFunc(fields, func(field recordField) bool { return field.key == key }); at >= 0 {
			// A state is kept for long, and without the copy a value in it would keep its whole comment alive.
			fields[at].value.parse(strings.Clone(value))
		}
	}
	return record
}

// RecordOf returns the record that ends a comment on a pull request, or nil. It does not ask who wrote the comment.
func RecordOf(comment tracker.Comment) *Record {
	const tail = 4 << 10
	if !strings.Contains(comment.Body[max(len(comment.Body)-tail, 0):], "`threadsmith ") || markdown.CheckSize(comment.Body) != nil {
		return nil
	}
	return Parse(comment.Body).Record
}

// ShortCommit is how records and reports name a commit.
func ShortCommit(commit string) string { return commit[:min(len(commit), 10)] }
