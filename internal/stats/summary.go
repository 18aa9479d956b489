package stats

import (
	"cmp"
	"math"
	"slices"
	"time"

	"threadsmith/markers"
)

// Summary is how a project's tickets went. A figure that cannot be known is nil, never zero.
type Summary struct {
	Tickets int                   `json:"tickets"`
	States  map[markers.Phase]int `json:"states"`
	// Abandoned counts the tickets that were closed before they were done.
	Abandoned int `json:"closed_unfinished"`
	// FirstTime is of the tickets whose plan a person judged, and NoRepair of the merged pull requests.
	FirstTime Share `json:"approved_first_time"`
	NoRepair  Share `json:"merged_without_repair"`
	Time      Time  `json:"time"`
	Cost      Cost  `json:"cost"`
	// CostEstimates are in dollars, and TimeEstimates in seconds.
	CostEstimates Estimates `json:"cost_estimates"`
	TimeEstimates Estimates `json:"time_estimates"`
	// Failures are the commonest reasons, in falling order.
	Failures []Failure `json:"failures"`
}

// Share is some of a number.
type Share struct {
	Count int `json:"count"`
	Of    int `json:"of"`
}

func (s *Share) add(counts, holds bool) {
	if counts {
		s.Of++
		if holds {
			s.Count++
		}
	}
}

// Time is in seconds, over all tickets.
type Time struct {
	Waiting float64 `json:"waiting_on_people_seconds"`
	Working float64 `json:"working_seconds"`
	// Jobs is the part of Working that was not spent in the queue or on CI.
	Jobs float64 `json:"job_seconds"`
}

// Cost is what the reports say that agents cost.
type Cost struct {
	Runs int `json:"runs"`
	// USD is nil unless the cost of some run is known.
	USD      *float64 `json:"known_usd"`
	Unpriced int      `json:"unpriced_runs"`
	// PerMerged is the mean over Priced, the merged pull requests whose every run has a cost.
	PerMerged *float64 `json:"per_merged_pr_usd"`
	Priced    Share    `json:"priced_merged_prs"`
}

// Estimates compares plans with their forges.
type Estimates struct {
	Forges    int     `json:"forges"`
	Estimated float64 `json:"estimated"`
	Actual    float64 `json:"actual"`
	// Ratio is actual over estimated.
	Ratio *float64 `json:"ratio"`
}

func (e *Estimates) add(estimated, actual float64) {
	if estimated > 0 && actual > 0 {
		e.Forges, e.Estimated, e.Actual = e.Forges+1, e.Estimated+estimated, e.Actual+actual
		e.Ratio = new(e.Actual / e.Estimated)
	}
}

// Failure is one reason for failures and blocks.
type Failure struct {
	Reason string `json:"reason"`
	Count  int    `json:"count"`
}

const mostFailures = 5

// Sum adds tickets up.
func Sum(tickets []Ticket) Summary {
	s := Summary{States: map[markers.Phase]int{}, Failures: []Failure{}}
	var (
		waiting, working, jobs float64
		total                  markers.Usage
		merged                 float64
	)
	reasons := map[string]int{}
	for _, t := range tickets {
		s.Tickets++
		s.States[t.State]++
		if t.Closed && t.State != markers.PhaseDone {
			s.Abandoned++
		}
		s.FirstTime.add(t.Judged, t.FirstTime)
		s.NoRepair.add(t.Merged, !t.Repaired)
		waiting, working, jobs = waiting+seconds(t.Waiting), working+seconds(t.Working), jobs+seconds(t.Jobs)
		total = total.Plus(t.Usage)
		s.Cost.Priced.add(t.Merged, t.Usage.Unpriced == 0)
		if t.Merged && t.Usage.Unpriced == 0 {
			merged += t.Usage.USD
		}
		s.CostEstimates.add(t.Estimate.USD, t.Actual.USD)
		s.TimeEstimates.add(t.Estimate.Time.Seconds(), t.Actual.Time.Seconds())
		for _, reason := range t.Failures {
			reasons[reason]++
		}
	}
	s.Time = Time{waiting, working, jobs}
	s.Cost.Runs, s.Cost.Unpriced = total.Runs, total.Unpriced
	if total.Unpriced < total.Runs {
		s.Cost.USD = dollars(total.USD)
	}
	if s.Cost.Priced.Count > 0 {
		s.Cost.PerMerged = dollars(merged / float64(s.Cost.Priced.Count))
	}
	for reason, count := range reasons {
		s.Failures = append(s.Failures, Failure{reason, count})
	}
	slices.SortFunc(s.Failures, func(a, b Failure) int { return cmp.Or(b.Count-a.Count, cmp.Compare(a.Reason, b.Reason)) })
	s.Failures = s.Failures[:min(len(s.Failures), mostFailures)]
	return s
}

// seconds are summed as floats, since 10,000 tickets can wait longer than a Duration holds.
func seconds(d time.Duration) float64 { return d.Round(time.Second).Seconds() }

func dollars(usd float64) *float64 { return new(math.Round(usd*1e6) / 1e6) }
