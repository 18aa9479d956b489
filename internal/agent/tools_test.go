package agent_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
)

const (
	toolsToken = "made-up-model-key-for-tools"
	// toolsResult answers both initialize and tools/list.
	toolsResult = `{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"t","version":"1"},"tools":[]}`
	// localTools is an MCP server for Node, which writes to the file $MARK when it is asked for its tools.
	localTools = `readline.createInterface({input: process.stdin}).on('line', line => {
		const {id, method} = JSON.parse(line)
		if (method == 'tools/list') fs.writeFileSync(process.env.MARK, 'yes')
		const known = method == 'tools/list' || method == 'initialize'
		const reply = known ? {result: ` + toolsResult + `} : {error: {code: -32601, message: 'no'}}
		if (id !== undefined) console.log(JSON.stringify({jsonrpc: '2.0', id, ...reply}))
	})`
)

// remoteTools starts an MCP server that wants toolsToken, and notes whether it was asked for its tools.
func remoteTools(t *testing.T) (url string, listed *atomic.Bool) {
	listed = new(atomic.Bool)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct {
			ID     json.RawMessage
			Method string
		}
		w.Header().Set("Content-Type", "application/json")
		switch {
		case r.Header.Get("Authorization") != "Bearer "+toolsToken || r.URL.Path != "/mcp":
			w.WriteHeader(http.StatusUnauthorized)
		case json.NewDecoder(r.Body).Decode(&request) != nil:
			w.WriteHeader(http.StatusMethodNotAllowed)
		case request.ID == nil:
			w.WriteHeader(http.StatusAccepted)
		case request.Method == "initialize" || request.Method == "tools/list":
			listed.CompareAndSwap(false, request.Method == "tools/list")
			fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":%s}`, request.ID, toolsResult)
		default:
			fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"error":{"code":-32601,"message":"no"}}`, request.ID)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL + "/mcp", listed
}
