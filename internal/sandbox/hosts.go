package sandbox

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"threadsmith/internal/egress"
	"threadsmith/internal/lists"
	"threadsmith/internal/registry"
	"threadsmith/internal/secrets"
)

// jobPass covers the registries and sandbox.allow. What takes time to learn is asked only when a command wants a host that
// is not known yet.
func (s *Session) jobPass() (egress.Pass, error) {
	if s.job.bare {
		return egress.Pass{Refused: func(egress.Target) {}}, nil
	}
	pass := egress.Pass{Refused: func(target egress.Target) { s.refusals.add(Refusal{Entry: target.Entry(), Key: jobList}) }}
	env := s.box.jobEnv()
	ofBase, err := s.job.Base.Settings(s.alive)
	if err != nil {
		return pass, err
	}
	mirrors := slices.Concat(registry.OfOperator(env), ofBase)
	pass.Rules = egress.ParseRules(s.box.cfg.Allow, registry.Entries(mirrors))
	allOfBase := sync.OnceValue(func() []registry.Source {
		sources, _ := s.job.Base.All(s.alive) // A host that is missed is refused by name.
		return sources
	})
	pass.More = slices.Concat(s.box.toolchainRules, []func() egress.Rules{
		sync.OnceValue(func() egress.Rules {
			storage, _ := s.job.Base.Storage(s.alive, env)
			return egress.ParseRules(registry.Entries(allOfBase()), storage)
		}),
		sync.OnceValue(func() egress.Rules {
			transport := &http.Transport{Proxy: func(r *http.Request) (*url.URL, error) { return s.box.gateway.Upstream(r.URL) }}
			defer transport.CloseIdleConnections()
			return egress.ParseRules(registry.DownloadHosts(s.alive, transport, slices.Concat(mirrors, allOfBase())))
		}),
	})
	return pass, nil
}

// askToolchains prepares the questions to the tools. Each is put when its answer is first needed, and again only if it could not be.
func (s *Sandbox) askToolchains() (answers []func() egress.Rules) {
	for _, question := range registry.Questions() {
		var asking sync.Mutex
		var rules egress.Rules
		answered := false
		answers = append(answers, func() egress.Rules {
			asking.Lock()
			defer asking.Unlock()
			if !answered {
				ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
				defer cancel()
				output, err := s.runAside(ctx, "exec 2>/dev/null\n"+string(question)+"\nexit 0")
				rules = egress.ParseRules(registry.Entries(registry.Answer(output)))
				answered = err == nil
			}
			return rules
		})
	}
	return answers
}

// The keys of the config that allow a host.
const (
	jobList   = "sandbox.allow"
	agentList = "agent.allow"
)

// Refusal is a host that a command was kept from.
type Refusal struct {
	// Entry would allow it, in the list that Key names.
	Entry, Key string
}

// Refusals lists hosts in the order in which they were first refused.
type Refusals []Refusal

// Hosts names each host once.
func (all Refusals) Hosts() []string {
	var hosts []string
	for _, refusal := range all {
		if !slices.Contains(hosts, refusal.Entry) {
			hosts = append(hosts, refusal.Entry)
		}
	}
	return hosts
}

// Lines gives what to add to the config to allow them all, as lines of YAML.
func (all Refusals) Lines() []string {
	var lines []string
	for _, key := range []string{jobList, agentList} {
		var entries []string
		for _, refusal := range all {
			if refusal.Key == key {
				entries = append(entries, strconv.Quote(refusal.Entry))
			}
		}
		if section, list, _ := strings.Cut(key, "."); entries != nil {
			lines = append(lines, fmt.Sprintf("%s: {%s: [%s]}", section, list, strings.Join(entries, ", ")))
		}
	}
	return lines
}

// OfCommands leaves out what was refused to an agent.
func (all Refusals) OfCommands() Refusals {
	return lists.Keep(all, func(refusal Refusal) bool { return refusal.Key == jobList })
}

func (all Refusals) String() string {
	return fmt.Sprintf("the sandbox refused %s; to allow that, add %s", strings.Join(all.Hosts(), ", "), strings.Join(all.Lines(), " and "))
}

// Refused lists the hosts that the job's commands were kept from.
func (s *Session) Refused() Refusals {
	s.refusals.mu.Lock()
	defer s.refusals.mu.Unlock()
	return slices.Clone(s.refusals.seen)
}

// refusals tells of each refused host once.
type refusals struct {
	log        *slog.Logger
	transcript *transcript
	secrets    *secrets.Set

	mu   sync.Mutex
	seen Refusals
}

func (r *refusals) add(refusal Refusal) {
	// Each list has room of its own, so that an agent's browsing cannot crowd out what a gate lacked.
	const mostNamed = 20
	refusal.Entry = r.secrets.Redact(refusal.Entry)
	r.mu.Lock()
	defer r.mu.Unlock()
	sameList := lists.Keep(r.seen, func(other Refusal) bool { return other.Key == refusal.Key })
	if len(sameList) >= mostNamed || slices.Contains(sameList, refusal) {
		return
	}
	r.seen = append(r.seen, refusal)
	r.log.Warn("the sandbox refused a host", "host", refusal.Entry, "to_allow", Refusals{refusal}.Lines()[0])
	r.transcript.note(Refusals{refusal}.String())
}
