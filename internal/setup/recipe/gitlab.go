package recipe

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"go.yaml.in/yaml/v3"
)

// pipeline is GitLab's CI file, with the files of the repository that it includes.
type pipeline struct {
	// names lists the top-level keys in order, and files says where each stands.
	names []string
	nodes map[string]yaml.Node
	files map[string]string
}

// gitlabSettings holds the keys of one job, template or set of defaults.
type gitlabSettings map[string]yaml.Node

func (t tree) gitlabJobs() (jobs []job) {
	p := &pipeline{nodes: map[string]yaml.Node{}, files: map[string]string{}}
	p.include(t, ".gitlab-ci.yml", 0)
	defaults := gitlabSettings{"before_script": p.nodes["before_script"], "services": p.nodes["services"]}
	maps.Copy(defaults, decodeNode[gitlabSettings](p.nodes["default"]))
	for _, name := range p.names {
		settings := maps.Clone(defaults)
		env := gitlabVariables(p.nodes["variables"])
		p.inherit(name, settings, env, 0)
		script := p.lines(settings["script"], 0)
		if strings.HasPrefix(name, ".") || len(script) == 0 || ships(name) || !settings.checksChanges() {
			continue
		}
		// All of a job's lines run in one shell.
		script = append(p.lines(settings["before_script"], 0), script...)
		found := job{from: p.files[name] + ", job " + name, steps: []step{{script: strings.Join(script, "\n"), env: env}}}
		for _, node := range decodeNode[[]yaml.Node](settings["services"]) {
			service := decodeNode[struct {
				Name, Alias string
				Variables   variables
			}](node)
			image := cmp.Or(service.Name, node.Value)
			alias := cmp.Or(service.Alias, imageName(image))
			found.containers = append(found.containers, container{image: image, alias: alias, env: env.with(service.Variables)})
		}
		jobs = append(jobs, found)
	}
	return jobs
}

func (p *pipeline) include(t tree, file string, depth int) {
	text := t.text(file)
	// A header that declares inputs is a document of its own.
	if header, rest, found := strings.Cut(text, "\n---\n"); found && strings.Contains(header, "spec:") {
		text = rest
	}
	document := decodeYAML[yaml.Node](text)
	if len(document.Content) == 0 || depth > deepest {
		return
	}
	top := *document.Content[0]
	includes := decodeNode[gitlabSettings](top)["include"]
	items := []yaml.Node{includes}
	if includes.Kind == yaml.SequenceNode {
		items = decodeNode[[]yaml.Node](includes)
	}
	for _, item := range items {
		pattern := cmp.Or(decodeNode[struct{ Local string }](item).Local, item.Value)
		// A remote file's address finds nothing here.
		matches, _ := doublestar.Glob(t.files, strings.ReplaceAll(strings.TrimPrefix(pattern, "/"), "**.", "**/*."))
		for _, included := range matches {
			p.include(t, included, depth+1)
		}
	}
	for name, node := range entries(top) {
		if !slices.Contains(p.names, name) {
			p.names = append(p.names, name)
		}
		p.nodes[name] = node
		p.files[name] = file
	}
}

// inherit adds the keys and the variables of a job, after those of the templates that it extends.
func (p *pipeline) inherit(name string, settings gitlabSettings, env variables, depth int) {
	if depth > deepest {
		return
	}
	own := decodeNode[gitlabSettings](p.nodes[name])
	for _, template := range decodeNode[words](own["extends"]) {
		p.inherit(template, settings, env, depth+1)
	}
	maps.Copy(settings, own)
	maps.Copy(env, gitlabVariables(own["variables"]))
}

func gitlabVariables(node yaml.Node) variables {
	env := variables{}
	for name, setting := range decodeNode[gitlabSettings](node) {
		env[name] = cmp.Or(decodeNode[string](setting), decodeNode[struct{ Value string }](setting).Value)
	}
	return env
}

// lines flattens a script, and follows its references.
func (p *pipeline) lines(node yaml.Node, depth int) (lines []string) {
	switch {
	case depth > deepest:
	case node.Kind == yaml.AliasNode:
		return p.lines(*node.Alias, depth+1)
	case node.Kind == yaml.ScalarNode:
		return []string{node.Value}
	case node.Tag == "!reference" && len(node.Content) == 2:
		template := decodeNode[gitlabSettings](p.nodes[node.Content[0].Value])
		return p.lines(template[node.Content[1].Value], depth+1)
	case node.Kind == yaml.SequenceNode:
		for _, item := range node.Content {
			lines = append(lines, p.lines(*item, depth)...)
		}
	}
	return lines
}

// checksChanges reports whether a job must pass on a merge request, as far as that can be seen without running its rules.
func (s gitlabSettings) checksChanges() bool {
	text := func(key string) string { return decodeNode[string](s[key]) }
	if _, deploys := s["environment"]; deploys || text("when") == "manual" || text("allow_failure") == "true" || ships(text("stage")) {
		return false
	}
	if only := decodeNode[words](s["only"]); len(only) > 0 {
		return slices.Contains(only, "merge_requests") || slices.Contains(only, "branches")
	}
	type rule struct{ If, When string }
	rules := decodeNode[[]rule](s["rules"])
	return len(rules) == 0 || slices.ContainsFunc(rules, func(r rule) bool {
		forOthers := strings.Contains(r.If, "TAG") || strings.Contains(r.If, "schedule") || strings.Contains(r.If, "BRANCH ==")
		return r.When != "never" && r.When != "manual" && (!forOthers || strings.Contains(strings.ToLower(r.If), "merge_request"))
	})
}
