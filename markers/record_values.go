package markers

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"threadsmith/internal/lists"
)

// recordValue is one kind of value in a record. format returns nothing for a value that is not worth writing.
type recordValue interface {
	format() string
	parse(text string)
}

// wholeNumber reads anything but a whole number from 0 up as 0.
func wholeNumber(text string) int64 {
	number, _ := strconv.ParseInt(text, 10, 48)
	return max(number, 0)
}

// formatIf formats a value if it is wanted.
func formatIf[T int | int64 | float64](wanted bool, verb string, value T) string {
	if !wanted {
		return ""
	}
	return fmt.Sprintf(verb, value)
}

type textValue string

func (v *textValue) format() string    { return string(*v) }
func (v *textValue) parse(text string) { *v = textValue(text) }

type listValue []string

func (v *listValue) format() string { return strings.Join(*v, ",") }
func (v *listValue) parse(text string) {
	*v = strings.FieldsFunc(text, func(c rune) bool { return c == ',' })
}

type flagValue bool

func (v *flagValue) format() string    { return formatIf(bool(*v), "%d", 1) }
func (v *flagValue) parse(text string) { *v = text == "1" }

type countValue int

func (v *countValue) format() string    { return formatIf(*v > 0, "%d", int(*v)) }
func (v *countValue) parse(text string) { *v = countValue(wholeNumber(text)) }

// timeValue is written in milliseconds since 1970.
type timeValue time.Time

func (v *timeValue) format() string {
	return formatIf(!time.Time(*v).IsZero(), "%d", time.Time(*v).UnixMilli())
}

func (v *timeValue) parse(text string) { *v = timeValue(time.UnixMilli(wholeNumber(text))) }

type secondsValue time.Duration

func (v *secondsValue) format() string {
	return formatIf(time.Duration(*v) >= time.Second, "%.0f", time.Duration(*v).Seconds())
}

func (v *secondsValue) parse(text string) {
	*v = secondsValue(time.Duration(min(wholeNumber(text), math.MaxInt32)) * time.Second)
}

// centsValue holds dollars, and is written in cents.
type centsValue float64

func (v *centsValue) format() string    { return formatIf(*v >= 0.01, "%.0f", float64(*v)*100) }
func (v *centsValue) parse(text string) { *v = centsValue(wholeNumber(text)) / 100 }

// runsValue is left out for a single run, which a cost implies.
type runsValue Usage

func (v *runsValue) format() string    { return formatIf(v.Runs > 1, "%d", v.Runs) }
func (v *runsValue) parse(text string) { v.Runs = int(wholeNumber(text)) }

type largeCountValue int64

func (v *largeCountValue) format() string    { return formatIf(*v > 0, "%d", int64(*v)) }
func (v *largeCountValue) parse(text string) { *v = largeCountValue(wholeNumber(text)) }

// dollarsValue is written to a millionth.
type dollarsValue float64

func formatDollars(usd float64) string {
	return strconv.FormatFloat(math.Round(usd*1e6)/1e6, 'f', -1, 64)
}

func parseDollars(text string) (usd float64, valid bool) {
	usd, err := strconv.ParseFloat(text, 64)
	if err == nil && usd >= 0 && !math.IsInf(usd, 0) {
		return usd, true
	}
	return 0, false
}

func (v *dollarsValue) format() string {
	if *v <= 0 {
		return ""
	}
	return formatDollars(float64(*v))
}

func (v *dollarsValue) parse(text string) {
	usd, _ := parseDollars(text)
	*v = dollarsValue(usd)
}

// costValue is "unknown" when no run gave its cost.
type costValue Usage

func (v *costValue) format() string {
	switch {
	case v.Unpriced < v.Runs:
		return formatDollars(v.USD)
	case v.Runs > 0:
		return "unknown"
	}
	return ""
}

func (v *costValue) parse(text string) {
	v.Runs = max(v.Runs, 1)
	if usd, valid := parseDollars(text); valid {
		v.USD = usd
	} else {
		v.Unpriced = v.Runs
	}
}

// unpricedValue is written only when some runs gave their cost and others did not.
type unpricedValue Usage

func (v *unpricedValue) format() string {
	return formatIf(v.Unpriced > 0 && v.Unpriced < v.Runs, "%d", v.Unpriced)
}

func (v *unpricedValue) parse(text string) { v.Unpriced = int(wholeNumber(text)) }

// quietValue is a list of small records, whose pairs are joined by ampersands. Their own lists are joined by semicolons.
type quietValue []QuietRun

func (v *quietValue) format() string {
	items := lists.Map(*v, func(run QuietRun) string {
		return strings.ReplaceAll(strings.Join(run.record().pairs(), "&"), ",", ";")
	})
	return strings.Join(items, ",")
}

func (v *quietValue) parse(text string) {
	for item := range strings.SplitSeq(text, ",") {
		record := recordFrom(strings.Split(strings.ReplaceAll(item, ";", ","), "&"))
		*v = append(*v, QuietRun{
			Heard: record.Heard, Read: record.Read, At: record.ReadAt, Seen: record.Seen, PushedRepair: record.PushedRepair,
			Edit: record.Edit, Usage: record.Usage,
		})
	}
}
