package workflows

import (
	"os"
	"testing"
)

func TestWhichWorkflowsAPullRequestStarts(t *testing.T) {
	pull := Pull{Base: "main", Branch: "threadsmith/1-greet", Changed: []string{"docs/a.md", "web/lib/price.js"}}
	for text, want := range map[string]bool{
		"on: push":                     true,
		`"on": [issues, pull_request]`: true,
		"on:\n  pull_request:\n  schedule: [{a: b}]": true,
		"on: {pull_request_target: {}}":              true,
		"on: {schedule: [{cron: '0 0 * * *'}]}":      false,
		"on: workflow_dispatch\n# on: push":          false,
		"on: issues\nenv:\n  push: x":                false,
		"on: [push":                                  false,

		"on: {push: {tags: ['v*']}}":                                false,
		"on: {push: {tags: ['v*'], branches: ['**']}}":              true,
		"on: {push: {branches: main}}":                              false,
		"on: {push: {branches: ['*']}}":                             false,
		"on: {push: {branches: ['**', '!threadsmith/**']}}":         false,
		"on: {push: {branches-ignore: [main]}}":                     true,
		"on: {pull_request: {branches: ['ma[a-z]+']}}":              true,
		"on: {pull_request: {branches: ['release/**']}}":            false,
		"on: {pull_request: {types: [closed]}}":                     false,
		"on: {pull_request: {types: [opened, labeled]}}":            true,
		"on: {pull_request: {paths: ['**.js']}}":                    true,
		"on: {pull_request: {paths: ['api/**']}}":                   false,
		"on: {pull_request: {paths-ignore: ['docs/**']}}":           true,
		"on: {pull_request: {paths-ignore: ['**/*.md', web/**]}}":   false,
		"on: {push: &only {branches: [main]}, pull_request: *only}": true,

		"on: push\njobs: {a: {steps: [{uses: acme/threadsmith@v1}]}}":                        false,
		"on: push\njobs: {a: {steps: [{run: threadsmith scan}]}}":                            false,
		"on: push\njobs: {a: {steps: [{run: threadsmith scan}]}, b: {steps: [{run: make}]}}": true,
	} {
		if got := Starts(".github/workflows/ci.yml", text, pull); got != want {
			t.Errorf("got %t for:\n%s", got, text)
		}
	}
	if Starts(".github/workflows/README.md", "on: push", pull) || !Starts("Jenkinsfile", "", pull) {
		t.Error("a file was taken for the wrong kind")
	}
	if Starts(".github/workflows/ci.yml", "on: push", Pull{Base: "main"}) {
		t.Error("a push to a fork started a workflow here")
	}
}

func TestWhichGitLabPipelinesHaveJobs(t *testing.T) {
	for text, want := range map[string]bool{
		"test: {script: [make]}": true,
		"stages: [a]\n.base: {script: [make]}\nthreadsmith: {script: [x]}": false,
		"include: [{local: .gitlab/threadsmith.yml}]":                      false,
		"include: [.gitlab/threadsmith.yml, {template: Go.gitlab-ci.yml}]": true,

		"a: {only: [tags]}":                                                     false,
		"a: {only: [tags]}\nb: {script: [make]}":                                true,
		"a: {only: [main, merge_requests]}":                                     true,
		"a: {only: {changes: [a.go]}}":                                          true,
		"a: {rules: [{if: $CI_COMMIT_TAG}]}":                                    false,
		"a: {rules: [{if: '$CI_COMMIT_TAG =~ /^v\\d+/'}]}":                      false,
		"a: {rules: [{if: $CI_COMMIT_TAG == null}]}":                            true,
		"a: {rules: [{if: $CI_COMMIT_TAG, when: never}, {when: always}]}":       true,
		"a: {rules: [{if: $CI_COMMIT_TAG || $CI_MERGE_REQUEST_ID}]}":            true,
		"a: {rules: [{if: $A && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH}]}":     false,
		"a: {rules: [{if: $CI_COMMIT_BRANCH != $CI_DEFAULT_BRANCH}]}":           true,
		"a: {rules: [{if: '($A && $CI_COMMIT_TAG && $B) || $C'}]}":              true,
		"a: {rules: [!reference [.b, rules]]}":                                  true,
		".b: &b {only: [tags]}\na: {<<: *b}":                                    false,
		"workflow: {rules: [{if: $CI_PIPELINE_SOURCE == \"schedule\"}]}\na: {}": false,
		"workflow: {name: CI}\na: {}":                                           true,
	} {
		if got := Starts(".gitlab-ci.yml", text, Pull{}); got != want {
			t.Errorf("got %t for:\n%s", got, text)
		}
	}
}

// GitLab's job has a project of its own, so its file is never among the project's.
func TestTheShippedWorkflowsAreNotTheProjectsCI(t *testing.T) {
	for name, path := range map[string]string{
		"github": ".github/workflows/a.yml", "gitea": ".gitea/workflows/a.yml",
	} {
		text, err := os.ReadFile("../../deploy/workflows/" + name + ".yml")
		if err != nil || Starts(path, string(text), Pull{Base: "main", Branch: "work"}) {
			t.Errorf("%s counts as CI (%v)", name, err)
		}
	}
}
