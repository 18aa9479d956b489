package workflows

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"threadsmith/internal/lists"
)

// gitlabKeywords are the keys at the top of a pipeline's file that are not jobs.
var gitlabKeywords = []string{
	"default", "stages", "variables", "workflow", "spec", "image", "services", "cache", "before_script", "after_script",
}

// gitlabStarts reports whether a pipeline has or includes a job, other than the bridge's, that a merge request may start.
func gitlabStarts(text string) bool {
	var top map[string]yaml.Node
	if yaml.Unmarshal([]byte(text), &top) != nil {
		// GitLab reports a pipeline that it cannot read as failed.
		return true
	}
	if whole, isSet := top["workflow"]; isSet && !mayRun(&whole) {
		return false
	}
	for key, value := range top {
		switch {
		case key == "include":
			if !includesOnlyOwn(&value) {
				return true
			}
		case key == "spec":
			// The jobs are in a second document.
			return true
		case strings.HasPrefix(key, "."), slices.Contains(gitlabKeywords, key), strings.HasPrefix(key, ownName):
		case mayRun(&value):
			return true
		}
	}
	return false
}

func includesOnlyOwn(node *yaml.Node) bool {
	isOwn := func(part *yaml.Node) bool { return strings.Contains(part.Value, ownName) }
	if node.Kind == yaml.SequenceNode {
		return len(lists.Keep(node.Content, includesOnlyOwn)) == len(node.Content)
	}
	return isOwn(node) || slices.ContainsFunc(node.Content, isOwn)
}

type gitlabRule struct{ If, When string }

// otherRefs are the words under `only` that never stand for a merge request or its branch.
var otherRefs = []string{"tags", "schedules", "web", "api", "triggers", "pipelines", "chat", "main", "master"}

// mayRun reports whether the rules of a job, or of the whole pipeline, leave room for a merge request or its branch.
// It says yes to rules that come from elsewhere, and to any form that it does not know.
func mayRun(node *yaml.Node) bool {
	var limits struct {
		Only  names
		Rules []gitlabRule
	}
	if node.Decode(&limits) != nil {
		return true
	}
	if len(limits.Only) > 0 {
		return slices.ContainsFunc(limits.Only, func(ref string) bool { return !slices.Contains(otherRefs, ref) })
	}
	return len(limits.Rules) == 0 || slices.ContainsFunc(limits.Rules, func(rule gitlabRule) bool {
		return rule.When != "never" && mayHold(rule.If)
	})
}

// forOthers matches the usual comparisons that hold only for a tag, the default branch, or a pipeline that no push has started.
var forOthers = regexp.MustCompile(`^\s*(?:` + strings.Join([]string{
	`\$CI_COMMIT_TAG(?:\s*!=\s*null|\s*=~\s*/\^v[^/]*/)?`,
	`\$CI_COMMIT_(?:BRANCH|REF_NAME)\s*==\s*(?:\$CI_DEFAULT_BRANCH|["'](?:main|master)["'])`,
	`\$CI_PIPELINE_SOURCE\s*==\s*["'](?:schedule|web|api|trigger|pipeline|chat)["']`,
}, "|") + `)\s*$`)

// mayHold reports whether a rule's condition can be true for a merge request or its branch.
func mayHold(condition string) bool {
	if strings.Contains(condition, "(") {
		return true
	}
	for alternative := range strings.SplitSeq(condition, "||") {
		if !slices.ContainsFunc(strings.Split(alternative, "&&"), forOthers.MatchString) {
			return true
		}
	}
	return false
}
