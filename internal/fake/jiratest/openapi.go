package jiratest

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"

	"threadsmith/internal/fake/adftest"
)

// openAPI is Atlassian's description of Cloud. If nil, it checks nothing.
type openAPI openapi3.T

var published = sync.OnceValues(func() (*openapi3.T, error) {
	spec, err := openapi3.NewLoader().LoadFromFile(filepath.Join(os.Getenv(adftest.Specs), "jira-cloud-v3.openapi.json"))
	if err == nil {
		// It allows an issue's fields any value, which the validator takes to leave out null.
		spec.Components.Schemas["IssueBean"].Value.Properties["fields"].Value.AdditionalProperties.Schema.Value.Nullable = true
	}
	return spec, err
})

func loadOpenAPI(t testing.TB) *openAPI {
	t.Helper()
	if os.Getenv(adftest.Specs) == "" {
		return nil
	}
	spec, err := published()
	if err != nil {
		t.Fatal(err)
	}
	return (*openAPI)(spec)
}

// checking fails the test for a request or a successful reply that the description of path does not allow.
func (spec *openAPI) checking(t testing.TB, path string, next http.Handler) http.Handler {
	if spec == nil {
		return next
	}
	// The description says date-time, but its own examples have no colon in their zone.
	times := openapi3.NewCallbackValidator(func(value string) error {
		_, err := time.Parse(timeLayout, value)
		return err
	})
	options := &openapi3filter.Options{
		AuthenticationFunc: openapi3filter.NoopAuthenticationFunc, IncludeResponseStatus: true, SkipSettingDefaults: true,
		SchemaValidationOptions: []openapi3.SchemaValidationOption{openapi3.WithStringFormatValidator("date-time", times)},
	}
	item := spec.Paths.Value(path)
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		operation := item.GetOperation(req.Method)
		input := &openapi3filter.RequestValidationInput{
			Request: req, Options: options,
			Route:      &routers.Route{Spec: (*openapi3.T)(spec), Path: path, PathItem: item, Method: req.Method, Operation: operation},
			PathParams: map[string]string{},
		}
		for _, parameter := range operation.Parameters {
			input.PathParams[parameter.Value.Name] = req.PathValue(parameter.Value.Name)
		}
		for name := range req.URL.Query() {
			if operation.Parameters.GetByInAndName("query", name) == nil {
				t.Errorf("%s %s has no parameter %s", req.Method, path, name)
			}
		}
		if err := openapi3filter.ValidateRequest(req.Context(), input); err != nil {
			t.Errorf("%s %s: %.1000v", req.Method, req.URL, err)
		}
		reply := httptest.NewRecorder()
		next.ServeHTTP(reply, req)
		if reply.Code < http.StatusMultipleChoices && reply.Body.Len() > 0 {
			output := &openapi3filter.ResponseValidationInput{
				RequestValidationInput: input,
				Status:                 reply.Code,
				Header:                 reply.Header(),
				Options:                options,
			}
			if err := openapi3filter.ValidateResponse(req.Context(), output.SetBodyBytes(reply.Body.Bytes())); err != nil {
				t.Errorf("the reply to %s %s: %.1000v", req.Method, req.URL, err)
			}
		}
		maps.Copy(w.Header(), reply.Header())
		w.WriteHeader(reply.Code)
		_, _ = reply.Body.WriteTo(w) // The client has gone.
	})
}
