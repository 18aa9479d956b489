package config

import (
	"fmt"
	"regexp"
	"strings"

	"threadsmith/internal/git"
)

// BranchPattern names the branches that are made for tickets.
type BranchPattern string

// DefaultBranchPattern keeps them in a folder that is the bridge's own.
const DefaultBranchPattern BranchPattern = "threadsmith/{ticket}-{slug}"

const (
	ticketBlank = "{ticket}"
	slugBlank   = "{slug}"
)

// Name fills in a ticket's id, and a few words about it.
func (p BranchPattern) Name(ticket, slug string) string {
	return strings.NewReplacer(ticketBlank, ticket, slugBlank, slug).Replace(string(p))
}

// Prefix is what the names of all tickets' branches start with. It may be empty.
func (p BranchPattern) Prefix() string {
	prefix, _, _ := strings.Cut(string(p), "{")
	return prefix
}

// PrefixFor is what the names of one ticket's branches start with. Other branches may do so too.
func (p BranchPattern) PrefixFor(ticket string) string {
	beforeSlug, _, _ := strings.Cut(string(p), slugBlank)
	return BranchPattern(beforeSlug).Name(ticket, "")
}

// Matches reports whether a name is one that the pattern gives a ticket. If the first was taken, it ends in a number.
func (p BranchPattern) Matches(ticket, name string) bool {
	form := strings.ReplaceAll(regexp.QuoteMeta(p.Name(ticket, slugBlank)), regexp.QuoteMeta(slugBlank), ".+")
	return regexp.MustCompile("^" + form + `(-\d+)?$`).MatchString(name)
}

func checkBranch(at location, pattern BranchPattern) {
	const fix = `write it in quotes, like "feature/{ticket}-{slug}"`
	sample := pattern.Name("1", "slug")
	switch {
	case !strings.Contains(string(pattern), ticketBlank):
		at.fail("has no {ticket}, so a ticket's branch could not be found again", fix)
	case strings.ContainsAny(sample, "{}"):
		at.fail("has a blank other than {ticket} and {slug}", fix)
	case !git.ValidRef(git.Heads+sample) || strings.HasPrefix(sample, "-") || strings.HasPrefix(sample, "refs/"):
		at.fail(fmt.Sprintf("gives names such as %q, which git does not take for a branch", sample), fix)
	}
}
