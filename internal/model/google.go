package model

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"regexp"

	"golang.org/x/oauth2/google"
)

const googleScope = "https://www.googleapis.com/auth/cloud-platform"

// Vertex returns the upstream for Vertex AI, with no credential. Without an address, each request goes to the location in its path.
func Vertex(address string) (upstream Upstream, err error) {
	upstream = Upstream{API: VertexAI}
	if address == "" {
		upstream.Locate = LocateVertex
	}
	upstream.URL, err = ParseURL("the address of Vertex AI", cmp.Or(address, "https://aiplatform.googleapis.com"))
	return upstream, err
}

var vertexLocation = regexp.MustCompile(`/locations/([a-z0-9-]+)/`)

// LocateVertex sets the host that serves the location in a path.
func LocateVertex(target *url.URL) {
	match := vertexLocation.FindStringSubmatch(target.Path)
	switch {
	case match == nil || match[1] == "global":
	case match[1] == "us" || match[1] == "eu":
		target.Host = "aiplatform." + match[1] + ".rep.googleapis.com"
	default:
		target.Host = match[1] + "-aiplatform.googleapis.com"
	}
}

// UseGoogleAccount gives an upstream the application default credentials, and returns their project if they have one.
func (c Cloud) UseGoogleAccount(ctx context.Context, upstream *Upstream) (project string, err error) {
	found, err := c.googleCredentials(c.oauthContext(ctx))
	if err != nil {
		const advice = "set GOOGLE_APPLICATION_CREDENTIALS, or run `gcloud auth application-default login`"
		return "", fmt.Errorf("no Google credentials can be used: %s (%w)", advice, err)
	}
	upstream.Credential = expiring{found.TokenSource, c.Secrets}
	var file struct {
		QuotaProject string `json:"quota_project_id"`
	}
	if json.Unmarshal(found.JSON, &file) == nil && file.QuotaProject != "" {
		upstream.Header = http.Header{"X-Goog-User-Project": {file.QuotaProject}}
	}
	return cmp.Or(found.ProjectID, file.QuotaProject), nil
}

func (c Cloud) googleCredentials(ctx context.Context) (*google.Credentials, error) {
	path := c.Env["GOOGLE_APPLICATION_CREDENTIALS"]
	if path == "" {
		return google.FindDefaultCredentials(ctx, googleScope)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	// The file is the operator's own, so it may be of any type.
	var file struct{ Type google.CredentialsType }
	if err := json.Unmarshal(data, &file); err != nil {
		return nil, err
	}
	return google.CredentialsFromJSONWithType(ctx, data, file.Type, googleScope)
}
