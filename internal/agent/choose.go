package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"threadsmith/config"
)

// The kinds of agent.
const (
	kindClaude  = "claude"
	kindCodex   = "codex"
	kindACP     = "acp"
	kindCommand = "command"
)

// product is what the bridge knows about one agent program.
type product struct {
	name string
	kind string
	// program recognises an ACP agent among the words of the operator's command.
	program *regexp.Regexp
	// args follow its name, unless the operator gives a command.
	args []string
	// keys are the variables that authenticate it, and never reach it. settings are patterns of those that are passed.
	keys, settings []string
	// connect puts the operator's account on the route, if it finds one.
	connect func(context.Context, *run) error
	// hosts are those that it may reach by itself if not.
	hosts []string
	// sessionFiles are globs in its home for all that it needs to resume. Without any, it is never resumed.
	sessionFiles []string
	loginAdvice  string
	drive        driver
}

// products lists the known programs, in the order in which they are looked for.
func products() []product {
	return []product{claudeCode(), codex(), geminiCLI(), openCode()}
}

// choice is the agent of one job.
type choice struct {
	config  config.Agent
	product product
	// detected is set if the program was found on PATH, and not named by the operator.
	detected bool
}

func (c choice) String() string {
	if c.product.name == "" {
		return "no agent found"
	}
	var details []string
	if c.config.Model != "" {
		details = append(details, c.config.Model)
	}
	if c.detected {
		details = append(details, "found on PATH")
	}
	if len(details) == 0 {
		return c.product.name
	}
	return fmt.Sprintf("%s (%s)", c.product.name, strings.Join(details, ", "))
}

// choose finds the program for a job: the one that the config names, or else the first known one on PATH.
func (r *Runner) choose(job Job) (choice, error) {
	c := choice{config: r.cfg.For(string(job))}
	candidates := slices.DeleteFunc(products(), func(p product) bool { return c.config.Kind != "" && p.kind != c.config.Kind })
	switch {
	case len(c.config.Command) > 0:
		c.config.Kind = cmp.Or(c.config.Kind, kindCommand)
		c.product = recognise(c.config, candidates)
	case c.config.Kind == kindClaude || c.config.Kind == kindCodex:
		c.product = candidates[0]
	default:
		found := slices.IndexFunc(candidates, func(p product) bool {
			_, err := exec.LookPath(p.name)
			return err == nil
		})
		if found < 0 {
			return c, noAgent(c.config.Kind, candidates)
		}
		c.product = candidates[found]
		c.detected = true
	}
	c.config.Kind = c.product.kind
	if len(c.config.Command) == 0 {
		c.config.Command = append([]string{c.product.name}, c.product.args...)
	}
	if _, err := r.box.Find(c.config.Command[0]); err != nil {
		advice := "install it, or correct agent.command"
		if errors.Is(err, fs.ErrPermission) {
			advice = "make it executable with chmod +x"
		}
		return c, unavailablef(shortPause, "the agent cannot be started (%v): %s", err, advice)
	}
	return c, nil
}

// recognise finds the product that the operator's command starts.
func recognise(cfg config.Agent, candidates []product) product {
	name := filepath.Base(cfg.Command[0])
	switch cfg.Kind {
	case kindClaude, kindCodex:
		return candidates[0]
	case kindACP:
		for _, p := range candidates {
			// The program may be an argument, as in npx opencode-ai@1 acp.
			if slices.ContainsFunc(cfg.Command, func(word string) bool { return p.program.MatchString(filepath.Base(word)) }) {
				return p
			}
		}
		return product{name: name, kind: kindACP, drive: driveACP, loginAdvice: "name its key in agent.env, or its login in agent.mounts"}
	default:
		return product{name: "the command " + name, kind: kindCommand, drive: driveCommand}
	}
}

func noAgent(kind string, candidates []product) error {
	if len(candidates) == 0 {
		return unavailablef(shortPause, "agent.kind %s needs agent.command", kind)
	}
	var names []string
	for _, p := range candidates {
		names = append(names, p.name)
	}
	const advice = "no coding agent is on PATH; install one of %s, or set agent.command in the config"
	return unavailablef(shortPause, advice, strings.Join(names, ", "))
}
