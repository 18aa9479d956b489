package polled

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"testing"
	"time"

	"threadsmith/tracker"
)

func TestByOffsetSkipsNothingWhileTheListShrinks(t *testing.T) {
	for size := range 40 {
		for removed := range 12 {
			var list []int
			for i := range size {
				list = append(list, i)
			}
			pages := 0
			got, err := Collect(ByOffset(strconv.Itoa, func(start int) ([]int, bool, error) {
				pages++
				if pages == 3 {
					list = list[min(removed, len(list)):]
				}
				return list[min(start, len(list)):min(start+5, len(list))], start+5 < len(list), nil
			}))
			if err != nil || len(got) < len(list) || !slices.Equal(got[len(got)-len(list):], list) {
				t.Fatalf("of %d less %d: %v, %v", size, removed, got, err)
			}
		}
	}
}

func TestByOffsetGivesUpOnAListThatNeverSettles(t *testing.T) {
	next := 0
	_, err := Collect(ByOffset(strconv.Itoa, func(int) ([]int, bool, error) {
		next += 2
		return []int{next, next + 1}, true, nil
	}))
	if !errors.Is(err, ErrShifting) {
		t.Errorf("got %v", err)
	}
}

func TestByOffsetGivesUpOnAServerThatIgnoresTheOffset(t *testing.T) {
	_, err := Collect(ByOffset(strconv.Itoa, func(int) ([]int, bool, error) { return []int{1, 2, 3}, true, nil }))
	if !errors.Is(err, ErrShifting) {
		t.Errorf("got %v", err)
	}
}

func TestASecondChangeInOneCoarseSecondIsSeen(t *testing.T) {
	now := time.Unix(1_800_000_000, 0)
	feed := Feed{
		Lag:      time.Minute,
		Updates:  func(context.Context, time.Time) ([]Update, error) { return []Update{{Ticket: "A-1", At: now}}, nil },
		ReadCold: func(context.Context, []Update) (tracker.Changes, error) { return tracker.Changes{}, nil },
		Read:     func(_ context.Context, id string) (tracker.Ticket, error) { return tracker.Ticket{ID: id}, nil },
	}
	var changes tracker.Changes
	for seconds, want := range []int{0, 1, 0} {
		changes, _ = feed.Changes(t.Context(), now.Add(time.Duration(seconds)*time.Second), changes.Cursor)
		if len(changes.Tickets) != want {
			t.Errorf("after %d s: %+v", seconds, changes)
		}
	}
}

func TestTicketID(t *testing.T) {
	for ref, want := range map[string]string{
		"12": "AB-12", " #12 ": "AB-12", "ab-12": "AB-12", "https://x.test/j/browse/AB-12?focusedCommentId=3": "AB-12",
		"https://X.test/j/boards/1?selectedIssue=AB-12": "AB-12", "https://x.test/j/issue/AB-12/a-title": "AB-12",
		"CAB-12": "", "AB-0": "", "AB-12/../CD-1": "", "https://y.test/j/browse/AB-12": "", "https://x.test/j/boards/12": "",
	} {
		if got, ok := Key("AB").Find(ref, URLsBelow("https://x.test/j")); got != want || ok != (want != "") {
			t.Errorf("%q gave %q, %v", ref, got, ok)
		}
	}
}
