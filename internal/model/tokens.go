package model

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
)

// Tokens counts a request's tokens by their price. No token is in two of the fields.
type Tokens struct {
	Input, Cached, Output int64
	// CacheWrite is input that was written to the cache, and LongCacheWrite the same where it is kept for an hour.
	CacheWrite, LongCacheWrite int64
}

func (t Tokens) allInput() int64 { return t.Input + t.Cached + t.CacheWrite + t.LongCacheWrite }

// Total counts every token.
func (t Tokens) Total() int64 { return t.allInput() + t.Output }

// BytesPerToken turns text into an estimate of its tokens.
const BytesPerToken = 4

// usage has the fields of every provider. A reply sets those of one.
type usage struct {
	// Anthropic counts the cache beside the input, and OpenAI's Responses within it.
	Input         int64 `json:"input_tokens"`
	Output        int64 `json:"output_tokens"`
	CacheRead     int64 `json:"cache_read_input_tokens"`
	CacheWrite    int64 `json:"cache_creation_input_tokens"`
	CacheCreation struct {
		Long int64 `json:"ephemeral_1h_input_tokens"`
	} `json:"cache_creation"`
	InputDetails inputDetails `json:"input_tokens_details"`

	// These are of OpenAI's Chat Completions.
	Prompt        int64        `json:"prompt_tokens"`
	Completion    int64        `json:"completion_tokens"`
	PromptDetails inputDetails `json:"prompt_tokens_details"`
	Total         int64        `json:"total_tokens"`

	// These are Gemini's.
	PromptTokenCount, ToolUsePromptTokenCount, CachedContentTokenCount, CandidatesTokenCount, ThoughtsTokenCount int64

	// These are of Bedrock's Converse.
	InputTokens, OutputTokens, CacheReadInputTokens, CacheWriteInputTokens int64
}

type inputDetails struct {
	Cached  int64 `json:"cached_tokens"`
	Written int64 `json:"cache_write_tokens"`
}

func (u usage) tokens() Tokens {
	if u.Prompt+u.Completion > 0 {
		return u.chatTokens()
	}
	cachedWithin := u.InputDetails.Cached + u.CachedContentTokenCount
	writtenWithin := u.InputDetails.Written
	return Tokens{
		Input:          u.Input + u.PromptTokenCount + u.ToolUsePromptTokenCount + u.InputTokens - cachedWithin - writtenWithin,
		Cached:         u.CacheRead + u.CacheReadInputTokens + cachedWithin,
		CacheWrite:     u.CacheWrite + u.CacheWriteInputTokens + writtenWithin,
		LongCacheWrite: u.CacheCreation.Long,
		Output:         u.Output + u.CandidatesTokenCount + u.ThoughtsTokenCount + u.OutputTokens,
	}
}

// chatTokens reads Chat Completions, which many speak in their own way. A gateway may repeat the cache's figures under
// Anthropic's names, and xAI counts reasoning only in the total.
func (u usage) chatTokens() Tokens {
	cached := max(u.PromptDetails.Cached, u.CacheRead)
	written := max(u.PromptDetails.Written, u.CacheWrite)
	input := u.Prompt - cached - written
	if input < 0 {
		// Some gateways count the writes, or all of the cache, beside the prompt.
		input = u.Prompt - u.PromptDetails.Cached
	}
	tokens := Tokens{Input: input, Cached: cached, CacheWrite: written, LongCacheWrite: u.CacheCreation.Long}
	tokens.Output = max(u.Completion, u.Total-input-cached-written)
	return tokens
}

// event is a whole reply, or one piece of a streamed one.
type event struct {
	Type, Model, ModelVersion string
	Usage, UsageMetadata      *usage
	// Anthropic's first event holds a message, and OpenAI's and Code Assist's hold a response.
	Message, Response *event
	// Bytes is an event that Bedrock has wrapped.
	Bytes []byte
}

// tally is what has been seen of a reply.
type tally struct {
	model string
	// tokens has the long writes within CacheWrite too, as Anthropic reports them.
	tokens Tokens
	// counted is set once the provider has given figures, and final once they cover the output.
	counted, final bool
	// failed is set if the stream reported an error.
	failed bool
	// events counts those since the last figures.
	events int64
}

