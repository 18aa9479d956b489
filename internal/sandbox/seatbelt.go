package sandbox

import (
	"fmt"
	"strings"
)

var macSystem = []string{
	"/usr", "/bin", "/sbin", "/System/Library", "/System/Cryptexes", "/System/Volumes/Preboot/Cryptexes", "/nix/store",
	"/Library/Apple", "/Library/Developer", "/Library/Frameworks", "/Library/Java", "/Applications/Xcode*.app",
	"/Library/Preferences/com.apple.dt.Xcode.plist", "/var/db/timezone", "/var/db/dyld", "/var/db/xcode_select_link", "/var/select",
	"/etc/ssl", "/etc/hosts", "/etc/resolv.conf", "/etc/protocols", "/etc/services", "/etc/localtime", "/etc/passwd", "/etc/group",
}

// seatbeltBase allows processes, the network, name lookup and certificate
// checks. It leaves out the keychain, other processes and local sockets.
const seatbeltBase = `(version 1)
(deny default)
(allow process-exec process-fork)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read)
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow ipc-posix-sem ipc-posix-shm system-socket)
(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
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
	args = append(args, "-p", profile.String())
	return launch{append(args, command...), p.localEnv()}, nil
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
