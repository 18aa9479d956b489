package web

import (
	"cmp"
	"fmt"
	"math"
	"sort"
	"time"

	"threadsmith/markers"
)

// historyDays is how far back the charts go.
const historyDays = 14

// history is spend and throughput per day of the server's calendar.
type history struct {
	Days [historyDays]day
	// Used is the sum of the days.
	Used markers.Usage
}

type day struct {
	Start time.Time
	Used  markers.Usage
	Done  int
}

func (d day) Date() string { return d.Start.Format("Mon 2 Jan") }

func (d day) Spend() string { return cmp.Or(cost(d.Used), usd(0)) }

func newHistory(now time.Time) *history {
	var h history
	year, month, today := now.Date()
	for i := range h.Days {
		h.Days[i].Start = time.Date(year, month, today-historyDays+1+i, 0, 0, 0, 0, now.Location())
	}
	return &h
}

// on is nil before the first day. A time ahead of this machine's clock counts for today.
func (h *history) on(at time.Time) *day {
	if at.Before(h.Days[0].Start) {
		return nil
	}
	return &h.Days[sort.Search(historyDays, func(i int) bool { return h.Days[i].Start.After(at) })-1]
}

func (h *history) add(state *markers.State) {
	for _, charge := range state.Charges {
		if d := h.on(charge.At); d != nil {
			d.Used = d.Used.Plus(charge.Usage())
			h.Used = h.Used.Plus(charge.Usage())
		}
	}
	if d := h.on(state.Finished); d != nil {
		d.Done++
	}
}

// The size of a chart's columns, in the units of its viewBox.
const (
	barPitch  = 20
	barHeight = 56
)

type chart struct {
	Kind, Title, Total, Peak string
	Bars                     []bar
}

type bar struct {
	X, Y, Height int
	Label        string
}

func (h *history) Charts() []chart {
	spend := h.chart("spend", "Spend", func(d day) float64 { return d.Used.Charged() }, usd)
	spend.Total = cmp.Or(cost(h.Used), usd(0))
	for i, d := range h.Days {
		spend.Bars[i].Label = d.Date() + ": " + d.Spend()
	}
	count := func(n float64) string { return number(int(n)) }
	throughput := h.chart("throughput", "Tickets done", func(d day) float64 { return float64(d.Done) }, count)
	return []chart{spend, throughput}
}

func (h *history) chart(kind, title string, value func(day) float64, format func(float64) string) chart {
	var total, peak float64
	for _, d := range h.Days {
		total += value(d)
		peak = max(peak, value(d))
	}
	c := chart{Kind: kind, Title: title, Total: format(total), Peak: format(peak)}
	for i, d := range h.Days {
		height := 0
		if value(d) > 0 {
			height = int(math.Ceil(value(d) / peak * barHeight))
		}
		c.Bars = append(c.Bars, bar{i * barPitch, barHeight - height, height, fmt.Sprintf("%s: %s", d.Date(), format(value(d)))})
	}
	return c
}
