package server

import (
	"encoding/json"
	"net/http"
)

// healthJSON is the answer of /healthz. Anyone may ask, so it names what is failing and leaves the causes to the log.
type healthJSON struct {
	OK       bool     `json:"ok"`
	Failing  []string `json:"failing"`
	Temporal string   `json:"temporal,omitempty"`
	Unserved []string `json:"queues_with_no_worker,omitempty"`
}

// serveHealth answers 503 while a project keeps failing, Temporal is down, or jobs have no worker.
func (s *Server) serveHealth(w http.ResponseWriter, _ *http.Request) {
	health := healthJSON{Failing: []string{}}
	if s.options.Roster != nil {
		roster := s.options.Roster()
		health.Unserved = roster.Unserved
		health.Temporal = "up"
		if roster.Trouble != "" {
			health.Temporal = "down"
		}
	}
	for _, project := range s.options.Projects {
		if project.Trouble() != "" {
			health.Failing = append(health.Failing, project.Name())
		}
	}
	health.OK = len(health.Failing) == 0 && health.Temporal != "down" && len(health.Unserved) == 0
	w.Header().Set("Content-Type", "application/json")
	if !health.OK {
		w.WriteHeader(http.StatusServiceUnavailable)
	}
	_ = json.NewEncoder(w).Encode(health) // This fails only if the client has gone.
}
