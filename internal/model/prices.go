package model

import (
	_ "embed"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"threadsmith/config"
)

// Prices are the operator's own, by model. They outrank the table of list prices.
type Prices map[string]config.Price

// anyModel is the name under which the operator replaces the cautious price.
const anyModel = "*"

// cautious is charged for a model whose price is not known. It is that of the dearest models that the agents pick by themselves.
var cautious = config.Price{Input: 10, Cached: 1, CacheWrite: 12.5, Output: 50}

// Charge is what some tokens cost.
type Charge struct {
	Tokens Tokens
	USD    float64
	// Estimated is set if the price or the count is not known for sure.
	Estimated bool
	// Subagent tells one of the agent's sub-agents from another. It is empty for a request of the agent itself.
	Subagent string
}

// Of prices the tokens of one request. The model may go by several names, of which the first that is known counts.
func (p Prices) Of(tokens Tokens, names ...string) Charge {
	price, known := p.find(names, tokens.allInput())
	perMillion := float64(tokens.Input)*price.Input + float64(tokens.Cached)*price.Cached + float64(tokens.Output)*price.Output +
		float64(tokens.CacheWrite)*price.CacheWrite + float64(tokens.LongCacheWrite)*max(2*price.Input, price.CacheWrite)
	return Charge{Tokens: tokens, USD: perMillion / 1e6, Estimated: !known}
}

// Estimate prices the tokens of a whole run, in which output cannot be told from input.
func (p Prices) Estimate(tokens Tokens, name string) float64 {
	price, _ := p.find([]string{name}, 0)
	return (float64(tokens.Input)*price.Input + float64(tokens.Cached)*price.Cached) / 1e6
}

func (p Prices) find(names []string, input int64) (price config.Price, known bool) {
	for _, name := range names {
		if price, found := p[name]; found {
			return price, true
		}
		for _, own := range slices.Sorted(maps.Keys(p)) {
			if plainName(own) == plainName(name) {
				return p[own], true
			}
		}
	}
	for _, name := range names {
		listed, found := listPrices()[plainName(name)]
		switch {
		case found && listed.longAbove > 0 && input > listed.longAbove:
			return listed.long, true
		case found:
			return listed.price, true
		}
	}
	if price, found := p[anyModel]; found {
		return price, false
	}
	return cautious, false
}

// decoration is what gateways and clouds put around a model's name: a maker, a region, a date or a revision.
var decoration = regexp.MustCompile(`^([a-z-]+\.)+|([-@]20\d\d-?\d\d-?\d\d)?(-v\d(:\d)?)?(\[1m\])?$`)

func plainName(name string) string {
	name = strings.ToLower(name[strings.LastIndex(name, "/")+1:])
	return strings.ReplaceAll(decoration.ReplaceAllString(name, ""), ".", "-")
}

type listed struct {
	price config.Price
	// long is the price of a request with more input than longAbove, if that is set.
	long      config.Price
	longAbove int64
}

//go:embed prices.txt
var priceTable string

var listPrices = sync.OnceValue(func() map[string]listed {
	table := map[string]listed{}
	for line := range strings.Lines(priceTable) {
		var (
			name string
			row  listed
		)
		// Comments end the scan before it has a price, and most rows end before the long prices.
		read, _ := fmt.Sscan(line, &name, &row.price.Input, &row.price.Cached, &row.price.CacheWrite, &row.price.Output,
			&row.longAbove, &row.long.Input, &row.long.Cached, &row.long.CacheWrite, &row.long.Output)
		if read >= 5 {
			table[plainName(name)] = row
		}
	}
	return table
})
