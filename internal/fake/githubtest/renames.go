package githubtest

import (
	"fmt"
	"net/http"
	"strings"
)

// RenameRepo implements trackertest.Renamer.
func (s *Server) RenameRepo(name string) { s.renamed.Store(&name) }

// repoName is the last part of the repository's present name.
func (s *Server) repoName() string {
	if renamed := s.renamed.Load(); renamed != nil {
		return *renamed
	}
	return name
}

func (s *Server) fullName() string { return owner + "/" + s.repoName() }

// followingRename serves a renamed repository by its new name and by its id, to which REST redirects the old name.
// The routes behind it know only the first name.
func (s *Server) followingRename(next http.Handler) http.Handler {
	const byFirstName = "/api/v3/repos/" + Project
	byID := fmt.Sprint("/api/v3/repositories/", repoID)
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if rest, isOld := strings.CutPrefix(req.URL.RequestURI(), byFirstName); isOld {
			status := http.StatusTemporaryRedirect
			if req.Method == http.MethodGet {
				status = http.StatusMovedPermanently
			}
			http.Redirect(w, req, byID+rest, status)
			return
		}
		toFirstName := strings.NewReplacer(byID, byFirstName, s.fullName(), Project)
		req = req.Clone(req.Context())
		req.URL.Path = toFirstName.Replace(req.URL.Path)
		req.URL.RawPath = toFirstName.Replace(req.URL.RawPath)
		next.ServeHTTP(w, req)
	})
}
