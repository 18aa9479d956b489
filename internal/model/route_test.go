package model_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"threadsmith/internal/model"
	"threadsmith/internal/secrets"
)

const key = "made-up-key-0123"

// reply is what the provider says to one request. A status of 0 is a failure to connect.
type reply struct {
	status       int
	header, body string
}

var answer = reply{status: 200, body: `{"usage":{"input_tokens":10,"output_tokens":1}}`}

// provider plays its replies in order, and then repeats the last. It opens no socket.
type provider struct {
	replies  []reply
	requests []*http.Request
}

func (p *provider) RoundTrip(request *http.Request) (*http.Response, error) {
	next := p.replies[min(len(p.requests), len(p.replies)-1)]
	p.requests = append(p.requests, request)
	if next.status == 0 {
		return nil, errors.New("connection refused")
	}
	header := http.Header{}
	for line := range strings.Lines(next.header) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), ": ")
		header.Set(name, value)
	}
	// A reply may come in pieces of any size.
	return &http.Response{
		StatusCode: next.status, Header: header, Body: io.NopCloser(iotest.OneByteReader(strings.NewReader(next.body))),
	}, nil
}

type fixture struct {
	route    *model.Route
	provider *provider
	charges  []model.Charge
	// turns is how many requests are admitted.
	turns int
}

func newFixture(ctx context.Context, api model.API, replies ...reply) *fixture {
	f := &fixture{provider: &provider{replies: replies}, turns: 100}
	known := new(secrets.Set)
	known.Add(key)
	upstream := model.Upstream{
		API: api, URL: &url.URL{Scheme: "https", Host: "provider.example", Path: "/base/"}, Credential: model.Key(key),
	}
	f.route = model.NewRoute(ctx, model.Options{
		Upstreams: map[string]model.Upstream{"m": upstream}, Transport: f.provider, Secrets: known, Note: func(string) {},
		Charge: func(charge model.Charge) { f.charges = append(f.charges, charge) },
		Admit: func() error {
			if len(f.charges) >= f.turns {
				return errors.New("spent")
			}
			return nil
		},
	})
	return f
}

func (f *fixture) send(method, path, body string) *httptest.ResponseRecorder {
	request := httptest.NewRequest(method, path, strings.NewReader(body))
	request.Header.Set("Authorization", "Bearer no-key")
	recorder := httptest.NewRecorder()
	f.route.ServeHTTP(recorder, request)
	return recorder
}

func (f *fixture) ask() *httptest.ResponseRecorder {
	return f.send("POST", "/m/v1/messages", `{"model":"claude-sonnet-4-5"}`)
}

