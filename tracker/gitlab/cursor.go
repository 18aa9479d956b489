package gitlab

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"hash/fnv"
	"maps"
	"slices"
	"time"
)

// overlap is how far each poll goes back. For a minute after updated_at moves, no note moves
// it again. The second minute covers slow queries, slow commits and lagging replicas.
const overlap = 2 * time.Minute

// snapshot is what one poll saw. As JSON, it is the cursor.
type snapshot struct {
	Label string `json:",omitempty"`
	At    time.Time
	// Seen holds digests of what lies in the overlap, so that each change is reported once.
	Seen map[string]uint64
	// Notes holds the packed noteCounts.
	Notes []byte `json:",omitempty"`
	// Swept is the last issue whose count was checked.
	Swept int `json:",omitempty"`
}

func parseCursor(cursor string) (snapshot, bool) {
	var last snapshot
	err := json.Unmarshal([]byte(cursor), &last)
	return last, err == nil && !last.At.IsZero()
}

func (s snapshot) cursor() string {
	text, _ := json.Marshal(s) // It holds nothing that JSON refuses.
	return string(text)
}

func digest[T any](value T) uint64 {
	sum := fnv.New64a()
	_ = json.NewEncoder(sum).Encode(value) // A hash takes every write.
	return sum.Sum64()
}

// noteCounts holds each known issue's number of notes, since nothing else shows a deletion.
type noteCounts map[int]int

// unread is the count of an issue that is to be read again.
const unread = -1

// pack writes two varints for each issue: how far its number is from the one before, and its count. That takes about two bytes.
func (c noteCounts) pack() (packed []byte) {
	last := 0
	for _, iid := range slices.Sorted(maps.Keys(c)) {
		packed = binary.AppendVarint(packed, int64(iid-last))
		packed = binary.AppendVarint(packed, int64(c[iid]))
		last = iid
	}
	return packed
}

func unpack(packed []byte) (noteCounts, error) {
	counts := noteCounts{}
	reader := bytes.NewReader(packed)
	iid := 0
	for reader.Len() > 0 {
		gap, gapErr := binary.ReadVarint(reader)
		count, countErr := binary.ReadVarint(reader)
		if gapErr != nil || countErr != nil {
			return nil, errors.New("the counts of notes are damaged")
		}
		iid += int(gap)
		counts[iid] = int(count)
	}
	return counts, nil
}

// after returns a page of the issues that follow iid, and starts again at the end.
func (c noteCounts) after(iid int) []int {
	iids := slices.Sorted(maps.Keys(c))
	start, _ := slices.BinarySearch(iids, iid+1)
	return slices.Concat(iids[start:], iids[:start])[:min(len(iids), pageSize)]
}
