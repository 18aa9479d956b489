package agent

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"threadsmith/config"
	"threadsmith/internal/lists"
	"threadsmith/internal/model"
	"threadsmith/internal/sandbox"
)

// toolServer is one of the operator's MCP servers, as the agent is told of it. Its JSON is that of an entry of .mcp.json.
type toolServer struct {
	Name    string   `json:"-"`
	Type    string   `json:"type"`
	Command string   `json:"command,omitempty"`
	Args    []string `json:"args,omitempty"`
	URL     string   `json:"url,omitempty"`
}

// connectTools prepares the servers of agent.mcp.
func (r *run) connectTools() error {
	for _, name := range slices.Sorted(maps.Keys(r.agent.config.MCP)) {
		prepare := r.localTools
		if r.agent.config.MCP[name].URL != "" {
			prepare = r.remoteTools
		}
		server, err := prepare(name, r.agent.config.MCP[name])
		if err != nil {
			return fmt.Errorf("agent.mcp.%s: %w", name, err)
		}
		r.tools = append(r.tools, server)
	}
	return nil
}

// remoteTools puts a server on the route, which holds its token.
func (r *run) remoteTools(name string, server config.MCPServer) (toolServer, error) {
	address, err := model.ParseURL("its url", server.URL)
	if err != nil {
		return toolServer{}, err
	}
	upstream := model.Upstream{API: model.MCP, URL: address}
	if server.TokenEnv != "" {
		token := r.account.operator[server.TokenEnv]
		if token == "" {
			return toolServer{}, fmt.Errorf("%s is not set", server.TokenEnv)
		}
		r.known.Add(token)
		r.withhold(server.TokenEnv)
		upstream.Credential = model.Bearer(token)
	}
	r.account.upstreams["mcp-"+name] = upstream
	return toolServer{Name: name, Type: "http", URL: r.account.url + "/mcp-" + name}, nil
}

// localTools starts a server through a script, which gives it its variables in one way for all agents, and in no command line.
func (r *run) localTools(name string, server config.MCPServer) (toolServer, error) {
	program, err := r.box.Find(server.Command[0])
	if err != nil {
		return toolServer{}, err
	}
	env := sandbox.ParseEnv(server.Env)
	env.Teach(r.known)
	script := shellLine([]string{"export", "THREADSMITH_MCP=" + name}, env.List()) +
		shellLine([]string{"exec", program}, server.Command[1:])
	path, err := r.writeHome(".threadsmith/mcp-"+name+".sh", script)
	r.files = append(r.files, server.Command...)
	return toolServer{Name: name, Type: "stdio", Command: "/bin/sh", Args: []string{path}}, err
}

func shellLine(words ...[]string) string {
	quote := func(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }
	return strings.Join(lists.Map(slices.Concat(words...), quote), " ") + "\n"
}

// writeToolConfig writes the servers in the form of .mcp.json, and returns the file's path.
func (r *run) writeToolConfig() (string, error) {
	var file struct {
		Servers map[string]toolServer `json:"mcpServers"`
	}
	file.Servers = map[string]toolServer{}
	for _, server := range r.tools {
		file.Servers[server.Name] = server
	}
	data, err := json.Marshal(file)
	if err != nil {
		return "", err
	}
	return r.writeHome(".threadsmith/mcp.json", string(data))
}
