package tracker

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"syscall"
)

// Describe is an error's text for a person. Where a server could not be reached, one sentence stands in place of
// the chain of errors from the network.
func Describe(err error) string {
	request, found := errors.AsType[*url.Error](err)
	if !found {
		return err.Error()
	}
	address, parseErr := url.Parse(request.URL)
	cause := whyUnreachable(request.Err)
	if parseErr != nil || cause == "" {
		return err.Error()
	}
	plain := fmt.Sprintf("the server %s://%s cannot be reached, since %s", address.Scheme, address.Host, cause)
	return strings.Replace(err.Error(), request.Error(), plain, 1)
}

// whyUnreachable is empty for a cause that has no plainer words than its own.
func whyUnreachable(err error) string {
	if operation, found := errors.AsType[*net.OpError](err); found && operation.Op != "dial" {
		return "" // It may be a proxy that failed, and not the server.
	}
	if lookup, found := errors.AsType[*net.DNSError](err); found && lookup.IsNotFound {
		return "there is no host of that name"
	}
	if certificate, found := errors.AsType[*tls.CertificateVerificationError](err); found {
		return fmt.Sprintf("its certificate is not trusted (%v); if your own authority signed it, set ca_file", certificate.Err)
	}
	if errors.Is(err, syscall.ECONNREFUSED) {
		return "nothing is listening there (connection refused)"
	}
	return ""
}
