package config_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"go.yaml.in/yaml/v3"

	"threadsmith/config"
)

func schemaKinds() []config.Kind {
	return []config.Kind{
		{Name: "gitea", Hosts: true, TokenEnv: []string{"GITEA_TOKEN"}},
		{Name: "jira", TokenEnv: []string{"JIRA_TOKEN"}},
	}
}

func loadError(t *testing.T, text string) error {
	file := filepath.Join(t.TempDir(), config.DefaultFile)
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	_, err := config.Load(file, schemaKinds())
	return err
}

func TestSchemaAgreesWithLoad(t *testing.T) {
	var published jsonschema.Schema
	text, err := json.Marshal(config.Schema(schemaKinds()))
	if err == nil {
		err = json.Unmarshal(text, &published)
	}
	if err != nil {
		t.Fatal(err)
	}
	schema, err := published.Resolve(&jsonschema.ResolveOptions{ValidateDefaults: true})
	if err != nil {
		t.Fatal(err)
	}
	project := func(keys string) string { return "projects: [{tracker: {kind: local}, " + keys + "}]" }
	for text, valid := range map[string]bool{
		project("name: 7, autonomy: on, setup: true, host: , trust: {approvers: lead}"): true,
		project("limits: {backoff: 0, lease: 1m 30s, ticket_usd: 2.5}"):                 true,
		project("agent: {kind: codex, jobs: {review: {kind: claude, env: [A]}}}"):       true,
		project("gates: [{run: make, preflight: true}]") + "\nx-anchor: 1":              true,
		"defaults: {tracker: {kind: local}}\nprojects: [{name: a}]":                     true,

		"projects: []":                        false,
		project("gate: []"):                   false,
		project("gates: [make]"):              false,
		project("limits: {lease: 90}"):        false,
		project("limits: {lease: soon}"):      false,
		project("limits: {plans: 1.5}"):       false,
		project("host: {kind: jira}"):         false,
		project("agent: {jobs: {cook: {}}}"):  false,
		project("name: a") + "\nconcurent: 2": false,
	} {
		var value any
		if err := yaml.Unmarshal([]byte(text), &value); err != nil {
			t.Fatal(err)
		}
		bySchema := schema.Validate(value)
		byLoad := loadError(t, text)
		if (bySchema == nil) != valid || (byLoad == nil) != valid {
			t.Errorf("%s\nschema: %v\nLoad: %v", text, bySchema, byLoad)
		}
	}
}

func TestSchemaOffersTheChoicesThatLoadDoes(t *testing.T) {
	keys := config.Schema(schemaKinds()).Defs["project"].Properties
	for text, key := range map[string]*jsonschema.Schema{
		"tracker: {kind: %s}":     keys["tracker"].Properties["kind"],
		"host: {kind: %s}":        keys["host"].Properties["kind"],
		"autonomy: %s":            keys["autonomy"],
		"forge: %s":               keys["forge"],
		"agent: {kind: %s}":       keys["agent"].Properties["kind"],
		"agent: {jobs: {%s: {}}}": keys["agent"].Properties["jobs"].PropertyNames,
		"sandbox: {kind: %s}":     keys["sandbox"].Properties["kind"],
		"commit: {sign: %s}":      keys["commit"].Properties["sign"],
	} {
		var choices []string
		for _, choice := range key.Enum {
			if _, isBool := choice.(bool); choice != nil && !isBool {
				choices = append(choices, fmt.Sprint(choice))
			}
		}
		err := loadError(t, "defaults: {tracker: {kind: local}}\nprojects: [{"+fmt.Sprintf(text, "qqqqqqqqqqqq")+"}]")
		if err == nil || !strings.HasSuffix(err.Error(), "use one of "+strings.Join(choices, ", ")) {
			t.Errorf("the schema offers %s, but Load says: %v", choices, err)
		}
	}
}
