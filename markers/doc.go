// Package markers is the thread protocol. It reads markers from comments, folds a thread into its state, and writes
// the bridge's reports. It does no I/O.
//
// # Reading a comment
//
// table.go lists every marker. Parsing, help and the manual all come from that table. parse.go reads one comment into
// a Reading, with view.go, token.go and plain.go, and format.go says in which format it is read. visible.go drops
// what a reader cannot see. record.go and record_values.go read and write the line of data that ends each report.
//
// # Folding a thread
//
// thread.go has the Thread that goes in, saved.go its form as JSON, and limits.go its bounds. A History comes out
// (history.go). It has an Event for each comment, which holds the texts, and the small State that decisions are made
// from (state.go, with reviews.go, status.go, usage.go and ref.go). fold.go goes through the comments in order:
//
//   - fold_decisions.go says what each decision does, and fold_reports.go what each report does.
//   - fold_talk.go takes plain words, and fold_carried.go the decisions that a note brings from elsewhere.
//   - fold_reviews.go takes verdicts and dismissals, fold_trials.go experiments, and fold_status.go the status comment.
//   - fold_hints.go and fold_stops.go keep track of the notes that are owed.
//   - fold_deletions.go keeps a deletion from giving authority.
//
// # Writing a comment
//
// report.go lays a report out, and passage.go the text in it that came from an agent or a log. message.go makes what
// a person or a CI bot posts by command.
//
// # Text that is part of the format
//
// Most of a report's words are for people, and may change. These are read back from stored threads, and so may not:
//
//   - a plan's sections (plan.go, plan_render.go and plan_parse.go), and the heading of its outlook (visible.go);
//   - a review's first word and its findings (findings.go), and its failed checks (failed_checks.go);
//   - the titles of the lists of lessons (lessons.go) and of what a trial has shown (trials.go);
//   - the first URL of a [FORGED] (pull.go);
//   - the blank line before the words that a note has carried (fold_carried.go);
//   - the label of the line that says what to do next, and the opening of the footer (report.go);
//   - some sentences of the first release, whose records left facts out (format1.go).
//
// To add a marker, give it a Kind and a row in table.go, and a case in fold_decisions.go or fold_reports.go.
package markers
