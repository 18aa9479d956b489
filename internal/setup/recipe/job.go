package recipe

import (
	"slices"
	"strings"

	"threadsmith/internal/lists"
)

// job is some steps that run in order on one machine.
type job struct {
	// from says where in the repository it stands.
	from       string
	steps      []step
	containers []container
	// isGuess is set on a job that no CI runs, and that is made of the usual commands for a build file.
	isGuess bool
}

// addJob adds the checks of a job that the recipe lacks, with the setup and the services that they need.
func (f *finder) addJob(j job) {
	commands := f.runnable(j)
	var added []command
	gates := group(commands)
	if len(gates) > 0 {
		f.addContainers(j)
	}
	for _, gate := range gates {
		isKnown := func(c command) bool { return f.hasGate(c.sameAs) }
		if len(lists.Keep(gate, isKnown)) == len(gate) {
			continue
		}
		f.gates = append(f.gates, gate)
		added = append(added, gate...)
	}
	if len(added) == 0 {
		return
	}
	setup := lists.Keep(commands, func(c command) bool { return c.purpose() == installs })
	f.addSetup(setup)
	for _, c := range added {
		f.addSetup(c.tools)
	}
}

// gate is some commands that must run together.
type gate []command

func (g gate) entry() Entry {
	if len(g) == 1 {
		return Entry{Run: g[0].String(), From: g[0].from}
	}
	return Entry{Run: strings.Join(lists.Map(g, command.enclosed), " && "), From: g[0].from}
}

// cost ranks the gates, since they run in the written order: those that only read, then builds, then tests.
func (g gate) cost() int {
	switch {
	case slices.ContainsFunc(g, command.runsTests):
		return 2
	case hasAny(g[0].words(), prepareWords):
		return 1
	}
	return 0
}

// hasGate reports whether any command of any gate fits.
func (f *finder) hasGate(fits func(command) bool) bool {
	return slices.ContainsFunc(f.gates, func(g gate) bool { return slices.ContainsFunc(g, fits) })
}

// group sorts a job's commands into gates. Those are put in another order later, so all that follows a preparation stays with it.
func group(commands []command) (gates []gate) {
	prepared := false
	for _, c := range commands {
		switch purpose := c.purpose(); {
		case purpose == installs:
		case len(gates) > 0 && (prepared || purpose == summarises):
			gates[len(gates)-1] = append(gates[len(gates)-1], c)
		case purpose != summarises:
			gates = append(gates, gate{c})
			prepared = purpose == prepares
		}
	}
	return gates
}

// runnable returns the commands of a job that the recipe can use, and notes why the rest cannot run.
func (f *finder) runnable(j job) (commands []command) {
	var all []command
	for _, s := range j.steps {
		s.env = j.pointAtLoopback(s.env)
		all = append(all, s.split(j.from)...)
	}
	m := machine{tree: f.tree, installed: f.installed}
	isWhole := true
	// What a job installs is not missed if the job checks nothing.
	isMissed := slices.ContainsFunc(all, func(c command) bool { return c.purpose() == checks || c.purpose() == prepares }) || j.isGuess
	for _, c := range all {
		switch c.purpose() {
		case other:
			continue
		case installsTool:
			m.tools = append(m.tools, c)
			continue
		}
		if why := m.admit(&c); why != "" {
			if isMissed {
				f.omit(Omission{Entry{Run: strings.ReplaceAll(c.text, unknownValue, "${{ … }}"), From: j.from}, why})
			}
			isWhole = false
			continue
		}
		// What it would summarise may have been left out.
		if !isWhole && c.purpose() == summarises {
			continue
		}
		if c.purpose() == installs {
			m.installs = append(m.installs, c)
		}
		commands = append(commands, c)
	}
	// A job that has lost all of its checks has nothing to prepare for.
	if !isWhole && !slices.ContainsFunc(commands, func(c command) bool { return c.purpose() == checks }) {
		return nil
	}
	return commands
}