func (t *tally) add(data []byte) {
	var events []event
	data = bytes.TrimSpace(data)
	if !bytes.HasPrefix(data, []byte("[")) {
		data = fmt.Appendf(nil, "[%s]", data)
	}
	_ = json.Unmarshal(data, &events) // A field of another type spoils only itself.
	for _, e := range events {
		if e.Bytes != nil {
			t.add(e.Bytes)
			continue
		}
		t.events++
		t.failed = t.failed || e.Type == "error" || e.Type == "response.failed"
		t.take(&e, e.Type != "message_start")
	}
}

func (t *tally) take(e *event, final bool) {
	if e == nil {
		return
	}
	t.model = cmp.Or(t.model, e.Model, e.ModelVersion)
	t.take(cmp.Or(e.Message, e.Response), final)
	reported := cmp.Or(e.Usage, e.UsageMetadata)
	if reported == nil || reported.tokens() == (Tokens{}) {
		return
	}
	// Figures are running totals, and a later event may leave some out.
	now := reported.tokens()
	if now.allInput() > 0 && now.allInput()-now.LongCacheWrite >= t.tokens.allInput()-t.tokens.LongCacheWrite {
		t.tokens.Input = max(now.Input, 0)
		t.tokens.Cached = max(now.Cached, 0)
		t.tokens.CacheWrite = max(now.CacheWrite, 0)
	}
	t.tokens.LongCacheWrite = max(t.tokens.LongCacheWrite, now.LongCacheWrite)
	t.tokens.Output = max(t.tokens.Output, now.Output)
	t.counted = true
	t.final = final
	t.events = 0
}

// tokensPerEvent is a guess at how much output each piece of a stream holds.
const tokensPerEvent = 4

// result estimates what a reply that was cut short, or that has no figures, left untold.
func (t tally) result(requestBytes int) (tokens Tokens, exact bool) {
	tokens = t.tokens
	tokens.CacheWrite = max(tokens.CacheWrite-tokens.LongCacheWrite, 0)
	if t.final || t.failed {
		return tokens, true
	}
	if !t.counted {
		tokens.Input = int64(requestBytes / BytesPerToken)
	}
	tokens.Output += t.events * tokensPerEvent
	return tokens, false
}

// maxEvent bounds what is held of one event, or of a reply that is no stream.
const maxEvent = 64 << 20

// counter is the body of a reply, which it tallies before the agent sees it.
type counter struct {
	body io.ReadCloser
	// cut takes the first whole event off the data, if there is one.
	cut     func(data []byte) (event, rest []byte, found bool)
	pending []byte
	seen    tally
	finish  func()
}

// newCounter calls done once, when the body ends or is closed.
func newCounter(response *http.Response, done func(tally)) *counter {
	c := &counter{body: response.Body, cut: cutLine}
	if strings.Contains(response.Header.Get("Content-Type"), "amazon.eventstream") {
		c.cut = cutFrame
	}
	c.finish = sync.OnceFunc(func() {
		c.seen.add(bytes.TrimPrefix(c.pending, []byte("data:")))
		done(c.seen)
	})
	return c
}

func (c *counter) Read(p []byte) (int, error) {
	n, err := c.body.Read(p)
	if len(c.pending) < maxEvent {
		c.pending = append(c.pending, p[:n]...)
	}
	for {
		event, rest, found := c.cut(c.pending)
		if !found {
			break
		}
		c.seen.add(event)
		c.pending = rest
	}
	if err != nil {
		c.finish()
	}
	return n, err
}

func (c *counter) Close() error {
	c.finish()
	return c.body.Close()
}

// cutLine reads server-sent events. It leaves a reply that is plain JSON whole. Some backends name no content type.
func cutLine(data []byte) (event, rest []byte, found bool) {
	if bytes.HasPrefix(data, []byte("{")) || bytes.HasPrefix(data, []byte("[")) {
		return nil, data, false
	}
	line, rest, found := bytes.Cut(data, []byte("\n"))
	if event, isData := bytes.CutPrefix(line, []byte("data:")); isData {
		return event, rest, found
	}
	return nil, rest, found
}

// cutFrame reads Amazon's event stream: the lengths of the frame and its headers, a checksum, the headers, the event and a checksum.
func cutFrame(data []byte) (event, rest []byte, found bool) {
	const prelude, checksum = 12, 4
	if len(data) < prelude {
		return nil, data, false
	}
	end := int64(binary.BigEndian.Uint32(data))
	start := prelude + int64(binary.BigEndian.Uint32(data[4:]))
	if int64(len(data)) < end || start > end-checksum {
		return nil, data, false
	}
	return data[start : end-checksum], data[end:], true
}
