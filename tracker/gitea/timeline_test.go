package gitea_test

import (
	"net/http"
	"testing"

	"threadsmith/internal/fake/giteatest"
	"threadsmith/tracker"
	"threadsmith/tracker/trackertest"
)

func TestATimelineIsReadWholeWhereItAlwaysComesInPages(t *testing.T) {
	p := giteatest.New(t)
	id := p.Open(trackertest.Writer, tracker.Draft{Title: "Before"})
	for range 4 {
		p.Comment(trackertest.Writer, id, "Hello")
	}
	p.Retitle(id, "After")
	p.Intercept(func(server http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			query := req.URL.Query()
			query.Set("limit", "2")
			if !query.Has("page") {
				query.Set("page", "1")
			}
			req.URL.RawQuery = query.Encode()
			server.ServeHTTP(w, req)
		})
	})
	if at, err := p.Tracker().(tracker.TitleHistory).Retitled(t.Context(), id); err != nil || at.IsZero() {
		t.Errorf("a new title on the third page shows as %v, %v", at, err)
	}
}
