package sandbox_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"threadsmith/internal/sandbox"
	"threadsmith/internal/testneed"
)

func TestTheModelIsServedOnlyWhileItsCommandRuns(t *testing.T) {
	testneed.Program(t, "curl")
	eachKind(t, func(t *testing.T, f *fixture) {
		box := f.box()
		url, err := box.ModelURL()
		must(t, err)
		model := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.URL.Path) })
		ask := "curl -fsS " + url + "/v1/messages"
		var out strings.Builder
		must(t, box.Run(t.Context(), f.ws, sandbox.Command{Args: []string{"sh", "-c", ask}, Model: model, ModelURL: url, Stdout: &out}))
		if out.String() != "/v1/messages" {
			t.Errorf("the model saw %q", &out)
		}
		if box.Shell(t.Context(), f.ws, ask, nil) == nil {
			t.Error("a gate reached the model")
		}
	}, sandbox.Bubblewrap, sandbox.Wrapper, sandbox.None)
}
