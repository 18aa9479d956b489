package egress

import (
	"errors"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/idna"
)

// Target is a host and a port. The host is a name in lower case, or an address in its usual form.
type Target struct {
	Host string
	Port uint16
}

func (t Target) String() string { return net.JoinHostPort(t.Host, strconv.Itoa(int(t.Port))) }

// Listener is the address on which to stand in for a target on loopback.
func (t Target) Listener() netip.AddrPort {
	address, err := netip.ParseAddr(t.Host)
	switch {
	case address == netip.IPv6Unspecified():
		address = netip.IPv6Loopback()
	case err != nil || address.IsUnspecified():
		address = netip.AddrFrom4([4]byte{127, 0, 0, 1})
	}
	return netip.AddrPortFrom(address, t.Port)
}

// Entry is what allows the target in a list. The ports of the web need no mention.
func (t Target) Entry() string {
	_, err := netip.ParseAddr(t.Host)
	if isName := err != nil; isName && !isLoopback(t.Host) && (t.Port == 80 || t.Port == 443) {
		return t.Host
	}
	return t.String()
}

var hostName = regexp.MustCompile(`^[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*$`)

// parseHost returns the one spelling of a name or an address.
func parseHost(host string) (string, error) {
	if address, err := netip.ParseAddr(strings.Trim(host, "[]")); err == nil && address.Zone() == "" {
		return address.Unmap().String(), nil
	}
	const longestName = 253
	name, err := idna.ToASCII(strings.ToLower(strings.TrimSuffix(host, ".")))
	if err != nil || len(name) > longestName || !hostName.MatchString(name) {
		return "", errors.New("it is not the name or address of a host")
	}
	return name, nil
}

func parsePort(text string) (uint16, error) {
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil || port == 0 {
		return 0, errors.New("its port is not a number from 1 to 65535")
	}
	return uint16(port), nil
}

func parseTarget(host, port string) (target Target, err error) {
	target.Host, err = parseHost(host)
	if err != nil {
		return target, err
	}
	target.Port, err = parsePort(port)
	return target, err
}

// Rule is one entry of an allow list.
type Rule struct {
	// host is a name, an address, "*", or "*." and a domain.
	host string
	// port is 0 for any.
	port uint16
}

// ParseRule reads HOST, *.DOMAIN or *, each with or without :PORT.
func ParseRule(entry string) (rule Rule, err error) {
	if strings.Contains(entry, "/") {
		return rule, errors.New("it has a scheme, a path or a range")
	}
	host := entry
	if name, port, splitErr := net.SplitHostPort(entry); splitErr == nil {
		host = name
		rule.port, err = parsePort(port)
		if err != nil {
			return rule, err
		}
	}
	if host == "*" {
		rule.host = host
		return rule, nil
	}
	domain, isPattern := strings.CutPrefix(host, "*.")
	rule.host, err = parseHost(domain)
	if isPattern {
		rule.host = "*." + rule.host
	}
	if isLoopback(rule.host) && rule.port == 0 {
		return rule, errors.New("it names this machine without a port")
	}
	return rule, err
}

// Rules is an allow list.
type Rules []Rule

// ParseRules reads lists of entries. An entry that is not valid allows nothing.
func ParseRules(lists ...[]string) Rules {
	var rules Rules
	for _, entry := range slices.Concat(lists...) {
		if rule, err := ParseRule(entry); err == nil && !slices.Contains(rules, rule) {
			rules = append(rules, rule)
		}
	}
	return rules
}

// Loopback lists the machine's own ports that the rules name.
func (rules Rules) Loopback() []Target {
	var targets []Target
	for _, rule := range rules {
		target := Target{rule.host, rule.port}
		if strings.HasSuffix(rule.host, ".localhost") {
			target.Host = "localhost" // Many resolvers do not know such names.
		}
		sameListener := func(other Target) bool { return other.Listener() == target.Listener() }
		if isLoopback(rule.host) && !slices.ContainsFunc(targets, sameListener) {
			targets = append(targets, target)
		}
	}
	return targets
}

// isLoopback is true of all the names and addresses by which a program reaches its own machine, and so passes the proxy by.
func isLoopback(host string) bool {
	address, _ := netip.ParseAddr(host)
	return host == "localhost" || strings.HasSuffix(host, ".localhost") || address.IsLoopback() || address.IsUnspecified()
}

// zone says how close to the machine an address is. Leave to reach one zone includes those before it.
type zone int

const (
	nowhere zone = iota
	public
	private
	loopback
	// metadata is where a cloud hands out the machine's credentials.
	metadata
)

// reach returns the closest zone in which the rules let a target lie. The more exactly a rule names it, the closer that
// may be, since whoever controls a name chooses its addresses.
func (rules Rules) reach(target Target) zone {
	closest := nowhere
	for _, rule := range rules {
		closest = max(closest, rule.reach(target))
	}
	return closest
}

func (r Rule) reach(target Target) zone {
	_, err := netip.ParseAddr(target.Host)
	isAddress := err == nil
	suffix, isPattern := strings.CutPrefix(r.host, "*")
	switch {
	case r.port != 0 && r.port != target.Port:
		return nowhere
	case r.host == "*":
		return public
	case isPattern && !isAddress && strings.HasSuffix(target.Host, suffix):
		return private
	case r.host != target.Host:
		return nowhere
	case isAddress:
		return metadata
	case r.port != 0:
		return loopback
	}
	return private
}

var (
	// metadataRanges adds to the link-local ranges the addresses that AWS, Google, Alibaba, Azure and Oracle use.
	metadataRanges = prefixes("fd00:ec2::/32", "fd20:ce::254/128", "100.100.100.200/32", "168.63.129.16/32", "192.0.0.192/32")
	// privateRanges adds to those that netip knows: shared, reserved, and tunnelled ranges.
	privateRanges = prefixes(
		"0.0.0.0/8", "100.64.0.0/10", "192.0.0.0/24", "198.18.0.0/15", "240.0.0.0/4",
		"::/96", "64:ff9b:1::/48", "2001::/32", "2002::/16", "fec0::/10",
	)
	nat64 = netip.MustParsePrefix("64:ff9b::/96")
)

func prefixes(texts ...string) []netip.Prefix {
	var list []netip.Prefix
	for _, text := range texts {
		list = append(list, netip.MustParsePrefix(text))
	}
	return list
}

// zoneOf places an address. The machine's own addresses are never public.
func zoneOf(address netip.Addr, own []netip.Addr) zone {
	address = address.Unmap().WithZone("")
	if nat64.Contains(address) {
		address = netip.AddrFrom4([4]byte(address.AsSlice()[12:]))
	}
	holds := func(prefix netip.Prefix) bool { return prefix.Contains(address) }
	switch {
	case address.IsLinkLocalUnicast(), slices.ContainsFunc(metadataRanges, holds):
		return metadata
	case address.IsLoopback(), address.IsUnspecified():
		return loopback
	case address.IsPrivate(), !address.IsGlobalUnicast(), slices.ContainsFunc(privateRanges, holds), slices.Contains(own, address):
		return private
	}
	return public
}
