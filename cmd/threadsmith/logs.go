package main

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"time"

	"github.com/spf13/cobra"

	"threadsmith/internal/plaintext"
	"threadsmith/stages/transcript"
)

func (a *app) logsCommand() *cobra.Command {
	var follow bool
	command := &cobra.Command{
		Use:     "logs TICKET",
		Short:   "Show what a ticket's agents and gates printed on this machine",
		Example: "  threadsmith logs 12\n  threadsmith logs --follow 12",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			p, id, err := a.findTicket(command.Context(), args[0])
			if err != nil {
				return err
			}
			return a.logs(command.Context(), p.Project.TranscriptFile(id), follow)
		},
	}
	command.Flags().BoolVarP(&follow, "follow", "f", false, "keep printing new output as it is written")
	return a.projectFlag(command)
}

func (a *app) logs(ctx context.Context, path string, follow bool) error {
	for offset := int64(0); ; {
		text, next, err := transcript.Read(path, offset)
		switch {
		case errors.Is(err, fs.ErrNotExist) && !follow:
			a.warn("No job for this ticket has run on this machine, or its transcript was removed. " +
				"A pull request's jobs are under its ticket.")
		case err != nil && !errors.Is(err, fs.ErrNotExist):
			return err
		}
		if _, err := io.WriteString(a.stdout, plaintext.Printable(text)); err != nil || !follow {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(200 * time.Millisecond):
			offset = next
		}
	}
}
