package model

import (
	"context"
	"net/http"
	"strings"

	"golang.org/x/oauth2"

	"threadsmith/internal/secrets"
)

// Credential authorises requests. It sets fixed headers, and never looks for a placeholder to replace.
type Credential interface {
	Authorize(request *http.Request, body []byte) error
}

// Renewer is a Credential that may be mended after the provider has refused its token.
type Renewer interface {
	Renew(ctx context.Context, refused string) error
}

// credentialError is a failure to get a token or a signature.
type credentialError struct{ error }

// Key is an API key, which goes in the header that the request's protocol has for one.
type Key string

// Authorize implements Credential.
func (k Key) Authorize(request *http.Request, _ []byte) error {
	switch path := request.URL.Path; {
	case strings.HasSuffix(path, "/messages"), strings.HasSuffix(path, "/messages/count_tokens"):
		request.Header.Set("X-Api-Key", string(k))
	case strings.Contains(path, "/models/"):
		request.Header.Set("X-Goog-Api-Key", string(k))
	default:
		request.Header.Set("Authorization", "Bearer "+string(k))
	}
	return nil
}

// Bearer is a token that does not change.
type Bearer string

// Authorize implements Credential.
func (b Bearer) Authorize(request *http.Request, _ []byte) error {
	request.Header.Set("Authorization", "Bearer "+string(b))
	return nil
}

// expiring is a cloud's token, which its source renews in time.
type expiring struct {
	source oauth2.TokenSource
	known  *secrets.Set
}

func (e expiring) Authorize(request *http.Request, body []byte) error {
	token, err := e.source.Token()
	if err != nil {
		return err
	}
	e.known.Add(token.AccessToken)
	return Bearer(token.AccessToken).Authorize(request, body)
}

// Cloud is what it takes to find a cloud's credentials as its own tools would.
type Cloud struct {
	// Env holds the operator's variables.
	Env map[string]string
	// Client asks for tokens.
	Client *http.Client
	// Secrets learns each token.
	Secrets *secrets.Set
}

func (c Cloud) oauthContext(ctx context.Context) context.Context {
	return context.WithValue(ctx, oauth2.HTTPClient, c.Client)
}
