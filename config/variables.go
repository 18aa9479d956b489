package config

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
)

var (
	variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	// Many tokens would pass for a name, but for their prefix or their long random part.
	tokenLike = regexp.MustCompile(`^(gh[pousr]|github_pat)_[A-Za-z0-9]*[A-Z0-9]|[A-Za-z0-9]{24}`)
)

func isVariable(name string) bool {
	_, set := os.LookupEnv(name)
	return variableName.MatchString(name) && (set || !tokenLike.MatchString(name))
}

// variable checks the name of a variable that holds a secret. It may be written as $NAME.
func variable(at location, name string) string {
	if strings.HasPrefix(name, "$") {
		name = strings.Trim(name, "${}")
	}
	if name != "" && !isVariable(name) {
		const fix = "export the secret as a variable, and write only its name here"
		at.fail("is not the name of a variable, and may be the secret itself", fix)
	}
	return name
}

// checkSecretsStayOut keeps every project's secrets from the jobs of every project.
func checkSecretsStayOut(locations []location, cfg *Config) {
	secret := cfg.SecretVariables()
	check := func(at location, env []string) {
		for i, entry := range env {
			name, _, _ := strings.Cut(entry, "=")
			at := at.key("env").item(i)
			if !isVariable(name) {
				at.fail("has an entry that is neither NAME nor NAME=value", "start it with the name of a variable")
			} else if slices.Contains(secret, name) {
				problem := fmt.Sprintf("names %s, which only threadsmith itself may hold", name)
				at.fail(problem, "remove it, and give jobs a token of their own under another name")
			}
		}
	}
	checkAgent := func(at location, agent Agent) {
		check(at, agent.Env)
		for _, name := range slices.Sorted(maps.Keys(agent.MCP)) {
			at := at.key("mcp").key(name)
			check(at, agent.MCP[name].Env)
			if slices.Contains(secret, agent.MCP[name].TokenEnv) {
				at.key("token_env").fail("names a token that only threadsmith itself may use", "give the server a token of its own")
			}
		}
	}
	for i, p := range cfg.Projects {
		agent := locations[i].key("agent")
		check(locations[i].key("sandbox"), p.Sandbox.Env)
		checkAgent(agent, p.Agent.Agent)
		for _, job := range slices.Sorted(maps.Keys(p.Agent.Jobs)) {
			checkAgent(agent.key("jobs").key(job), p.Agent.Jobs[job])
		}
	}
}
