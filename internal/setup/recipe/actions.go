package recipe

import (
	"cmp"
	"iter"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"threadsmith/internal/lists"
	"threadsmith/internal/workflows"
)

// workflow is a file of GitHub's, Gitea's or Forgejo's Actions.
type workflow struct {
	On struct {
		Call struct{ Inputs inputs } `yaml:"workflow_call"`
	}
	Env      variables
	Defaults runDefaults
	Jobs     yaml.Node
}

type inputs map[string]struct{ Default string }

type runDefaults struct {
	Run struct {
		Dir string `yaml:"working-directory"`
	}
}

type actionsJob struct {
	If, Uses    string
	With, Env   variables
	RunsOn      words  `yaml:"runs-on"`
	MayFail     string `yaml:"continue-on-error"`
	Environment yaml.Node
	Defaults    runDefaults
	Strategy    struct{ Matrix yaml.Node }
	Services    map[string]struct {
		Image string
		Env   variables
		Ports []string
	}
	Steps []actionsStep
}

type actionsStep struct {
	If, Uses, Run, Shell string
	With, Env            variables
	Dir                  string `yaml:"working-directory"`
	MayFail              string `yaml:"continue-on-error"`
}

// deepest bounds how far workflows, actions and templates are followed into each other.
const deepest = 5

// actionsJobs reads the workflows that a usual pull request starts. If there are none, it reads those of the default branch.
func (t tree) actionsJobs(defaultBranch string) (jobs []job) {
	paths := t.workflowFiles()
	if len(paths) == 0 {
		return nil
	}
	changed := t.sources()
	for _, start := range []struct{ event, branch, ref string }{
		{"pull_request", "a-change", "refs/pull/1/merge"},
		{"push", defaultBranch, "refs/heads/" + defaultBranch},
	} {
		known := contexts{"github.event_name": start.event, "github.ref": start.ref, "runner.os": "Linux"}
		if start.event == "pull_request" {
			maps.Copy(known, endsOfPull(defaultBranch))
		}
		pull := workflows.Pull{Base: defaultBranch, Branch: start.branch, Changed: changed}
		for _, file := range paths {
			if workflows.Starts(file, t.text(file), pull) {
				jobs = append(jobs, t.workflowJobs(file, known, nil, 0)...)
			}
		}
		if slices.ContainsFunc(jobs, func(j job) bool { return len(j.steps) > 0 }) {
			break
		}
	}
	return jobs
}

func (t tree) workflowFiles() []string {
	return lists.Keep(t.glob(".*/workflows/*.y*ml"), func(file string) bool { return slices.Contains(workflows.Places(), path.Dir(file)) })
}

// endsOfPull names a pull request's two ends as a job's checkout does, for commands that check only what has changed.
func endsOfPull(base string) contexts {
	return contexts{
		"github.base_ref": base, "github.event.pull_request.base.ref": base,
		"github.event.pull_request.base.sha": "origin/" + base, "github.event.pull_request.head.sha": "HEAD",
	}
}

// entries yields the keys and values of a map in YAML, in the file's order.
func entries(node yaml.Node) iter.Seq2[string, yaml.Node] {
	return func(yield func(string, yaml.Node) bool) {
		for i := 0; node.Kind == yaml.MappingNode && i+1 < len(node.Content); i += 2 {
			if !yield(node.Content[i].Value, *node.Content[i+1]) {
				return
			}
		}
	}
}

var otherSystem = regexp.MustCompile(`(?i)windows|macos`)

func (t tree) workflowJobs(file string, outer contexts, given variables, depth int) (jobs []job) {
	w := decodeYAML[workflow](t.text(file))
	outer = outer.withInputs(w.On.Call.Inputs, given)
	for name, node := range entries(w.Jobs) {
		found := decodeNode[actionsJob](node)
		known := outer.withMatrix(found.Strategy.Matrix)
		onLinux := !otherSystem.MatchString(known.expand(strings.Join(found.RunsOn, " ")))
		if !onLinux || !known.mayHold(found.If) || known.parse(found.MayFail).isTrue() || !found.Environment.IsZero() || ships(name) {
			continue
		}
		if called, isLocal := strings.CutPrefix(found.Uses, "./"); isLocal && depth < deepest {
			jobs = append(jobs, t.workflowJobs(called, known, known.expandAll(found.With), depth+1)...)
			continue
		}
		reader := actionsReader{tree: t, job: &job{from: file + ", job " + name}, dir: cmp.Or(found.Defaults.Run.Dir, w.Defaults.Run.Dir)}
		env := known.expandAll(w.Env.with(found.Env))
		reader.read(found.Steps, known, env, depth)
		for _, alias := range slices.Sorted(maps.Keys(found.Services)) {
			s := found.Services[alias]
			ports := lists.Map(s.Ports, known.expand)
			reader.job.containers = append(reader.job.containers, container{known.expand(s.Image), alias, known.expandAll(s.Env), ports})
		}
		jobs = append(jobs, *reader.job)
	}
	return jobs
}

// actionsReader adds steps to one job.
type actionsReader struct {
	tree tree
	job  *job
	// dir is where a step runs unless it names a folder.
	dir string
}

