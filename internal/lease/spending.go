package lease

import (
	"context"
	"crypto/rand"
	"sync"
	"time"

	"threadsmith/internal/workspace"
)

// Spending is what a lease tells other processes of a cost that is not on the thread yet.
// Both amounts are totals over the account's whole life, so nothing counts twice once a report has told of it.
type Spending struct {
	// Project and Account say whose cost it is. The account is a ticket's ID, or names other paid work.
	Project string `json:"project"`
	Account string `json:"account"`
	// Spent is what it has cost so far. The holder starts no turn of a model at or beyond Reserved.
	Spent    float64 `json:"spent"`
	Reserved float64 `json:"reserved"`
}

// thisProcess tells this process's leases from all others. A name would not, since containers may share one.
var thisProcess = sync.OnceValue(func() string { return rand.Text()[:16] })

// ID tells this claim from every other.
func (l *Lease) ID() string { return l.record.Nonce }

// SetSpending has each later renewal tell of some spending. It does not wait for one.
func (l *Lease) SetSpending(spending Spending) { l.spending.Store(&spending) }

// Renew renews the lease now, so that the host has what it says.
func (l *Lease) Renew(ctx context.Context) error { return l.push(ctx) }

// Inherited returns the ID and the spending of the dead claim that this one took over. Both are zero if there was none.
func (l *Lease) Inherited() (id string, spending Spending) {
	return l.predecessor.Nonce, l.predecessor.Spending
}

// SpendingElsewhere lists what the live leases of other processes tell of.
func SpendingElsewhere(ctx context.Context, mirror *workspace.Mirror) ([]Spending, error) {
	records, err := heldRecords(ctx, mirror)
	var all []Spending
	for _, r := range records {
		if r.Spending != (Spending{}) && r.Process != thisProcess() && time.Now().Before(r.Expires) {
			all = append(all, r.Spending)
		}
	}
	return all, err
}
