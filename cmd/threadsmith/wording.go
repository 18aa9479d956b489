package main

import (
	"errors"
	"net/url"
	"strings"

	"github.com/spf13/cobra"

	"threadsmith/internal/plaintext"
	"threadsmith/stages/decide"
	"threadsmith/tracker"
)

// describeNext says what a ticket is due for, or else what it waits for.
func describeNext(next decide.Action) string {
	if words := next.Step.Words(); words != "" {
		return "ready to " + words + ", since " + oneLine(next.Why)
	}
	return oneLine(next.Why)
}

// errorText is an error as a person reads it. After a service's failure, it says where to look.
func errorText(err error) string {
	text := plaintext.Printable(tracker.Describe(err))
	if errors.As(err, new(*url.Error)) || errors.Is(err, tracker.ErrLogin) {
		text += "\nRun `threadsmith doctor` to check the addresses and the tokens in the config."
	}
	return text
}

// explainArguments replaces the library's errors for too few or too many arguments, which only count them.
func explainArguments(command *cobra.Command) {
	check := command.Args
	if check == nil {
		return
	}
	command.Args = func(command *cobra.Command, args []string) error {
		if check(command, args) == nil {
			return nil
		}
		_, wanted, takesSome := strings.Cut(command.Use, " ")
		if !takesSome {
			return usagef("%s takes no arguments, but was given %q", command.Name(), args[0])
		}
		return usagef("%s takes %s, but was given %s", command.Name(), wanted, plaintext.Plural(len(args), "argument"))
	}
}
