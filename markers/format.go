package markers

// Format is the version of the thread format that reports are written in.
//
// Format 2 reads plain words that format 1 took for mere prose. An upgrade must not give old comments a new meaning,
// so each comment is read in the format of the report before it.
const Format = 2

// dialect says how a comment is read.
type dialect struct {
	// plain is set where plain words count.
	plain bool
	// onlyByStatus is set where nothing but a [STATUS] has made them count. That grants nothing, so they approve nothing yet.
	onlyByStatus bool
}

// dialects gives each comment's. recordAt returns the record of a report that the bridge wrote, and nil for any other comment.
// Comments before the first such report go by that report, since it shows which release was reading them.
func dialects(count int, recordAt func(position int) (*Record, Kind)) []dialect {
	current := dialect{plain: true}
	for position := range count {
		if record, _ := recordAt(position); record != nil {
			current.plain = record.Format >= Format
			break
		}
	}
	all := make([]dialect, count)
	for position := range count {
		switch record, kind := recordAt(position); {
		case record == nil:
		case record.Format < Format:
			current = dialect{}
		case kind != Status:
			current = dialect{plain: true}
		case !current.plain:
			current = dialect{plain: true, onlyByStatus: true}
		}
		all[position] = current
	}
	return all
}

// parseAll reads each comment of a thread in its dialect.
func parseAll(comments []Comment) []entry {
	entries := make([]entry, len(comments))
	for i := range comments {
		entries[i] = entry{Comment: &comments[i], Reading: Parse(readablePart(&comments[i])), position: i}
	}
	recordAt := func(position int) (*Record, Kind) {
		if e := &entries[position]; e.Reports(e.Reading) {
			return e.Record, e.Report.Kind
		}
		return nil, ""
	}
	for i, dialect := range dialects(len(entries), recordAt) {
		e := &entries[i]
		e.isFormat2 = dialect.plain
		if e.Record == nil && (!dialect.plain || dialect.onlyByStatus && Has(e.Decisions, Approve)) {
			e.Reading = parseFormat1(readablePart(e.Comment))
		}
	}
	return entries
}
