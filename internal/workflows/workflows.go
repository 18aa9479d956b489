// Package workflows reads a repository's CI files, to tell whether CI will run on a pull request. It does no I/O.
//
// Where a file leaves that open, the answer is yes: a needless wait costs less than a verdict that comes before CI's.
// The jobs that run the bridge itself never count.
package workflows

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"threadsmith/internal/scope"
)

const gitlabFile = ".gitlab-ci.yml"

var (
	actionsFolders = []string{".github/workflows", ".gitea/workflows", ".forgejo/workflows"}
	otherServices  = []string{
		".circleci/config.yml", ".drone.yml", ".woodpecker", ".woodpecker.yml", ".buildkite", ".travis.yml", "Jenkinsfile",
		"azure-pipelines.yml",
	}
)

// Places lists the files and folders that set CI up.
func Places() []string { return slices.Concat(actionsFolders, otherServices, []string{gitlabFile}) }

// Pull is what decides whether a pull request starts a workflow.
type Pull struct {
	// Branch is empty for a fork, whose pushes start nothing here.
	Base, Branch string
	// Changed lists the paths that it changes.
	Changed []string
	// ActionsOff says that its repository runs no workflows, as a copy of one from GitHub often does not.
	ActionsOff bool
}

// Starts reports whether a file from one of the Places runs a job of the project's own for a pull request.
func Starts(path, text string, pull Pull) bool {
	switch {
	case path == gitlabFile:
		return gitlabStarts(text)
	case !scope.Any(actionsFolders, path):
		return true
	}
	// Hosts read no other kind of file there, and look into no folder below.
	isWorkflow := strings.Count(path, "/") == 2 && (strings.HasSuffix(path, ".yml") || strings.HasSuffix(path, ".yaml"))
	var w workflow
	if pull.ActionsOff || !isWorkflow || yaml.Unmarshal([]byte(text), &w) != nil || w.isOwn() {
		return false
	}
	for event, only := range w.On {
		if only.lets(event, pull) {
			return true
		}
	}
	return false
}

const ownName = "threadsmith"

// IsOwn reports whether a workflow or job that a host shows by this name runs the bridge.
func IsOwn(name string) bool { return name == ownName || strings.HasPrefix(name, ownName+" / ") }

// workflow is a file of GitHub's, Gitea's or Forgejo's Actions.
type workflow struct {
	Name string
	On   triggers
	Jobs map[string]struct{ Steps []step }
}

type step struct{ Uses, Run string }

var (
	ownAction  = regexp.MustCompile(`/\.?threadsmith(?:-action)?(?:@|$)`)
	ownCommand = regexp.MustCompile(`\bthreadsmith +scan\b`)
)

func (w workflow) isOwn() bool {
	runsBridge := func(s step) bool { return ownAction.MatchString(s.Uses) || ownCommand.MatchString(s.Run) }
	for _, job := range w.Jobs {
		if !slices.ContainsFunc(job.Steps, runsBridge) {
			return IsOwn(w.Name)
		}
	}
	return len(w.Jobs) > 0
}

// names is a list that may be written as its only item.
type names []string

// UnmarshalYAML implements yaml.Unmarshaler.
func (n *names) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		*n = names{node.Value}
		return nil
	}
	return node.Decode((*[]string)(n))
}

// triggers holds each event that starts a workflow, with its conditions.
type triggers map[string]conditions

// UnmarshalYAML takes one event, a list of them, or a map to their conditions.
func (t *triggers) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.MappingNode {
		return node.Decode((*map[string]conditions)(t))
	}
	var events names
	err := node.Decode(&events)
	*t = triggers{}
	for _, event := range events {
		(*t)[event] = conditions{}
	}
	return err
}

// conditions narrow an event down.
type conditions struct {
	Types, Branches, Tags, Paths names

	BranchesIgnore names `yaml:"branches-ignore"`
	TagsIgnore     names `yaml:"tags-ignore"`
	PathsIgnore    names `yaml:"paths-ignore"`
}

// UnmarshalYAML passes over what is no map, such as the list of a schedule.
func (c *conditions) UnmarshalYAML(node *yaml.Node) error {
	type plain conditions
	if node.Kind != yaml.MappingNode {
		return nil
	}
	return node.Decode((*plain)(c))
}

func (c conditions) lets(event string, pull Pull) bool {
	branch := pull.Base
	switch event {
	case "push":
		branch = pull.Branch
		onlyTags := len(c.Tags)+len(c.TagsIgnore) > 0 && len(c.Branches)+len(c.BranchesIgnore) == 0
		if onlyTags || branch == "" {
			return false
		}
	case "pull_request", "pull_request_target":
		if len(c.Types) > 0 && !slices.Contains(c.Types, "opened") && !slices.Contains(c.Types, "synchronize") {
			return false
		}
	default:
		return false
	}
	passes := func(name string, wanted, ignored names) bool {
		return (len(wanted) == 0 || wanted.match(name)) && !ignored.match(name)
	}
	pathPasses := func(path string) bool { return passes(path, c.Paths, c.PathsIgnore) }
	return passes(branch, c.Branches, c.BranchesIgnore) && (len(pull.Changed) == 0 || slices.ContainsFunc(pull.Changed, pathPasses))
}

// filterSyntax turns a quoted pattern into a regular expression. In Actions, ?, + and [] mean what they mean there.
var filterSyntax = strings.NewReplacer(`\*\*/`, `(?:.*/)?`, `\*\*`, `.*`, `\*`, `[^/]*`, `\?`, `?`, `\+`, `+`, `\[`, `[`, `\]`, `]`)

// match goes by the last pattern that fits, where one that starts with "!" excludes.
func (n names) match(name string) (matched bool) {
	for _, pattern := range n {
		pattern, excludes := strings.CutPrefix(pattern, "!")
		// A pattern that is not well formed fits nothing.
		if fits, _ := regexp.MatchString("^"+filterSyntax.Replace(regexp.QuoteMeta(pattern))+"$", name); fits {
			matched = !excludes
		}
	}
	return matched
}
