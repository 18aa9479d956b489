package model

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"os/exec"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
)

const azureScope = "https://cognitiveservices.azure.com/.default"

// AzureAccount returns a token of Microsoft Entra ID: that of the application in the variables, or else that of the Azure CLI.
func (c Cloud) AzureAccount(ctx context.Context) Credential {
	if c.Env["AZURE_CLIENT_SECRET"] == "" {
		return expiring{oauth2.ReuseTokenSource(nil, azureCLI{ctx}), c.Secrets}
	}
	authority := cmp.Or(c.Env["AZURE_AUTHORITY_HOST"], "https://login.microsoftonline.com")
	address, _ := url.JoinPath(authority, c.Env["AZURE_TENANT_ID"], "oauth2/v2.0/token") // The request reports a bad address.
	application := clientcredentials.Config{
		ClientID: c.Env["AZURE_CLIENT_ID"], ClientSecret: c.Env["AZURE_CLIENT_SECRET"],
		TokenURL: address, Scopes: []string{azureScope}, AuthStyle: oauth2.AuthStyleInParams,
	}
	return expiring{application.TokenSource(c.oauthContext(ctx)), c.Secrets}
}

type azureCLI struct{ ctx context.Context }

func (a azureCLI) Token() (*oauth2.Token, error) {
	var answer struct {
		AccessToken string
		Expires     int64 `json:"expires_on"`
	}
	output, err := exec.CommandContext(a.ctx, "az", "account", "get-access-token", "--scope", azureScope, "--output", "json").Output()
	if err == nil {
		err = json.Unmarshal(output, &answer)
	}
	if err != nil {
		return nil, fmt.Errorf("no Azure key or client secret is set, and `az account get-access-token` failed: %w", err)
	}
	return &oauth2.Token{AccessToken: answer.AccessToken, Expiry: time.Unix(answer.Expires, 0)}, nil
}
