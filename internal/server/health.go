package server

import (
	"encoding/json"
	"net/http"
	"time"

	"threadsmith/scanner"
)

// healthJSON is the answer of /healthz. Anyone may ask, so it names each problem and its fix, and leaves the errors out.
type healthJSON struct {
	OK       bool          `json:"ok"`
	Failing  []string      `json:"failing"`
	Problems []problemJSON `json:"problems"`
	Temporal string        `json:"temporal,omitempty"`
	Unserved []string      `json:"queues_with_no_worker,omitempty"`
}

type problemJSON struct {
	Project string `json:"project"`
	scanner.Diagnosis
	Since time.Time `json:"since"`
}

// serveHealth answers 503 while a project has a problem, Temporal is down, or jobs have no worker.
func (s *Server) serveHealth(w http.ResponseWriter, _ *http.Request) {
	health := healthJSON{Failing: []string{}, Problems: []problemJSON{}}
	if s.options.Roster != nil {
		roster := s.options.Roster()
		health.Unserved = roster.Unserved
		health.Temporal = "up"
		if roster.Error != "" {
			health.Temporal = "down"
		}
	}
	for _, project := range s.options.Projects {
		problems := project.Health().Problems
		if len(problems) > 0 {
			health.Failing = append(health.Failing, project.Name())
		}
		for _, problem := range problems {
			health.Problems = append(health.Problems, problemJSON{project.Name(), problem.Diagnosis, problem.Since})
		}
	}
	health.OK = len(health.Failing) == 0 && health.Temporal != "down" && len(health.Unserved) == 0
	w.Header().Set("Content-Type", "application/json")
	if !health.OK {
		w.WriteHeader(http.StatusServiceUnavailable)
	}
	_ = json.NewEncoder(w).Encode(health) // This fails only if the client has gone.
}