func (r actionsReader) read(steps []actionsStep, outer contexts, outerEnv variables, depth int) {
	for _, s := range steps {
		env := outerEnv.with(outer.with("env", outerEnv).expandAll(s.Env))
		known := outer.with("env", env)
		if !known.mayHold(s.If) || known.parse(s.MayFail).isTrue() {
			continue
		}
		given := known.expandAll(s.With)
		action, _, _ := strings.Cut(strings.ToLower(s.Uses), "@")
		switch shell, _, _ := strings.Cut(s.Shell, " "); {
		case s.Run != "" && slices.Contains([]string{"", "bash", "sh"}, shell):
			r.job.steps = append(r.job.steps, step{script: known.expand(s.Run), dir: known.expand(cmp.Or(s.Dir, r.dir)), env: env})
		case strings.HasPrefix(action, "./") && depth < deepest:
			local := decodeYAML[struct {
				Inputs inputs
				Runs   struct{ Steps []actionsStep }
			}](cmp.Or(r.tree.text(s.Uses, "action.yml"), r.tree.text(s.Uses, "action.yaml")))
			actionsReader{tree: r.tree, job: r.job}.read(local.Runs.Steps, known.withInputs(local.Inputs, given), env, depth+1)
		case action == "supercharge/redis-github-action" || action == "shogo82148/actions-setup-redis":
			r.job.containers = append(r.job.containers, container{image: "redis", ports: strings.Fields(given["redis-port"])})
		default:
			r.job.steps = append(r.job.steps, step{script: commandOf(action, given), dir: given["working-directory"], env: env})
		}
	}
}

// commandOf gives the command that a well-known action runs, or nothing.
func commandOf(action string, given variables) string {
	switch action {
	case "golangci/golangci-lint-action":
		return "golangci-lint run " + given["args"]
	case "dominikh/staticcheck-action":
		return "staticcheck ./..."
	case "astral-sh/ruff-action", "chartboost/ruff-action":
		return "ruff " + cmp.Or(given["args"], "check") + " " + given["src"]
	case "psf/black":
		return "black " + cmp.Or(given["options"], "--check --diff") + " " + cmp.Or(given["src"], ".")
	case "pre-commit/action":
		return "pre-commit run " + cmp.Or(given["extra_args"], "--all-files")
	case "actions-rs/cargo":
		return "cargo " + given["command"] + " " + given["args"]
	case "gradle/gradle-build-action":
		if given["arguments"] != "" {
			return "./gradlew " + strings.Join(strings.Fields(given["arguments"]), " ")
		}
	case "ruby/setup-ruby":
		if given["bundler-cache"] == "true" {
			return "bundle install"
		}
	}
	return ""
}

// with returns a copy that also knows the values of one context, apart from those that only CI would know.
func (c contexts) with(context string, values variables) contexts {
	more := maps.Clone(c)
	for name, text := range values {
		if !strings.Contains(text, unknownValue) {
			more[context+"."+strings.ToLower(name)] = text
		}
	}
	return more
}

func (c contexts) withInputs(declared inputs, given variables) contexts {
	defaults := variables{}
	for name, input := range declared {
		defaults[name] = c.expand(input.Default)
	}
	return c.with("inputs", defaults.with(given))
}

func (c contexts) expandAll(values variables) variables {
	expanded := variables{}
	for name, text := range values {
		expanded[name] = c.expand(text)
	}
	return expanded
}

// unknownMatrix is set among the contexts if a matrix is made while CI runs.
const unknownMatrix = "unknown matrix"

// withMatrix chooses the first of a matrix's combinations that runs on Linux.
func (c contexts) withMatrix(matrix yaml.Node) contexts {
	chosen := variables{}
	isComputed := matrix.Kind == yaml.ScalarNode
	var included []yaml.Node
	for axis, values := range entries(matrix) {
		isComputed = isComputed || values.Kind == yaml.ScalarNode
		onLinux := lists.Keep(decodeNode[[]yaml.Node](values), func(choice yaml.Node) bool {
			return !slices.ContainsFunc(slices.Collect(maps.Values(flatten("", choice))), otherSystem.MatchString)
		})
		switch {
		case axis == "include":
			included = onLinux
		case axis != "exclude" && len(values.Content) > 0:
			maps.Copy(chosen, flatten(axis, append(onLinux, *values.Content[0])[0]))
		}
	}
	if len(chosen) == 0 {
		// With no axes, each entry is a combination of its own.
		included = lists.First(included, 1)
	}
	for _, extra := range included {
		values := flatten("", extra)
		// An entry adds to the combination only if it changes nothing of it.
		if maps.Equal(chosen.with(values), values.with(chosen)) {
			chosen = chosen.with(values)
		}
	}
	known := c.with("matrix", c.expandAll(chosen))
	if isComputed {
		known[unknownMatrix] = "true"
	}
	return known
}

// flatten names each value in some nested maps by its dotted path.
func flatten(name string, node yaml.Node) variables {
	if node.Kind != yaml.MappingNode {
		return variables{name: decodeNode[string](node)}
	}
	values := variables{}
	for key, child := range entries(node) {
		maps.Copy(values, flatten(strings.TrimPrefix(name+"."+key, "."), child))
	}
	return values
}