func TestTheKeyGoesOnlyToTheModelsPaths(t *testing.T) {
	const arn = "/model/arn%3Aaws%3Abedrock%3Aus-east-1%3A1%3Aapplication-inference-profile%2Fabc/invoke"
	for _, test := range []struct {
		api model.API
		// header is where the key goes. It is empty for a request that is not passed on.
		method, path, body, header string
	}{
		{model.Plain, "POST", "/v1/messages?beta=true", `{"tools":[{"name":"web_search"}]}`, "X-Api-Key"},
		{model.Plain, "POST", "/v1/messages/count_tokens", "{}", "X-Api-Key"},
		{model.Plain, "POST", "/responses", "{}", "Authorization"},
		{model.Plain, "POST", "/v1beta/models/gemini-2.5-pro:streamGenerateContent?alt=sse", "{}", "X-Goog-Api-Key"},
		{model.Bedrock, "POST", arn, "{}", "Authorization"},
		{model.MCP, "GET", "", "", "Authorization"},
		{model.MCP, "GET", "/admin", "", ""},
		{model.Plain, "GET", "/v1/messages", "{}", ""},
		{model.Plain, "POST", "/v1/files", "{}", ""},
		{model.Plain, "POST", "/v1/messages/batches", "{}", ""},
		{model.Plain, "POST", "/v1/organizations/api_keys", "{}", ""},
		{model.Plain, "POST", "/../v1/messages", "{}", ""},
		{model.Plain, "POST", arn, "{}", ""},
		{model.Bedrock, "POST", "/model/%2E%2E/invoke", "{}", ""},
		{model.VertexAI, "POST", "/v1/projects/a/locations/b.example/publishers/c/models/d:rawPredict", "{}", ""},
		{model.Plain, "POST", "/v1/messages", "\x1f\x8b", ""},
		{model.Plain, "POST", "/v1/messages", `{"tools":[{"type":"web_fetch_20250910"}]}`, ""},
		{model.Plain, "POST", "/v1/messages", `{"tools":[{"type":"\u0077eb_fetch_20250910"}]}`, ""},
		{model.Plain, "POST", "/v1/messages", `{"tools":[{"type":"web_fetch_20250910"}],"Tools":[]}`, ""},
		{model.Plain, "POST", "/v1/messages", `{"mcp_servers":[{}]}`, ""},
		{model.Plain, "POST", "/responses", `{"tools":[{"type":"mcp"}]}`, ""},
		{model.CodeAssist, "POST", "/v1internal:generateContent", `{"request":{"tools":[{"urlContext":{}}]}}`, ""},
	} {
		f := newFixture(t.Context(), test.api, answer)
		status := f.send(test.method, "/m"+test.path, test.body).Code
		if test.header == "" {
			if status < 400 || len(f.provider.requests) > 0 {
				t.Errorf("%+v was passed on", test)
			}
			continue
		}
		if status != 200 {
			t.Fatalf("%+v: status %d", test, status)
		}
		sent := f.provider.requests[0]
		wrongAddress := test.path != "" && sent.URL.String() != "https://provider.example/base"+test.path
		if wrongAddress || !strings.Contains(sent.Header.Get(test.header), key) || strings.Contains(fmt.Sprint(sent.Header), "no-key") {
			t.Errorf("%+v became %s %v", test, sent.URL, sent.Header)
		}
	}
}

func TestAnErrorThatQuotesTheKeyIsMasked(t *testing.T) {
	f := newFixture(t.Context(), model.Plain, reply{status: 401, body: `{"error":{"message":"Incorrect key ` + key + `"}}`})
	if body := f.ask().Body.String(); strings.Contains(body+f.route.Refusal().Message, key) || !strings.Contains(body, "Incorrect key") {
		t.Errorf("the agent got %s", body)
	}
}

