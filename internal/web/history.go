package web

import (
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
	// Unpriced counts the runs of unknown cost, which have no date to be charted by.
	Unpriced int
}

type day struct {
	Start time.Time
	USD   float64
	Done  int
}

func (d day) Date() string { return d.Start.Format("Mon 2 Jan") }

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
			d.USD += charge.USD
		}
	}
	d := h.on(state.Finished)
	if d != nil {
		d.Done++
	}
	if d != nil || state.Finished.IsZero() {
		h.Unpriced += state.Spent.Unpriced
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
	spend := h.chart("spend", "Spend", func(d day) float64 { return d.USD }, usd)
	if h.Unpriced > 0 && spend.Total == usd(0) {
		spend.Total = "unknown"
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
