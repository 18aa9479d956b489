package httpapi

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"threadsmith/tracker"
)

// GraphQL is one endpoint.
type GraphQL struct {
	Client *http.Client
	URL    string
}

// Variables are an operation's arguments. People's text goes here, never in the operation.
type Variables map[string]any

// Query decodes a read's data into out. A reply with any error is a
// *GraphQLError, whatever data came with it.
func (g GraphQL) Query(ctx context.Context, query string, variables Variables, out any) error {
	return g.Mutate(Reading(ctx), query, variables, out)
}

// Mutate is Query for a write, which is sent once. out may be nil.
func (g GraphQL) Mutate(ctx context.Context, mutation string, variables Variables, out any) error {
	payload, err := json.Marshal(struct {
		Query     string    `json:"query"`
		Variables Variables `json:"variables,omitempty"`
	}{mutation, variables})
	if err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, g.URL, bytes.NewReader(payload))
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", "application/json")
	resp, err := g.Client.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	var reply struct {
		GraphQLError
		Data json.RawMessage `json:"data"`
	}
	switch err := decode(resp, &reply); {
	case err != nil:
		return err
	case len(reply.Problems) > 0:
		return &reply.GraphQLError
	case len(reply.Data) == 0 || string(reply.Data) == "null":
		return Explain(resp, io.ErrUnexpectedEOF)
	case out == nil:
		return nil
	}
	return Explain(resp, json.Unmarshal(reply.Data, out))
}

// GraphQLError holds the errors that came in a reply with status 200.
type GraphQLError struct {
	Problems []Problem `json:"errors"`
}

// Problem is one GraphQL error. Only GitHub gives it a type.
type Problem struct {
	Type    string `json:"type"`
	Message string `json:"message"`
}

func (e *GraphQLError) Error() string {
	var messages []string
	for _, problem := range e.Problems {
		messages = append(messages, problem.Message)
	}
	return fmt.Sprintf("GraphQL: %.500s", strings.Join(slices.Compact(messages), "; "))
}

// Is makes it a tracker.ErrNotFound when that is all that went wrong.
func (e *GraphQLError) Is(target error) bool {
	return target == tracker.ErrNotFound && !slices.ContainsFunc(e.Problems, func(p Problem) bool { return p.Type != "NOT_FOUND" })
}
