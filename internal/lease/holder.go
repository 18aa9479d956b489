package lease

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"time"

	"threadsmith/internal/workspace"
)

const (
	refPrefix  = "refs/threadsmith/lease/"
	workPrefix = "refs/threadsmith/work/"
)

// Holder is who has a ticket's lease.
type Holder struct {
	// Ticket is the name that was claimed.
	Ticket string `json:"ticket"`
	// Name is user@machine and a process ID.
	Name      string    `json:"name"`
	Heartbeat time.Time `json:"heartbeat"`
	Expires   time.Time `json:"expires"`
	// Abandoned counts the runs that died holding it since the last clean release.
	Abandoned int `json:"abandoned"`
}

// HeldError means that another run has the lease.
type HeldError struct{ Holder Holder }

func (e *HeldError) Error() string {
	return fmt.Sprintf("%s holds ticket %s until %s", e.Holder.Name, e.Holder.Ticket, e.Holder.Expires.Format(time.RFC3339))
}

// record is the message of a lease's commit, as JSON. Other versions of threadsmith read it too.
type record struct {
	Holder
	// Nonce makes each claim's commits its own. Git reports success for a push
	// of the commit that is already there, whatever was expected.
	Nonce string `json:"nonce"`
	// Released marks a lease that was let go on a host that would not delete its ref.
	Released bool `json:"released,omitempty"`
	// Process is the same in all the leases of one process.
	Process  string   `json:"process,omitempty"`
	Spending Spending `json:"spending,omitzero"`
}

var unsafeInRef = regexp.MustCompile(`[^A-Za-z0-9_-]+`)

// refName returns a lease's ref.
func refName(name string) string { return refPrefix + inRef(name) }

// WorkRef returns the ref at which the host keeps a ticket's unpublished work.
func WorkRef(ticket string) string { return workPrefix + inRef(ticket) }

// inRef writes the characters that git might refuse in hexadecimal, between percent signs.
func inRef(name string) string {
	escape := func(text string) string { return fmt.Sprintf("%%%x%%", text) }
	return unsafeInRef.ReplaceAllStringFunc(name, escape)
}

func processName() string {
	user := cmp.Or(os.Getenv("USER"), os.Getenv("USERNAME"), "threadsmith")
	machine, _ := os.Hostname()
	return fmt.Sprintf("%s@%s, pid %d", user, machine, os.Getpid())
}

func writeRecord(ctx context.Context, mirror *workspace.Mirror, r record) (commit string, err error) {
	message, err := json.Marshal(r)
	if err != nil {
		return "", err
	}
	return mirror.WriteMessage(ctx, string(message)+"\n")
}

// readRecords returns the record of each commit. A commit that holds none reads as a lease that expired long ago.
func readRecords(ctx context.Context, mirror *workspace.Mirror, commits ...string) ([]record, error) {
	messages, err := mirror.ReadMessages(ctx, commits...)
	records := make([]record, len(messages))
	for i, message := range messages {
		var parsed record
		if json.Unmarshal([]byte(message), &parsed) == nil {
			records[i] = parsed
		}
	}
	return records, err
}

// heldRecords reads the leases on the host, including those that have expired.
func heldRecords(ctx context.Context, mirror *workspace.Mirror) ([]record, error) {
	refs, err := mirror.Fetch(ctx, refPrefix+"*")
	if err != nil {
		return nil, err
	}
	records, err := readRecords(ctx, mirror, slices.Collect(maps.Values(refs))...)
	return slices.DeleteFunc(records, func(r record) bool { return r.Ticket == "" || r.Released }), err
}

// Holders lists the leases on the host, by ticket, including those that have expired.
func Holders(ctx context.Context, mirror *workspace.Mirror) ([]Holder, error) {
	records, err := heldRecords(ctx, mirror)
	var holders []Holder
	for _, r := range records {
		holders = append(holders, r.Holder)
	}
	slices.SortFunc(holders, func(a, b Holder) int { return cmp.Compare(a.Ticket, b.Ticket) })
	return holders, err
}
