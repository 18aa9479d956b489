package fleet

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"

	"threadsmith/config"
	"threadsmith/internal/textfile"
)

const (
	// callTimeout bounds one short call.
	callTimeout = 10 * time.Second
	maxPEM      = 1 << 20
)

// Client is a connection to Temporal, which reconnects by itself. It is safe for concurrent use.
type Client struct {
	// Name is this process among the workers: its machine and its process ID.
	Name     string
	settings config.Fleet
	temporal client.Client
}

// Open checks the credentials. It makes no request.
func Open(settings config.Fleet) (*Client, error) {
	machine, _ := os.Hostname()
	c := &Client{Name: fmt.Sprintf("%s:%d", machine, os.Getpid()), settings: settings}
	// The SDK would log each failed poll, where watch tells of an outage once.
	silent := log.NewStructuredLogger(slog.New(slog.DiscardHandler))
	options := client.Options{HostPort: settings.Temporal, Namespace: settings.Namespace, Identity: c.Name, Logger: silent}
	if settings.APIKeyEnv != "" {
		key := strings.TrimSpace(os.Getenv(settings.APIKeyEnv))
		if key == "" {
			return nil, fmt.Errorf("%s is not set: export it with an API key for %s", settings.APIKeyEnv, settings.Temporal)
		}
		options.Credentials = client.NewAPIKeyStaticCredentials(key)
	}
	var err error
	if settings.TLS {
		options.ConnectionOptions.TLS, err = tlsConfig(settings)
		if err != nil {
			return nil, err
		}
	}
	c.temporal, err = client.NewLazyClient(options)
	return c, err
}

// Close ends the connection.
func (c *Client) Close() { c.temporal.Close() }

func tlsConfig(settings config.Fleet) (*tls.Config, error) {
	secured := new(tls.Config)
	if settings.CAFile != "" {
		roots, err := textfile.Read(settings.CAFile, maxPEM)
		if err != nil {
			return nil, fmt.Errorf("fleet.ca_file: %w", err)
		}
		secured.RootCAs = x509.NewCertPool()
		if !secured.RootCAs.AppendCertsFromPEM([]byte(roots)) {
			return nil, fmt.Errorf("fleet.ca_file: %s holds no PEM certificate", settings.CAFile)
		}
	}
	if settings.CertFile == "" {
		return secured, nil
	}
	// Reading it for each connection picks up a renewed certificate.
	secured.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		certificate, certErr := textfile.Read(settings.CertFile, maxPEM)
		key, keyErr := textfile.Read(settings.KeyFile, maxPEM)
		if err := errors.Join(certErr, keyErr); err != nil {
			return nil, err
		}
		pair, err := tls.X509KeyPair([]byte(certificate), []byte(key))
		return &pair, err
	}
	if _, err := secured.GetClientCertificate(nil); err != nil {
		return nil, fmt.Errorf("fleet.cert_file and fleet.key_file: %w", err)
	}
	return secured, nil
}

func (c *Client) unreachable(err error) error {
	return fmt.Errorf("reach Temporal at %s: %w", c.settings.Temporal, err)
}