func TestTokensAreCountedAndPricedByKind(t *testing.T) {
	const gatewaysCache = `"prompt_tokens_details":{"cached_tokens":10000},` +
		`"cache_read_input_tokens":10000,"cache_creation_input_tokens":2000}}`
	const start = `data: {"type":"message_start","message":{"usage":{"input_tokens":1000,"output_tokens":1,` +
		`"cache_read_input_tokens":100000,"cache_creation_input_tokens":3000,"cache_creation":{"ephemeral_1h_input_tokens":1000}}}}` +
		"\r\n\r\n"
	const gemini = `{"usageMetadata":{"promptTokenCount":300000,"cachedContentTokenCount":100000,` +
		`"candidatesTokenCount":400,"thoughtsTokenCount":600}}`
	cached := model.Tokens{Input: 1000, Cached: 100000, CacheWrite: 2000, LongCacheWrite: 1000, Output: 500}
	cut := cached
	cut.Output = 5
	for name, test := range map[string]struct {
		model, body string
		want        model.Charge
	}{
		"Anthropic": {
			"claude-sonnet-4-5-20250929", "event: message_start\n" + start + `data: {"usage":{"output_tokens":500}}` + "\n\n",
			model.Charge{Tokens: cached, USD: 0.054},
		},
		"cut short": {"claude-sonnet-4-5", start + "data: {}\n", model.Charge{Tokens: cut, USD: 0.046575, Estimated: true}},
		"Responses, under a deployment's name": {
			"deployed", `data: {"response":{"model":"gpt-5-2025-08-07","usage":null}}` + "\n" +
				`data: {"response":{"usage":{"input_tokens":300000,"input_tokens_details":{"cached_tokens":200000},"output_tokens":1400}}}`,
			model.Charge{Tokens: model.Tokens{Input: 100000, Cached: 200000, Output: 1400}, USD: 0.164},
		},
		"Chat, with no stream": {
			"anthropic/claude-sonnet-4.5", "{\n\"usage\": {\"prompt_tokens\": 1000,\n\"completion_tokens\": 100}\n}\n",
			model.Charge{Tokens: model.Tokens{Input: 1000, Output: 100}, USD: 0.0045},
		},
		"Chat, with reasoning only in the total": {
			"gpt-5", `{"usage":{"prompt_tokens":1000,"completion_tokens":100,"total_tokens":3000}}`,
			model.Charge{Tokens: model.Tokens{Input: 1000, Output: 2000}, USD: 0.02125},
		},
		"Chat, with the cache under two names": {
			"claude-haiku-4-5", `{"usage":{"prompt_tokens":13000,"completion_tokens":100,"total_tokens":13100,` + gatewaysCache,
			model.Charge{Tokens: model.Tokens{Input: 1000, Cached: 10000, CacheWrite: 2000, Output: 100}, USD: 0.005},
		},
		"Chat, with writes beside the prompt": {
			"claude-haiku-4-5", `{"usage":{"prompt_tokens":11000,"completion_tokens":100,"total_tokens":11100,` + gatewaysCache,
			model.Charge{Tokens: model.Tokens{Input: 1000, Cached: 10000, CacheWrite: 2000, Output: 100}, USD: 0.005},
		},
		"Gemini, long": {
			"gemini-2.5-pro", "data: " + gemini + "\n\ndata: " + gemini + "\n\n",
			model.Charge{Tokens: model.Tokens{Input: 200000, Cached: 100000, Output: 1000}, USD: 0.54},
		},
		"Converse": {
			"eu.anthropic.claude-haiku-4-5-20251001-v1:0", `{"usage":{"inputTokens":1000,"outputTokens":100,"cacheReadInputTokens":10000}}`,
			model.Charge{Tokens: model.Tokens{Input: 1000, Cached: 10000, Output: 100}, USD: 0.0025},
		},
		"an unknown model": {
			"gpt-5-next", answer.body, model.Charge{Tokens: model.Tokens{Input: 10, Output: 1}, USD: 0.00015, Estimated: true},
		},
		"no figures": {"gpt-5", "{}", model.Charge{Tokens: model.Tokens{Input: 4, Output: 4}, USD: 0.000045, Estimated: true}},
	} {
		f := newFixture(t.Context(), model.Plain, reply{status: 200, body: test.body})
		passed := f.send("POST", "/m/responses", `{"model":"`+test.model+`"}`).Body.String()
		if len(f.charges) != 1 || passed != test.body {
			t.Fatalf("%s: %+v; the agent got %q", name, f.charges, passed)
		}
		got := f.charges[0]
		got.USD = math.Round(got.USD*1e9) / 1e9
		if got != test.want {
			t.Errorf("%s: got %+v, want %+v", name, got, test.want)
		}
	}
}

