package scanner

import (
	"encoding/json"
	"net/http"
)

// Health answers 503 while a project keeps failing, or Temporal does, or jobs have no worker. It gives the causes to the log, not to whoever asks.
func (s *Scanner) Health() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		health := struct {
			OK       bool     `json:"ok"`
			Failing  []string `json:"failing"`
			Temporal string   `json:"temporal,omitempty"`
			Unmanned []string `json:"queues_with_no_worker,omitempty"`
		}{OK: true, Failing: []string{}}
		if roster := s.Roster(); roster != nil {
			health.Temporal = "up"
			if roster.Trouble != "" {
				health.Temporal = "down"
			}
			health.Unmanned = s.unmanned(roster)
			health.OK = roster.Trouble == "" && len(health.Unmanned) == 0
		}
		for _, board := range s.Boards {
			if board.Trouble() != "" {
				health.OK, health.Failing = false, append(health.Failing, board.Config.Name)
			}
		}
		w.Header().Set("Content-Type", "application/json")
		if !health.OK {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		_ = json.NewEncoder(w).Encode(health) // The asker has gone.
	})
}
