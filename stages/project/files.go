package project

import (
	"context"
	"errors"
	"net/url"
	"path/filepath"

	"threadsmith/stages/transcript"
)

func (p *Project) ticketFolder() string { return filepath.Join(p.Dir, "tickets") }

// TranscriptFile holds what a ticket's agents and commands printed on this machine.
func (p *Project) TranscriptFile(id string) string {
	return filepath.Join(p.ticketFolder(), url.QueryEscape(id)+".log")
}

// MemoFile holds what this machine knows of a ticket beyond its thread.
func (p *Project) MemoFile(id string) string {
	return filepath.Join(p.ticketFolder(), url.QueryEscape(id)+".json")
}

// SessionFile holds the conversation of the agent that forges and repairs a ticket.
func (p *Project) SessionFile(id string) string {
	return filepath.Join(p.ticketFolder(), url.QueryEscape(id)+".session")
}

// Sweep deletes what old and dead jobs left behind.
func (p *Project) Sweep(ctx context.Context) error {
	return errors.Join(p.Mirror.Sweep(ctx), transcript.Sweep(p.ticketFolder()))
}
