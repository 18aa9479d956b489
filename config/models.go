package config

import (
	"maps"
	"net/url"
	"regexp"
	"slices"
)

// serverName is what every agent takes as the name of an MCP server.
var serverName = regexp.MustCompile(`^[A-Za-z0-9][\w-]*$`)

func (l loader) mcpServer(at location, name string, server MCPServer) MCPServer {
	address, err := url.Parse(server.URL)
	switch {
	case !serverName.MatchString(name):
		at.fail("is not a name for a server", "use letters, digits, hyphens and underscores")
	case (len(server.Command) == 0) == (server.URL == ""):
		at.fail("needs either a command or a url", "give one of the two, such as command: [my-server, --stdio]")
	case server.URL == "" && server.TokenEnv != "":
		at.key("token_env").fail("is only for a url", "name the program's variables in env")
	case server.URL != "" && len(server.Env) > 0:
		at.key("env").fail("is only for a command", "name the variable with the server's token in token_env")
	case server.URL != "" && (err != nil || address.Host == "" || address.Scheme != "https" && address.Scheme != "http"):
		at.key("url").fail("is not an http or https URL", "write the whole address, such as https://mcp.example.com/mcp")
	}
	l.command(at.key("command"), server.Command)
	server.TokenEnv = variable(at.key("token_env"), server.TokenEnv)
	return server
}

// checkPrices also fills in the prices of the cache, so that leaving them out never makes tokens free.
func checkPrices(at location, prices map[string]Price) {
	for _, model := range slices.Sorted(maps.Keys(prices)) {
		at := at.key(model)
		price := prices[model]
		if !at.key("input").given() || !at.key("output").given() {
			at.fail("needs both input and output", "write dollars for a million tokens, such as {input: 3, cached: 0.3, output: 15}")
		}
		if min(price.Input, price.Cached, price.CacheWrite, price.Output) < 0 {
			at.fail("has a price below zero", "write 0 for what is free")
		}
		if !at.key("cached").given() {
			price.Cached = price.Input
		}
		if !at.key("cache_write").given() {
			price.CacheWrite = price.Input * 1.25
		}
		prices[model] = price
	}
}
