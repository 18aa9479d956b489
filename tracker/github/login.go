package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/bradleyfalzon/ghinstallation/v2"
	sdk "github.com/google/go-github/v66/github"

	"threadsmith/config"
	"threadsmith/internal/textfile"
	"threadsmith/tracker"
	"threadsmith/tracker/internal/httpapi"
	"threadsmith/tracker/internal/reponame"
)

// tokenSource returns a token that is good for at least another minute.
type tokenSource func(context.Context) (string, error)

func (g *GitHub) login(service config.Service, api *url.URL) (tokenSource, error) {
	if service.App.ID == 0 {
		token, err := service.Token()
		return func(context.Context) (string, error) { return token, nil }, err
	}
	key, err := keyOf(service.App)
	if err != nil {
		return nil, err
	}
	signer, err := ghinstallation.NewAppsTransport(g.anonymous.Transport, service.App.ID, []byte(key))
	if err != nil {
		return nil, fmt.Errorf("the key of app %d is not the PEM file that GitHub issued: %w", service.App.ID, err)
	}
	signer.BaseURL = api.String()
	rest := restClient(&http.Client{Transport: signer, CheckRedirect: g.anonymous.CheckRedirect}, api)
	return (&app{repo: g.repo, signer: signer, rest: rest}).token, nil
}

func keyOf(app config.App) (string, error) {
	if app.KeyFile != "" {
		return textfile.Read(app.KeyFile, 1<<20)
	}
	key := strings.TrimSpace(os.Getenv(app.KeyEnv))
	if key == "" {
		const advice = "set app.key_file, or export the variable named by app.key_env"
		return "", fmt.Errorf("app %d has no private key: %s (%q)", app.ID, advice, app.KeyEnv)
	}
	// Stores of secrets that hold one line keep a key's line ends as \n.
	return strings.ReplaceAll(key, `\n`, "\n"), nil
}

// app logs in as the installation of a GitHub App on one repository.
type app struct {
	repo   *reponame.Name
	signer *ghinstallation.AppsTransport
	rest   *sdk.Client

	mu           sync.Mutex
	installation *ghinstallation.Transport
}

func (a *app) token(ctx context.Context) (string, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.installation == nil {
		found, resp, err := a.rest.Apps.FindRepositoryInstallation(ctx, a.repo.Owner(), a.repo.Base())
		err = explain(resp, err)
		if errors.Is(err, tracker.ErrNotFound) {
			// The error is not wrapped, or every ticket would seem to be gone.
			return "", fmt.Errorf("app %d is not installed on %s", a.signer.AppID(), a.repo)
		} else if err != nil {
			return "", fmt.Errorf("app %d cannot log in; check its id, its key and this machine's clock: %w", a.signer.AppID(), err)
		}
		a.installation = ghinstallation.NewFromAppsTransport(a.signer, found.GetID())
		a.installation.InstallationTokenOptions = a.onlyThisRepository(resp.Request.URL)
	}
	// A second token does no harm, so asking may be retried.
	token, err := a.installation.Token(httpapi.Reading(ctx))
	if err != nil {
		a.installation = nil // The app may have been installed anew, under another id.
	}
	return token, err
}

// renamedInstallation is where GitHub leads the search for an installation once the repository has a new name.
var renamedInstallation = regexp.MustCompile(`/repositories/(\d+)/installation$`)

// onlyThisRepository limits a token to the repository whose installation was found at an address.
func (a *app) onlyThisRepository(foundAt *url.URL) *sdk.InstallationTokenOptions {
	if match := renamedInstallation.FindStringSubmatch(foundAt.Path); match != nil {
		id, _ := strconv.ParseInt(match[1], 10, 64) // GitHub refuses the result of an overflow.
		return &sdk.InstallationTokenOptions{RepositoryIDs: []int64{id}}
	}
	return &sdk.InstallationTokenOptions{Repositories: []string{a.repo.Base()}}
}

func (g *GitHub) authorize(req *http.Request) error {
	token, err := g.token(req.Context())
	req.Header.Set("Authorization", "Bearer "+token)
	return err
}

// Credential implements tracker.Host.
func (g *GitHub) Credential(ctx context.Context) (tracker.Credential, error) {
	token, err := g.token(ctx)
	return tracker.Credential{User: "x-access-token", Secret: token}, err
}
