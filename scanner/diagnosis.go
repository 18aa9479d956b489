package scanner

import (
	"errors"
	"syscall"

	"threadsmith/internal/agent"
	"threadsmith/internal/git"
	"threadsmith/internal/silence"
	"threadsmith/internal/workspace"
	"threadsmith/scanner/index"
)

// Cause names a kind of problem, for programs.
type Cause string

// The causes. The last three stand for any other error in reading, in a turn, and in writing the state folder.
const (
	NoAnswer         Cause = "no_answer"
	CannotPush       Cause = "cannot_push"
	DiskFull         Cause = "disk_full"
	UnrelatedHistory Cause = "unrelated_history"
	TicketsGone      Cause = "tickets_gone"
	NoAgent          Cause = "no_agent"
	CannotRead       Cause = "cannot_read"
	KeepsFailing     Cause = "keeps_failing"
	CannotWrite      Cause = "cannot_write"
)

// Diagnosis says what is wrong and what to do. It holds no path, address or error's text, so anyone may see it.
type Diagnosis struct {
	Cause Cause  `json:"cause"`
	What  string `json:"what"`
	Fix   string `json:"fix"`
}

var diagnoses = map[Cause]Diagnosis{
	NoAnswer: {
		NoAnswer, "the tracker or the git server does not answer",
		"Check that service and the network on the way to it. Work goes on by itself once it answers.",
	},
	CannotPush: {
		CannotPush, "the token cannot push to the repository",
		"Give its account write access, also to the refs under `refs/threadsmith/`, and work goes on by itself. " +
			"If it has that, the token lacks a scope, which `threadsmith doctor` names.",
	},
	DiskFull: {DiskFull, "the disk is full", "Free some space, or move `state_dir` to a larger disk."},
	UnrelatedHistory: {
		UnrelatedHistory, "a pull request's base has an unrelated history",
		"Restore the base branch, or close the pull request and comment `[RESUME]` to forge it afresh.",
	},
	TicketsGone: {
		TicketsGone, "the folder of tickets is gone",
		"Restore it, or correct `tracker.path`. To start with no tickets, make an empty folder there.",
	},
	NoAgent: {
		NoAgent, "the queue is paused, since the agent cannot run",
		"`threadsmith doctor` says what it lacks. Once that is mended, a later scan goes on.",
	},
	CannotRead: {CannotRead, "the tracker or the host cannot be read", "`threadsmith doctor` checks the addresses and the tokens."},
	KeepsFailing: {
		KeepsFailing, "a ticket's work keeps ending in an error", "The log has each error, and `threadsmith doctor` checks the set-up.",
	},
	CannotWrite: {CannotWrite, "the state folder cannot be written", "Check the permissions of `state_dir`."},
}

// causeOf recognises the errors that seldom pass by themselves. It is empty for any other.
func causeOf(err error) Cause {
	_, refused := errors.AsType[*workspace.RefusedError](err)
	outage, _ := agent.Outage(err)
	switch {
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return DiskFull
	case silence.Is(err):
		return NoAnswer
	case refused:
		return CannotPush
	case errors.Is(err, git.ErrUnrelated):
		return UnrelatedHistory
	case errors.Is(err, index.ErrTicketsGone):
		return TicketsGone
	case outage != "":
		return NoAgent
	}
	return ""
}
