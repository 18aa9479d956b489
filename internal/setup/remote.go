package setup

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"threadsmith/internal/git"
)

// Remote is where a repository is on the web. The zero value is a repository with no server.
type Remote struct {
	// Origin is a scheme and a host. That of an ssh remote is a guess.
	Origin string
	// Path is the project's, after any folder that the server is installed under.
	Path string

	ssh bool
}

// FindRemote reads the remote of a name, or else origin, or else the only one.
func FindRemote(ctx context.Context, name string) (Remote, error) {
	listed, err := git.Runner{}.Run(ctx, "remote")
	names := strings.Fields(listed)
	switch {
	case err != nil || name == "" && len(names) == 0:
		return Remote{}, err
	case name == "" && len(names) == 1:
		name = names[0]
	case name == "":
		name = "origin"
	}
	if !slices.Contains(names, name) {
		return Remote{}, fmt.Errorf("this checkout has no remote %q; choose one of [%s] with --remote", name, strings.Join(names, ", "))
	}
	address, err := git.Runner{}.Run(ctx, "remote", "get-url", "--", name)
	if err != nil {
		return Remote{}, err
	}
	remote, err := ParseRemote(address)
	if err != nil {
		return remote, fmt.Errorf("the remote %s %w", name, err)
	}
	if remote.ssh {
		remote.Origin = "https://" + unalias(ctx, strings.TrimPrefix(remote.Origin, "https://"))
	}
	return remote, nil
}

// scpForm matches user@host:path. It wants two letters before the colon, because a single one is a Windows drive.
var scpForm = regexp.MustCompile(`^((?:[^/@]+@)?(?:\[[^/\]]+\]|[^/:@]{2,})):(.*)$`)

// ParseRemote takes any address that git does. It drops the login, and no error quotes the address.
func ParseRemote(address string) (Remote, error) {
	if !strings.Contains(address, "://") {
		parts := scpForm.FindStringSubmatch(address)
		if parts == nil {
			return Remote{}, nil
		}
		address = "ssh://" + parts[1] + "/" + parts[2]
	}
	parsed, err := url.Parse(address)
	if err != nil {
		return Remote{}, errors.New("is not an address")
	}
	remote := Remote{Path: strings.TrimSuffix(strings.Trim(parsed.Path, "/"), ".git")}
	host := strings.ToLower(parsed.Host)
	switch parsed.Scheme {
	case "file":
		return Remote{}, nil
	case "http", "https":
		remote.Origin = parsed.Scheme + "://" + host
	default:
		remote.Origin = "https://" + strings.TrimSuffix(host, ":"+parsed.Port())
		remote.ssh = true
	}
	if parsed.Hostname() == "" || !strings.Contains(remote.Path, "/") {
		return Remote{}, errors.New("names no project of the form owner/repository; for tickets in local files, use --kind local")
	}
	return remote, nil
}

// unalias follows a nickname in the person's ssh config. A real name stays, as its HostName may serve only ssh.
func unalias(ctx context.Context, host string) string {
	// With -G, ssh only prints its settings and connects to nothing. If it fails or is missing, there are no nicknames.
	settings, _ := exec.CommandContext(ctx, "ssh", "-G", "--", host).Output()
	for line := range strings.Lines(string(settings)) {
		if named, found := strings.CutPrefix(strings.TrimSpace(line), "hostname "); found {
			if _, known := publicService("https://" + named); known || !strings.ContainsAny(host, ".:") {
				return named
			}
		}
	}
	return host
}
