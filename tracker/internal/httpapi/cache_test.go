package httpapi

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"threadsmith/internal/testseed"
)

func TestMain(m *testing.M) { testseed.Main(m, 100) }

// numbers serves a list two to a page. As on GitHub, its ETag covers only the body, and a 304 has no Link.
type numbers struct {
	list  []int
	spent int
}

func (n *numbers) serve(w http.ResponseWriter, req *http.Request) {
	page, _ := strconv.Atoi(req.URL.Query().Get("page"))
	body, _ := json.Marshal(append([]int{}, n.list[min(2*page, len(n.list)):min(2*page+2, len(n.list))]...))
	etag := strconv.Quote(string(body))
	w.Header().Set("ETag", etag)
	if req.Header.Get("If-None-Match") == etag {
		w.WriteHeader(http.StatusNotModified)
		return
	}
	n.spent++
	if 2*page+2 < len(n.list) {
		w.Header().Set("Link", fmt.Sprintf(`<?per_page=2&page=%d>; rel="next"`, page+1))
	}
	_, _ = w.Write(body)
}

func TestAListIsAlwaysReadAsItIs(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		service := &numbers{}
		client := newStub(service.serve).client(t, Options{})
		for _, service.list = range rapid.SliceOf(rapid.SliceOfN(rapid.IntRange(0, 1), 0, 6)).Draw(r, "lists") {
			if got, err := All[int](t.Context(), client, api+"?per_page=2"); err != nil || !slices.Equal(got, service.list) {
				r.Fatalf("read %v, %v; want %v", got, err, service.list)
			}
		}
	})
}

func TestARepeatedReadIsConditional(t *testing.T) {
	service := &numbers{list: []int{1, 2, 3}}
	client := newStub(service.serve).client(t, Options{})
	for range 3 {
		if got, err := All[int](t.Context(), client, api+"?per_page=2"); err != nil || len(got) != 3 || service.spent != 2 {
			t.Fatalf("read %v, %v, having spent %d requests", got, err, service.spent)
		}
	}
	if got := fetch(t.Context(), client, "GET", api+"?per_page=2", `If-None-Match: "[1,2]"`); got.status != http.StatusNotModified {
		t.Errorf("a caller's own ETag gave %+v", got)
	}
	fetch(t.Context(), client, "GET", api+"?per_page=2", "Cache-Control: no-store")
	if service.spent != 3 {
		t.Error("no-store was answered from the cache")
	}
}

func TestLRUDropsWhatWasUsedLongestAgo(t *testing.T) {
	kept := NewLRU[string]()
	for _, key := range []string{"a", "b", "a", "c", "huge"} {
		kept.Put(key, key, len(key)*lruBytes/3)
	}
	kept.Get("b")
	kept.Put("d", "d", lruBytes/3)
	for key, want := range map[string]string{"a": "", "b": "b", "c": "c", "d": "d", "huge": ""} {
		if got, _ := kept.Get(key); got != want {
			t.Errorf("%s holds %q, want %q", key, got, want)
		}
	}
}
