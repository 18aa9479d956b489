package egress

import (
	"net"
	"net/netip"
	"testing"
)

// Nothing here connects to anything: the rules are pure functions.

func TestZones(t *testing.T) {
	own := []netip.Addr{netip.MustParseAddr("203.0.113.9")}
	for want, addresses := range map[zone][]string{
		public: {"203.0.113.1", "2001:db8::1", "::ffff:203.0.113.1", "64:ff9b::cb00:7101", "172.32.0.1"},
		private: {
			"10.1.2.3", "172.16.0.1", "192.168.1.1", "100.64.0.1", "198.18.0.1", "0.1.2.3", "224.0.0.1", "255.255.255.255",
			"fd12::1", "::ffff:10.0.0.1", "64:ff9b::a00:1", "2002:a00:1::", "::a00:1", "203.0.113.9",
		},
		loopback: {"127.0.0.1", "127.9.9.9", "::1", "0.0.0.0", "::", "::ffff:127.0.0.1"},
		metadata: {"169.254.169.254", "169.254.170.2", "fd00:ec2::254", "100.100.100.200", "fe80::1%eth0", "64:ff9b::a9fe:a9fe"},
	} {
		for _, address := range addresses {
			if got := zoneOf(netip.MustParseAddr(address), own); got != want {
				t.Errorf("%s is in zone %d, want %d", address, got, want)
			}
		}
	}
}

func TestHowFarARuleReaches(t *testing.T) {
	for _, test := range []struct {
		entry, target string
		want          zone
	}{
		{"*", "example.com:443", public},
		{"*", "10.0.0.1:80", public},
		{"*:443", "example.com:22", nowhere},
		{"*.example.com", "a.b.example.com:443", private},
		{"*.example.com", "example.com:443", nowhere},
		{"*.example.com", "badexample.com:443", nowhere},
		{"*.0.0.1", "10.0.0.1:443", nowhere},
		{"Example.COM", "example.com.:8443", private},
		{"example.com", "example.com.evil.example:443", nowhere},
		{"example.com", "www.example.com:443", nowhere},
		{"bücher.example", "xn--bcher-kva.example:443", private},
		{"example.com:8080", "example.com:8080", loopback},
		{"example.com:8080", "example.com:443", nowhere},
		{"127.0.0.1:5432", "127.0.0.1:5433", nowhere},
		{"127.0.0.1:5432", "[::ffff:127.0.0.1]:5432", metadata},
		{"169.254.169.254", "169.254.169.254:80", metadata},
		{"[fd12::1]", "[fd12:0::1]:80", metadata},
	} {
		host, port, _ := net.SplitHostPort(test.target)
		target, err := parseTarget(host, port)
		if got := ParseRules([]string{test.entry}).reach(target); err != nil || got != test.want {
			t.Errorf("%s lets %s reach zone %d (%v), want %d", test.entry, test.target, got, err, test.want)
		}
		if ParseRules([]string{target.Entry()}).reach(target) < private {
			t.Errorf("the entry %s that is suggested for %s does not allow it", target.Entry(), target)
		}
	}
}

func TestEachNameOfThisMachineGetsAListener(t *testing.T) {
	for entry, want := range map[string]string{
		"127.0.0.1:1": "127.0.0.1:1", "127.0.0.2:1": "127.0.0.2:1", "localhost:1": "127.0.0.1:1", "0.0.0.0:1": "127.0.0.1:1",
		"npm.localhost:1": "127.0.0.1:1", "*.localhost:1": "127.0.0.1:1", "[::1]:1": "[::1]:1", "[::]:1": "[::1]:1",
	} {
		targets := ParseRules([]string{entry}).Loopback()
		if len(targets) != 1 || targets[0].Listener().String() != want {
			t.Errorf("%s gives %v, want a listener on %s", entry, targets, want)
		}
	}
}

func TestBadEntriesAllowNothing(t *testing.T) {
	for _, entry := range []string{
		"", "https://example.com", "10.0.0.0/8", "example.com:0", "example.com:http", "example.com:70000", "a b", "a.*.com", "*example.com",
		"*.", "127.0.0.1", "localhost", "::1", "0.0.0.0", "a.localhost", "me@example.com", "`x`.example.com", "a\n.example.com",
	} {
		if _, err := ParseRule(entry); err == nil || len(ParseRules([]string{entry})) > 0 {
			t.Errorf("%q was accepted", entry)
		}
	}
}

func TestOnlyANameUnderAPublicSuffixLooksPublic(t *testing.T) {
	for name, want := range map[string]bool{
		"example.com": true, "a.github.io": true, "intranet": false, "db.internal": false, "2130706433": false, "0x7f.1": false,
	} {
		if looksPublic(name) != want {
			t.Errorf("%s: want %v", name, want)
		}
	}
}
