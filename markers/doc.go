// Package markers is the thread protocol. It reads markers from comments, folds a thread into its state, and writes
// the bridge's reports. It does no I/O.
//
// The parts, in the order that a comment meets them:
//
//   - table.go lists every marker. Parsing, help and the manual all come from that table.
//   - parse.go reads one comment into a Reading, with view.go, token.go and plain.go. format.go says in which
//     format each comment is read. record.go reads and writes the line of
//     data that ends each report.
//   - fold.go goes through a thread's readings in order. fold_decisions.go says what each decision does, and
//     fold_reports.go what each report does. fold_talk.go takes plain words, status.go the status comment,
//     fold_trials.go experiments, and
//     fold_deletions.go keeps a deletion from giving authority. The result is a History: the small State that decisions are made from,
//     and an Event for each comment, which holds the texts.
//   - report.go lays a report out. plan_*.go, findings.go, lessons.go and trials.go write the lists in a report,
//     and read them back.
//   - format1.go is the only place that reads a fact from the sentences of a report, as old threads require.
//
// To add a marker, give it a Kind and a row in table.go, and a case in fold_decisions.go or fold_reports.go.
package markers