func TestTheOperatorsPricesComeFirst(t *testing.T) {
	prices := model.Prices{"openai/gpt-5": {Input: 7}, "local": {}, "*": {Input: 2}}
	for name, want := range map[string]model.Charge{
		"gpt-5-2025-08-07": {USD: 7}, "local": {}, "gpt-5-mini": {USD: 0.25}, "other": {USD: 2, Estimated: true},
	} {
		want.Tokens.Input = 1e6
		if got := prices.Of(want.Tokens, name); got != want {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
	}
}

func TestRequestsAtOnceCannotPassTheBudget(t *testing.T) {
	f := newFixture(t.Context(), model.Plain, answer)
	f.turns = 3
	var requests sync.WaitGroup
	for range 20 {
		requests.Go(func() { f.ask() })
	}
	requests.Wait()
	if len(f.provider.requests) != 3 {
		t.Errorf("%d requests were paid for", len(f.provider.requests))
	}
}

func TestRefusalsThatPassAreWaitedOut(t *testing.T) {
	const (
		perMinute = `{"error":{"message":"You exceeded your current quota, check your plan and billing. Please retry in 2.5s."}}`
		perDay    = `{"error":{"details":[{"quotaId":"GenerateRequestsPerDayPerProject"},{"retryDelay": "3s"}]}}`
		// The test's clock starts in the year 2000, three hours before this reset.
		claudePlan = "Anthropic-Ratelimit-Unified-Status: rejected\nAnthropic-Ratelimit-Unified-Reset: 946695600"
	)
	limited := func(header, body string) []reply { return []reply{{429, header, body}} }
	for name, test := range map[string]struct {
		// refusals come after one answer if midRun is set, and are followed by answers.
		refusals []reply
		midRun   bool
		deadline time.Duration
		waited   time.Duration
		// gaveUp is zero if the agent got its answer.
		gaveUp model.Cause
		pause  time.Duration
	}{
		"seconds":              {refusals: limited("Retry-After: 1", ""), waited: time.Second},
		"milliseconds":         {refusals: limited("Retry-After: 1\nRetry-After-Ms: 20", ""), waited: 20 * time.Millisecond},
		"a date":               {refusals: limited("Retry-After: Sat, 01 Jan 2000 00:00:40 GMT", ""), waited: 40 * time.Second},
		"Gemini by the minute": {refusals: limited("", perMinute), waited: 2500 * time.Millisecond},
		"OpenAI's words":       {refusals: limited("", "Please try again in 1m3s."), midRun: true, waited: 63 * time.Second},
		"overloads":            {refusals: slices.Repeat([]reply{{status: 529}}, 8), midRun: true, waited: 91500 * time.Millisecond},
		"a lost network":       {refusals: make([]reply, 4), midRun: true, waited: 7500 * time.Millisecond},
		"a wrong address":      {refusals: make([]reply, 4), waited: 1500 * time.Millisecond, gaveUp: model.Unreachable},
		"down from the start": {
			refusals: slices.Repeat([]reply{{status: 503}}, 99), waited: 31500 * time.Millisecond, gaveUp: model.Overload,
		},
		"long, at the start":   {refusals: limited("Retry-After: 300", ""), gaveUp: model.RateLimit, pause: 5 * time.Minute},
		"long, with work done": {refusals: limited("Retry-After: 300", ""), midRun: true, waited: 5 * time.Minute},
		"past the deadline": {
			refusals: limited("Retry-After: 300", ""), midRun: true, deadline: time.Minute, gaveUp: model.RateLimit, pause: 5 * time.Minute,
		},
		"Gemini by the day": {refusals: limited("", perDay), gaveUp: model.Quota},
		"no credit":         {refusals: limited("", `{"error":{"code":"insufficient_quota"}}`), gaveUp: model.Quota},
		"Claude's plan":     {refusals: limited(claudePlan, ""), gaveUp: model.Quota, pause: 3 * time.Hour},
		"ChatGPT's plan": {
			refusals: limited("", `{"error":{"type":"usage_limit_reached","resets_in_seconds":7200}}`), gaveUp: model.Quota,
			pause: 2 * time.Hour,
		},
		"never small enough": {refusals: limited("", "Request too large for gpt-5 on tokens per min"), gaveUp: model.TooLarge},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), cmp.Or(test.deadline, time.Hour))
			defer cancel()
			f := newFixture(ctx, model.Plain, answer)
			if test.midRun {
				f.ask()
			}
			*f.provider = provider{replies: append(test.refusals, answer)}
			began := time.Now()
			status := f.ask().Code
			refusal := cmp.Or(f.route.Refusal(), new(model.Refusal))
			if time.Since(began) != test.waited || (status == 200) != (test.gaveUp == 0) || refusal.Cause != test.gaveUp ||
				refusal.Wait != test.pause {
				t.Errorf("%s: status %d after %s, with %+v", name, status, time.Since(began), refusal)
			}
		})
	}
}
