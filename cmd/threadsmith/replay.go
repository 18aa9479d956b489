package main

import (
	"encoding/json"
	"fmt"

	"github.com/spf13/cobra"

	"threadsmith/internal/textfile"
	"threadsmith/markers"
)

// maxSaved bounds a saved thread.
const maxSaved = 256 << 20

func (a *app) replayCommand() *cobra.Command {
	return a.jsonFlag(&cobra.Command{
		Use:     "replay FILE|-",
		Short:   "Show a ticket's state from its saved comments, with no config or network",
		Example: "  threadsmith explain --thread 12 | threadsmith replay -",
		Args:    cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			thread, err := a.savedThread(args[0])
			if err != nil {
				return usageError{err}
			}
			history, err := markers.Fold(thread)
			if err != nil {
				return err
			}
			state := history.State
			if a.json {
				return a.printJSON(state.Summary())
			}
			a.printState(state)
			a.printIgnored(state.Ignored)
			return nil
		},
	})
}

// input reads a file, or stdin for a dash.
func (a *app) input(name string, limit int) (string, error) {
	if name == "-" {
		return textfile.Decode(a.stdin, "the input", limit)
	}
	return textfile.Read(name, limit)
}

func (a *app) savedThread(name string) (markers.Thread, error) {
	text, err := a.input(name, maxSaved)
	if err != nil {
		return markers.Thread{}, err
	}
	var saved markers.Saved
	if err := json.Unmarshal([]byte(text), &saved); err != nil {
		return markers.Thread{}, fmt.Errorf("%s is not a thread as `explain --thread` prints one: %w", name, err)
	}
	return saved.Thread()
}
