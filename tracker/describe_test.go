package tracker

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"syscall"
	"testing"
)

func TestDescribeSaysWhyAServerCannotBeReached(t *testing.T) {
	const unreached = "reading: the server https://a.example cannot be reached, since "
	const asItWas = `reading: Get "https://a.example/user": `
	for want, cause := range map[string]error{
		unreached + "nothing is listening there (connection refused)": &net.OpError{Op: "dial", Err: syscall.ECONNREFUSED},
		unreached + "there is no host of that name":                   &net.OpError{Op: "dial", Err: &net.DNSError{IsNotFound: true}},
		asItWas + "proxyconnect: connection refused":                  &net.OpError{Op: "proxyconnect", Err: syscall.ECONNREFUSED},
		asItWas + "odd": errors.New("odd"),
	} {
		if got := Describe(fmt.Errorf("reading: %w", &url.Error{Op: "Get", URL: "https://a.example/user", Err: cause})); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
