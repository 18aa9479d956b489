package web

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// Access says who may see the board.
type Access struct {
	// Token is asked of everyone. Without one, only this machine is answered.
	Token string
	// Listener is the address that the server is bound to.
	Listener string
	// Hosts are the names by which holders of the token may ask, besides localhost and IP addresses.
	Hosts []string
}

// Reachable reports whether any request can pass.
func (a Access) Reachable() bool { return a.Token != "" || isLoopback(hostOf(a.Listener)) }

// These are the reasons that Guard gives for a refusal.
const (
	onlyLocal = "With no token, the board answers only its own machine, on a loopback address and through no proxy. " +
		"Set listen_token_env to open it to others."
	unknownName = "The board is not served under this name. Use its IP address, or pass the name to serve with --allow-host."
	needsToken  = "Give the board's token as the password, with any user name, or as a bearer token."
)

// Guard refuses whoever may not see the board.
func (a Access) Guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case a.Token == "" && (!a.Reachable() || !isLocal(r)):
			http.Error(w, onlyLocal, http.StatusForbidden)
		case a.Token != "" && !a.knows(hostOf(r.Host)):
			http.Error(w, unknownName, http.StatusForbidden)
		case a.Token != "" && !a.accepts(r):
			// A page that is updating itself says that its token no longer works, rather than have the browser ask out of the blue.
			if r.Header.Get("X-Requested-With") != "board" {
				w.Header().Set("WWW-Authenticate", `Basic realm="threadsmith", charset="UTF-8"`)
			}
			http.Error(w, needsToken, http.StatusUnauthorized)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// knows refuses the names that another site could point at this server.
func (a Access) knows(host string) bool {
	if _, err := netip.ParseAddr(host); err == nil || isLoopback(host) {
		return true
	}
	return host != "" && slices.ContainsFunc(a.Hosts, func(name string) bool { return hostOf(name) == host })
}

func (a Access) accepts(r *http.Request) bool {
	_, given, _ := r.BasicAuth()
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		given = token
	}
	// Comparing digests keeps the time taken from giving away the token's length.
	got := sha256.Sum256([]byte(strings.TrimSpace(given)))
	want := sha256.Sum256([]byte(a.Token))
	return subtle.ConstantTimeCompare(got[:], want[:]) == 1
}

// isLocal refuses HTTP/1.0 too: no browser speaks it, and it is the only trace that a bare nginx proxy_pass leaves.
func isLocal(r *http.Request) bool {
	for name := range r.Header {
		if isForwarding(strings.ToLower(name)) {
			return false
		}
	}
	return isLoopback(hostOf(r.RemoteAddr)) && isLoopback(hostOf(r.Host)) && r.ProtoAtLeast(1, 1)
}

func isForwarding(header string) bool {
	namesClient := strings.Contains(header, "forwarded") || strings.HasSuffix(header, "-ip") || strings.HasPrefix(header, "x-original-")
	namesProxy := header == "via" || header == "cdn-loop"
	return namesClient || namesProxy
}

func hostOf(address string) string {
	return strings.TrimSuffix(strings.ToLower((&url.URL{Host: address}).Hostname()), ".")
}

func isLoopback(host string) bool {
	address, _ := netip.ParseAddr(host)
	return host == "localhost" || address.IsLoopback()
}
