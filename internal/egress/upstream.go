package egress

import (
	"cmp"
	"net/url"
	"strings"

	"golang.org/x/net/http/httpproxy"
)

// OperatorsProxy returns a function that names the proxy which these variables set for a URL, or nil if they set none.
func OperatorsProxy(env map[string]string) func(*url.URL) (*url.URL, error) {
	inEitherCase := func(name string) string { return cmp.Or(env[name], env[strings.ToLower(name)]) }
	settings := httpproxy.Config{
		HTTPProxy:  cmp.Or(inEitherCase("HTTP_PROXY"), inEitherCase("ALL_PROXY")),
		HTTPSProxy: cmp.Or(inEitherCase("HTTPS_PROXY"), inEitherCase("ALL_PROXY")),
		NoProxy:    inEitherCase("NO_PROXY"),
	}
	return settings.ProxyFunc()
}
