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
