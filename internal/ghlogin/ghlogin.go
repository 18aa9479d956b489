// Package ghlogin lets a person who is logged in with GitHub's gh program use threadsmith without exporting a token.
package ghlogin

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"time"

	"threadsmith/config"
	"threadsmith/internal/secrets"
)

// timeout bounds the wait for gh, because a locked keyring may never answer.
const timeout = 20 * time.Second

// Borrow gives a GitHub service whose token variable is unset the token that gh holds for its host, and adds that
// token to the known secrets. Any other service comes back as it is, and so does one for which gh has no token.
func Borrow(service config.Service, known *secrets.Set) config.Service {
	if service.Kind != "github" || service.TokenEnv == "" {
		return service
	}
	if _, err := service.Token(); err == nil {
		return service
	}
	address, err := url.Parse(service.URL)
	if err != nil {
		return service
	}
	// The token gets a variable of its own for each host, since another server may share the one that is unset.
	// That variable also remembers gh's answer, so gh is asked only once.
	borrowed := service
	borrowed.TokenEnv = fmt.Sprintf("THREADSMITH_GH_TOKEN_%X", address.Host)
	if _, asked := os.LookupEnv(borrowed.TokenEnv); !asked {
		_ = os.Setenv(borrowed.TokenEnv, askGh(address.Host))
	}
	token, err := borrowed.Token()
	if err != nil {
		return service
	}
	known.Add(token)
	return borrowed
}

// askGh returns nothing if gh is missing or logged out. The error to give then is the one about the unset variable.
func askGh(host string) string {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	gh := exec.CommandContext(ctx, "gh", "auth", "token", "--hostname", host)
	gh.WaitDelay = time.Second
	token, err := gh.Output()
	if err != nil {
		return ""
	}
	return strings.TrimSpace(string(token))
}
