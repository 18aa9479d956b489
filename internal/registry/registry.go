// Package registry works out from which hosts a job's tools fetch packages. Its answers are entries of an allow list.
//
// settings.go reads what the operator has set, and files.go what a base branch has. toolchains.go asks the tools
// themselves for their defaults, and mirrors.go asks a mirror where its downloads are.
package registry

import (
	"net"
	"net/url"
	"regexp"
	"strings"

	"threadsmith/internal/egress"
)

// protocol is the way in which a registry is spoken to, where that matters.
type protocol int

const (
	other protocol = iota
	goProxy
	npm
	python
	cargo
)

// Source is a place that packages come from.
type Source struct {
	protocol protocol
	url      *url.URL
}

// Entries lists what allows the sources. Each has its port, since a mirror may be on this machine.
func Entries(sources []Source) []string {
	var entries []string
	for _, source := range sources {
		entries = append(entries, net.JoinHostPort(source.url.Hostname(), egress.PortOf(source.url)))
	}
	return entries
}

var webAddress = regexp.MustCompile(`(git\+)?https?://[^\s"'<>,|)}]+`)

// sourcesIn finds the web addresses in a text, without their logins. A git repository is no registry, and is left out.
func sourcesIn(text string, p protocol) []Source {
	var sources []Source
	for _, match := range webAddress.FindAllStringSubmatch(urlLogin.ReplaceAllString(text, "://"), -1) {
		address, err := url.Parse(match[0])
		if isGit := match[1] != ""; err == nil && !isGit && !strings.Contains(address.Host, "*") {
			sources = append(sources, Source{p, address})
		}
	}
	return sources
}
