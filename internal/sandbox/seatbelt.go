package sandbox

import (
	"context"
	"fmt"
	"net/netip"
	"os/exec"
	"path"
	"slices"
	"strconv"
	"strings"
)

var macSystem = []string{
	"/usr", "/bin", "/sbin", "/System/Library", "/System/Cryptexes", "/System/Volumes/Preboot/Cryptexes", "/nix/store",
	"/Library/Apple", "/Library/Developer", "/Library/Frameworks", "/Library/Java", "/Applications/Xcode*.app",
	"/Library/Preferences/com.apple.dt.Xcode.plist", "/var/db/timezone", "/var/db/dyld", "/var/db/xcode_select_link", "/var/select",
	"/etc/ssl", "/etc/hosts", "/etc/resolv.conf", "/etc/protocols", "/etc/services", "/etc/localtime", "/etc/passwd", "/etc/group",
}

// seatbeltBase allows processes, listening, and certificate
// checks. It leaves out the keychain, other processes and local sockets.
const seatbeltBase = `(version 1)
(deny default)
(allow process-exec process-fork)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read)
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow ipc-posix-sem ipc-posix-shm system-socket)
(allow network-bind network-inbound (local ip))
(allow mach-lookup
  (global-name "com.apple.bsd.dirhelper")
  (global-name "com.apple.logd")
  (global-name "com.apple.networkd")
  (global-name "com.apple.ocspd")
  (global-name "com.apple.trustd")
  (global-name "com.apple.trustd.agent")
  (global-name "com.apple.system.notification_center")
  (global-name "com.apple.system.opendirectoryd.libinfo")
  (global-name "com.apple.system.opendirectoryd.membership")
  (global-name "com.apple.SystemConfiguration.configd")
  (global-name "com.apple.SystemConfiguration.DNSConfiguration"))
(allow file-read-metadata)
(allow file-read* (literal "/") (literal "/dev/random") (literal "/dev/urandom"))
(allow file-read* file-write-data file-ioctl
  (literal "/dev/null") (literal "/dev/zero") (literal "/dev/dtracehelper") (subpath "/dev/fd"))
`

// seatbelt writes the view as a profile, in which the last rule that matches
// wins. Paths are parameters, so that none needs quoting.
func seatbelt(p policy, command []string) (launch, error) {
	args := []string{"sandbox-exec"}
	var profile strings.Builder
	profile.WriteString(seatbeltBase)
	v := p.view(macSystem)
	for i, path := range v.paths() {
		args = append(args, "-D", fmt.Sprintf("P%d=%s", i, path))
		parameter := fmt.Sprintf(`(param "P%d")`, i)
		profile.WriteString(strings.ReplaceAll(seatbeltRule(v.rules[path]), "PATH", parameter) + "\n")
	}
	network, err := seatbeltNetwork(p)
	profile.WriteString(network)
	args = append(args, "-p", profile.String())
	return launch{append(args, command...), p.localEnv()}, err
}

// seatbeltNetwork leaves loopback open, since tests talk to servers of their own, but for the ports that others had when
// the job began. It allows no name lookup, which could carry data out.
func seatbeltNetwork(p policy) (string, error) {
	if p.network.gateway == "" {
		return `(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))` + "\n", nil
	}
	open := []uint16{netip.MustParseAddrPort(p.network.gateway).Port()}
	for _, target := range p.rules.Loopback() {
		open = append(open, target.Port)
	}
	rules := `(allow network-outbound (remote ip "localhost:*"))` + "\n"
	closed, err := p.network.closedPorts()
	for _, port := range closed {
		if !slices.Contains(open, port) {
			rules += fmt.Sprintf(`(deny network-outbound (remote ip "localhost:%d"))`+"\n", port)
		}
	}
	return rules, err
}

// portsInUse lists the ports on which anything listens.
func portsInUse(ctx context.Context) ([]uint16, error) {
	table, err := exec.CommandContext(ctx, "/usr/sbin/netstat", "-an", "-p", "tcp").Output()
	return listeningPorts(string(table)), err
}

// listeningPorts reads lines such as "tcp4 0 0 127.0.0.1.7788 *.* LISTEN".
func listeningPorts(table string) []uint16 {
	var ports []uint16
	for line := range strings.Lines(table) {
		fields := strings.Fields(line)
		if len(fields) < 6 || fields[5] != "LISTEN" {
			continue
		}
		if port, err := strconv.ParseUint(strings.TrimPrefix(path.Ext(fields[3]), "."), 10, 16); err == nil {
			ports = append(ports, uint16(port))
		}
	}
	return ports
}

func seatbeltRule(a access) string {
	switch a {
	case writable:
		// If the folder itself could be replaced by a link, the next command would be given its target.
		return "(allow file-read* file-map-executable file-write* network* (subpath PATH)) (deny file-write-unlink (literal PATH))"
	case readable:
		return "(allow file-read* file-map-executable (subpath PATH)) (deny file-write* (subpath PATH))"
	default:
		return "(deny file-read* file-write* (subpath PATH)) (allow file-read-metadata (subpath PATH))"
	}
}
