package sandbox_test

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"threadsmith/config"
	"threadsmith/internal/sandbox"
	"threadsmith/internal/testneed"
)

func TestAServiceServesTheJobAndIsFreshAfterAReset(t *testing.T) {
	testneed.Program(t, "redis-server")
	for name, run := range map[string]string{
		"foreground": "redis-server ./redis.conf", "daemon": "redis-server ./redis.conf --daemonize yes",
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, sandbox.Bubblewrap)
			f.write("state/job/checkout/redis.conf", "port 6400\n")
			session := f.open(config.JobService{Name: "redis", Run: run, Ready: "redis-cli -p 6400 ping"})
			f.want("redis-cli -p 6400 incr n", "1")
			if got := f.agent("redis-cli -p 6400 incr n; redis-cli -p 6400 save; ls",
				sandbox.Command{}); got != "2\nOK\nREADME\nredis.conf" {
				t.Errorf("the agent saw %q", got)
			}
			must(t, session.Reset())
			f.want("redis-cli -p 6400 incr n", "1")
		})
	}
}

func TestAServiceThatEndsIsNamedWithItsLog(t *testing.T) {
	eachKind(t, func(t *testing.T, f *fixture) {
		t.Setenv("DB_PASSWORD", "db-secret-value")
		f.cfg.Env = []string{"DB_PASSWORD"}
		f.open(config.JobService{Name: "db", Run: `echo "bad login $DB_PASSWORD"; exit 4`, Ready: "false"})
		log, err := f.shell("echo ran")
		failure, ok := errors.AsType[*sandbox.ServiceError](err)
		if !ok || log != "" || !strings.Contains(failure.Why, "exit status 4") || !strings.Contains(failure.Log, "bad login [redacted]") {
			t.Errorf("got %q, %v", log, err)
		}
	}, sandbox.Bubblewrap, sandbox.Wrapper, sandbox.None)
}

// crashing is a service that fails once the checkout has a file named crash.
var crashing = config.JobService{
	Name: "db", Ready: "test -e up",
	Run: `touch up; until test -e "$(dirname "$(readlink README)")/crash"; do sleep 0.02; done; echo out of memory; exit 4`,
}

// crashDuring returns a script that has that service fail, and ends when the session has noticed.
func crashDuring(f *fixture, session *sandbox.Session) string {
	session.ReportTo(onWrite(func() { f.write("state/job/checkout/noticed", "") }))
	return "touch crash; until test -e noticed; do sleep 0.02; done; rm crash"
}

type onWrite func()

func (do onWrite) Write(text []byte) (int, error) {
	do()
	return len(text), nil
}

func TestAGateWhoseServiceFailedHasNoResult(t *testing.T) {
	for _, end := range []string{"true", "false"} {
		f := newFixture(t, sandbox.Bubblewrap)
		_, err := f.shell(crashDuring(f, f.open(crashing)) + "; " + end)
		if failure, ok := errors.AsType[*sandbox.ServiceError](err); !ok || !strings.Contains(failure.Log, "\nout of memory") {
			t.Errorf("a gate that ends with %s gave %v", end, err)
		}
	}
}

func TestAServiceThatAnAgentBrokeStartsAgain(t *testing.T) {
	f := newFixture(t, sandbox.Bubblewrap)
	f.agent(crashDuring(f, f.open(crashing)), sandbox.Command{})
	f.want("echo ran", "ran")
}

func TestAServerOfTheMachinesIsNeverTakenForAService(t *testing.T) {
	for _, network := range []string{config.NetworkShared, config.NetworkPrivate} {
		f := newFixture(t, sandbox.Bubblewrap)
		address := site(t)
		f.cfg.Network = network
		f.cfg.Allow = []string{address}
		f.open(config.JobService{Name: "web", Run: "sleep 100", Ready: direct + address})
		log, err := f.shell("echo ran")
		if failure, ok := errors.AsType[*sandbox.ServiceError](err); !ok || log != "" || !strings.Contains(failure.Why, "another server") {
			t.Errorf("with a %s network: %q, %v", network, log, err)
		}
	}
}

func TestAServiceWithNoCheckThatCannotStartIsNamed(t *testing.T) {
	f := newFixture(t, sandbox.Bubblewrap)
	session := f.open(config.JobService{Name: "db", Run: "no-such-server"})
	session.ReportTo(onWrite(func() { f.write("state/job/checkout/noticed", "") }))
	_, err := f.shell("until test -e noticed; do sleep 0.02; done")
	if failure, ok := errors.AsType[*sandbox.ServiceError](err); !ok || !strings.Contains(failure.Log, "not found") {
		t.Errorf("got %v", err)
	}
}

func TestJobsWithServicesOnTheMachinesPortsTakeTurns(t *testing.T) {
	f := newFixture(t, sandbox.None)
	f.opts.ServicesLock = filepath.Join(f.home, "services.lock")
	service := config.JobService{Name: "idle", Run: "true"}
	first := f.open(service)
	f.want("true", "")
	second := f.anotherJob(service).ws.Session
	impatient, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if second.TakeTurn(impatient) == nil {
		t.Error("two jobs had their turn at once")
	}
	first.Close()
	must(t, second.TakeTurn(t.Context()))
}
