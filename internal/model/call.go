package model

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
)

// maxRequest is above what any provider takes.
const maxRequest = 100 << 20

// paths match the whole of a path. The group named model, if there is one, says which model is asked.
type paths struct{ paid, free *regexp.Regexp }

func newPaths(paid, free string) paths {
	return paths{regexp.MustCompile(`^(?:` + paid + `)$`), regexp.MustCompile(`^(?:` + free + `)$`)}
}

const (
	version      = `(?:/v1(?:alpha|beta1?)?)?`
	geminiModel  = `/models/(?P<model>\w[\w.@-]*):`
	vertexMaker  = version + `(?:/projects/\w[\w.:-]*/locations/[a-z0-9-]+)?/publishers/\w+`
	vertexModel  = vertexMaker + geminiModel
	bedrockModel = `/model/(?P<model>\w[\w.:-]*(?:/\w[\w.:-]*)?)/`
)

// pathsOf lists all that an agent may ask of a provider. The same key also opens files, batches and often the account itself.
var pathsOf = map[API]paths{
	Plain: newPaths(
		version+`(?:/messages|/responses(?:/compact)?|/chat/completions|`+geminiModel+`(?:streamG|g)enerateContent)`,
		version+`(?:/messages/count_tokens|`+geminiModel+`countTokens)`),
	VertexAI: newPaths(
		vertexModel+`(?:(?:streamG|g)enerateContent|(?:streamR|r)awPredict)`,
		vertexModel+`countTokens|`+vertexMaker+`/models/count-tokens:rawPredict`),
	Bedrock: newPaths(
		bedrockModel+`(?:invoke|invoke-with-response-stream|converse|converse-stream)`,
		bedrockModel+`count-tokens`),
	CodeAssist: newPaths(
		`/v1internal:(?:streamG|g)enerateContent`,
		`/v1internal:(?:countTokens|loadCodeAssist|onboardUser|retrieveUserQuota|listExperiments|fetchAdminControls)`),
}

// call is a request that may be passed on.
type call struct {
	upstream Upstream
	// path is as the agent escaped it, without the upstream's name.
	path string
	body []byte
	paid bool
	// model is the one that was asked for, and tier is a suffix for its name if a dearer service was.
	model, tier string
	// subagent is empty for a request of the agent itself.
	subagent string

	// sent and authorization describe the last try.
	sent          atomic.Bool
	authorization string
}

// problem is why a request is not passed on.
type problem struct {
	status int
	text   string
}

func readCall(request *http.Request, name string, upstream Upstream) (*call, *problem) {
	c := &call{upstream: upstream, path: strings.TrimPrefix(request.URL.EscapedPath(), "/"+name)}
	path := strings.TrimPrefix(request.URL.Path, "/"+name)
	if !c.takePath(request.Method, path) {
		return nil, &problem{http.StatusNotFound, "only requests to the model are passed on"}
	}
	var err error
	c.body, err = io.ReadAll(http.MaxBytesReader(nil, request.Body, maxRequest))
	if err != nil {
		return nil, &problem{http.StatusRequestEntityTooLarge, fmt.Sprintf("the request was not read whole: %v", err)}
	}
	if upstream.API == MCP {
		return c, nil
	}
	var asked content
	if err := json.Unmarshal(c.body, &asked); err != nil {
		return nil, &problem{http.StatusBadRequest, fmt.Sprintf("the request is not a plain JSON object: %v", err)}
	}
	if asked.reachesOut() {
		return nil, &problem{http.StatusBadRequest, "the provider's own web tools are closed, since they lead out of the sandbox"}
	}
	c.model = cmp.Or(c.model, field[string](asked, "model"))
	c.subagent = subagentOf(request.Header, asked)
	tier := field[string](asked, "service_tier")
	if field[string](asked, "speed") == "fast" || tier == "priority" || strings.HasSuffix(tier, "fast") {
		c.tier = "-fast"
	}
	return c, nil
}

// takePath reports whether a path may be asked for, and notes what it says.
func (c *call) takePath(method, path string) bool {
	if c.upstream.API == MCP {
		return path == ""
	}
	allowed := pathsOf[c.upstream.API]
	free := allowed.free.MatchString(path)
	match := allowed.paid.FindStringSubmatch(path)
	if at := allowed.paid.SubexpIndex("model"); match != nil && at >= 0 {
		c.model = match[at]
	}
	c.paid = match != nil && !free
	return method == http.MethodPost && (c.paid || free)
}

// content is a JSON object of a request. It is no struct, since providers tell keys apart by case, and encoding/json does not.
type content map[string]json.RawMessage

// field reads a value that is missing, or of another type, as empty.
func field[T any](c content, name string) (value T) {
	_ = json.Unmarshal(c[name], &value)
	return value
}

// webTool matches the type of a tool that the provider runs against the internet, or for Gemini its key.
var webTool = regexp.MustCompile(`^(web_?(search|fetch)|mcp(_toolset)?$|google_?[sS]earch|url_?[cC]ontext)`)

func (c content) reachesOut() bool {
	if c == nil {
		return false
	}
	isWebTool := func(tool content) bool {
		return webTool.MatchString(field[string](tool, "type")) || slices.ContainsFunc(slices.Collect(maps.Keys(tool)), webTool.MatchString)
	}
	// Google also takes one tool in place of a list, and Code Assist has the content under request.
	tools := append(field[[]content](c, "tools"), field[content](c, "tools"))
	return len(field[[]content](c, "mcp_servers")) > 0 || slices.ContainsFunc(tools, isWebTool) || field[content](c, "request").reachesOut()
}

// dropped holds the headers with the agent's placeholder, and those that would hide a reply's tokens from the route.
var dropped = []string{"Authorization", "X-Api-Key", "X-Goog-Api-Key", "Api-Key", "Cookie", "Accept-Encoding", "Upgrade", "Connection"}

// address turns the agent's request into the upstream's.
func (c *call) address(out *http.Request) {
	target := *c.upstream.URL
	if c.path != "" {
		target.RawPath = strings.TrimSuffix(target.EscapedPath(), "/") + c.path
		target.Path, _ = url.PathUnescape(target.RawPath) // Both parts were escaped by package url.
	}
	query := out.URL.Query()
	query.Del("key")
	maps.Copy(query, target.Query())
	target.RawQuery = query.Encode()
	if c.upstream.Locate != nil {
		c.upstream.Locate(&target)
	}
	out.URL = &target
	out.Host = ""
	out.Body = nil
	out.ContentLength = int64(len(c.body))
	out.TransferEncoding = nil
	for _, name := range dropped {
		out.Header.Del(name)
	}
	if password, set := target.User.Password(); set {
		out.SetBasicAuth(target.User.Username(), password)
	}
	maps.Copy(out.Header, c.upstream.Header)
}

// traced has sent say whether the next try got as far as the provider.
func (c *call) traced(ctx context.Context) context.Context {
	c.sent.Store(false)
	return httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		WroteRequest: func(info httptrace.WroteRequestInfo) { c.sent.Store(info.Err == nil) },
	})
}
