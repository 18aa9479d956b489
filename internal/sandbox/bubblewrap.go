package sandbox

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
)

// linuxSystem leaves out most of /etc, where services keep their keys.
var linuxSystem = []string{
	"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store", "/gnu/store", "/snap",
	"/sys/devices/system/cpu", "/sys/fs/cgroup",
	"/etc/alternatives", "/etc/ld.so.*", "/etc/ld-musl-*", "/etc/os-release", "/etc/debian_version", "/etc/group",
	"/etc/localtime", "/etc/timezone", "/etc/locale.*", "/etc/mime.types", "/etc/fonts", "/etc/terminfo",
	"/etc/hosts", "/etc/host.conf", "/etc/resolv.conf", "/etc/nsswitch.conf", "/etc/gai.conf", "/etc/protocols", "/etc/services",
	// These hold the certificates that the machine trusts, and none of its private keys.
	"/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/ssl/ca-bundle.pem", "/etc/ssl/openssl.cnf",
	"/etc/ca-certificates", "/var/lib/ca-certificates", "/etc/crypto-policies",
	"/etc/pki/ca-trust", "/etc/pki/java", "/etc/pki/tls/certs", "/etc/pki/tls/cert.pem", "/etc/pki/tls/openssl.cnf",
	// Toolchains from the system's packages keep their settings here.
	"/etc/java*", "/etc/maven/m2.conf", "/etc/maven/logging", "/etc/python3*", "/etc/perl", "/etc/php", "/etc/R",
	// An administrator's rules for the agents still hold.
	"/etc/claude-code", "/etc/codex", "/etc/gemini-cli",
}

// unprivileged stands in for root, whom many tools treat differently.
const unprivileged = 1000

// mountedCache is the cache's path in every job, since tools remember where they put things.
const mountedCache = "/threadsmith/cache"

func bubblewrap(p policy, command []string) (launch, error) {
	args, err := enterJobsNamespace(p)
	if err != nil {
		return launch{}, err
	}
	bwrap, err := exec.LookPath("bwrap")
	if err != nil {
		return launch{}, err
	}
	uid := cmp.Or(os.Getuid(), unprivileged)
	gid := cmp.Or(os.Getgid(), unprivileged)
	passwd := filepath.Join(p.home.base, "passwd")
	account := fmt.Appendf(nil, "root:x:0:0::/root:/bin/sh\nthreadsmith:x:%d:%d::%s:/bin/sh\n", uid, gid, p.home.Dir())
	// A service and its check share the file, and one may be reading it as the other starts.
	if !exists(passwd) {
		if err := os.WriteFile(passwd, account, 0o600); err != nil {
			return launch{}, err
		}
	}
	args = append(args,
		bwrap, "--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try",
		"--uid", strconv.Itoa(uid), "--gid", strconv.Itoa(gid), "--cap-drop", "ALL", "--die-with-parent", "--new-session",
		"--dev", "/dev", "--tmpfs", "/tmp", "--tmpfs", "/var/tmp", "--bind", p.cache.dir, mountedCache,
	)
	v := p.view(linuxSystem)
	for _, path := range v.paths() {
		args = append(args, mountArgs(path, v.rules[path])...)
	}
	for _, link := range slices.Sorted(maps.Keys(v.links)) {
		if v.inherited(link) == hidden {
			args = append(args, "--symlink", v.links[link], link)
		}
	}
	args = append(args, "--proc", "/proc", "--ro-bind", passwd, "/etc/passwd", "--remount-ro", "/", "--chdir", p.workspace.Dir, "--")

	env := p.localEnv()
	// The short path leaves room for the names of sockets.
	maps.Copy(env, Env{"TMPDIR": "/tmp", "USER": "threadsmith", "LOGNAME": "threadsmith"})
	return launch{append(args, command...), env}, nil
}

// enterJobsNamespace returns what must come before bubblewrap, to join the job's network and to mount the cache.
func enterJobsNamespace(p policy) ([]string, error) {
	ns := cmp.Or(p.network.own, p.cache.ns)
	if ns == nil {
		return nil, nil
	}
	enter, err := ns.enter()
	if err != nil || p.cache.layers == 0 {
		return enter, err
	}
	mount, err := p.cache.mount()
	return append(enter, mount...), err
}

func mountArgs(path string, a access) []string {
	switch a {
	case writable:
		return []string{"--bind", path, path}
	case readable:
		return []string{"--ro-bind", path, path}
	default:
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			return []string{"--tmpfs", path}
		}
		return []string{"--ro-bind", os.DevNull, path}
	}
}
