package main

import (
	"log/slog"
	"strings"
	"testing"

	"threadsmith/internal/doctor"
	"threadsmith/internal/expect"
	"threadsmith/stages/decide"
)

func TestEveryStepInTheTableHasWords(t *testing.T) {
	for _, info := range decide.Steps() {
		if info.Step.Words() == "" {
			t.Errorf("%s has none", info.Step)
		}
	}
}

func TestProgressReadsAsSentences(t *testing.T) {
	var out strings.Builder
	log := slog.New(progress{out: &out}).With("project", "shop")
	log.Info("starting to mark the ticket as done", "ticket", "1", "action", "metta", "why", "its pull request was merged")
	log.Info("using an agent", "agent", "claude", "sandbox", "bubblewrap")
	log.Warn("the sandbox refused a host", "host", "a.example", "to_allow", "a line")
	expect.Equal(t, out.String(), `shop#1  starting to mark the ticket as done, since its pull request was merged
shop  using an agent: claude (sandbox: bubblewrap)
shop  the sandbox refused a host (host: a.example, to allow: a line)
`)
}

func TestDoctorKeepsItsDetailsInOneColumn(t *testing.T) {
	var out strings.Builder
	a := newApp(nil, &out, &out)
	long := "gate " + strings.Repeat("long", 10)
	for _, name := range []string{"git", "gate größe", long} {
		a.printCheck(doctor.Check{Name: name, Status: doctor.OK, Detail: "passed"}, len(long))
	}
	expect.Equal(t, out.String(), `  ok       git                               passed
  ok       gate größe                        passed
  ok       `+long+`
                                             passed
`)
}
