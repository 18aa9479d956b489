// Package web draws the board: read-only pages on what the scanner knows. A page is worked out when it is asked for,
// so a board that nobody looks at makes no requests and keeps no copy of the tickets.
//
// site.go routes the requests and fills the templates in pages, and access.go says who may ask.
// overview.go makes the first page from a card for each ticket (card.go), the filter in its address (query.go) and the
// charts (history.go). ticket.go makes a ticket's page from its thread (timeline.go), which threads.go keeps for a while,
// and its agent's log (log.go). For what has no page elsewhere, it adds commands to copy (commands.go) and a diff (pull.go).
// All text from outside passes through words.go or markdown.go, which mask secrets and let nothing run or load.
package web

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"html/template"
	"io/fs"
	"mime"
	"net/http"
	"path"
	"time"

	"threadsmith/internal/fleet"
	"threadsmith/internal/secrets"
	"threadsmith/scanner"
)

//go:embed pages assets
var files embed.FS

// Options say what the board shows.
type Options struct {
	Projects []*scanner.Project
	Secrets  *secrets.Set
	// Roster gives the workers of the fleet. It is nil without a fleet.
	Roster func() *fleet.Roster
	// ConfigFile is named in the commands that the board offers to copy.
	ConfigFile string
	// Notice is shown at the top of every page.
	Notice string
}

type site struct {
	options Options
	pages   *template.Template
	threads *threadCache
}

// policy allows the board's own files, and nothing inline or from elsewhere.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; " +
	"connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// New makes the board. It answers anyone, so put it behind Access.Guard.
func New(options Options) http.Handler {
	s := &site{options: options, threads: newThreadCache()}
	s.pages = template.Must(template.New("").Funcs(s.functions()).ParseFS(files, "pages/*.html"))
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", s.serveOverview)
	mux.HandleFunc("GET /tickets/{project}/{id}", s.serveTicket)
	mux.HandleFunc("GET /assets/{name}", serveAsset)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", policy)
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Referrer-Policy", "no-referrer")
		header.Set("X-Content-Type-Options", "nosniff")
		mux.ServeHTTP(w, r)
	})
}

func serveAsset(w http.ResponseWriter, r *http.Request) {
	data, err := fs.ReadFile(files, "assets/"+r.PathValue("name"))
	if err != nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", mime.TypeByExtension(path.Ext(r.PathValue("name"))))
	w.Header().Set("Cache-Control", "no-cache")
	serveTagged(w, r, data)
}

// serveTagged answers 304 to whoever has these very bytes.
func serveTagged(w http.ResponseWriter, r *http.Request, data []byte) {
	w.Header().Set("ETag", fmt.Sprintf(`"%.12x"`, sha256.Sum256(data)))
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(data))
}

func (s *site) render(w http.ResponseWriter, r *http.Request, status int, page string, view any) {
	var html bytes.Buffer
	if err := s.pages.ExecuteTemplate(&html, page, view); err != nil {
		http.Error(w, "the page could not be made: "+s.clean(err.Error()), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Cache-Control", "no-store")
	if status == http.StatusOK {
		serveTagged(w, r, html.Bytes())
		return
	}
	w.WriteHeader(status)
	_, _ = html.WriteTo(w) // This fails only if the client has gone.
}
