package plan

import (
	"fmt"
	"slices"
	"time"

	"threadsmith/internal/plaintext"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/ticket"
)

// estimateEffort scales the median cost and time per file of the project's earlier forges.
func estimateEffort(files int, others []*ticket.Facts) (likely markers.Effort, samples int) {
	var costs, times []float64
	for _, other := range others {
		actual := other.State.Plan.Actual
		if actual.Files == 0 || actual.USD == 0 && actual.Time == 0 {
			continue
		}
		samples++
		if actual.USD > 0 {
			costs = append(costs, actual.USD/float64(actual.Files))
		}
		if actual.Time > 0 {
			times = append(times, float64(actual.Time)/float64(actual.Files))
		}
	}
	scale := float64(files)
	return markers.Effort{Files: files, USD: median(costs) * scale, Time: time.Duration(median(times) * scale)}, samples
}

func median(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	slices.Sort(values)
	return (values[len(values)/2] + values[(len(values)-1)/2]) / 2
}

func describeEffort(effort markers.Effort, samples int) markdown.Text {
	if samples == 0 {
		return "Cost and time: unknown, with no earlier forge to go by."
	}
	cost := "an unknown cost"
	if effort.USD > 0 {
		cost = fmt.Sprintf("about $%.2f", effort.USD)
	}
	took := "under a minute"
	if effort.Time >= time.Minute {
		took = "about " + plaintext.Plural(int(effort.Time.Round(time.Minute).Minutes()), "minute")
	}
	return markdown.Line(fmt.Sprintf("Likely to take %s and %s, going by %s.", cost, took, plaintext.Plural(samples, "earlier forge")))
}
