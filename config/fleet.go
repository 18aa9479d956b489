package config

import (
	"fmt"
	"net"
	"strconv"
	"strings"
)

// Fleet says how to reach the Temporal server that hands jobs to workers. Without Temporal, there is no fleet.
type Fleet struct {
	Temporal  string `yaml:"temporal"`
	Namespace string `yaml:"namespace"`
	// TLS is set by Load wherever one of the keys below is.
	TLS       bool   `yaml:"tls"`
	CAFile    string `yaml:"ca_file"`
	CertFile  string `yaml:"cert_file"`
	KeyFile   string `yaml:"key_file"`
	APIKeyEnv string `yaml:"api_key_env"`
}

func (l loader) fleet(at location, f *Fleet) {
	if *f == defaultConfig().Fleet {
		return
	}
	host, digits, splitErr := net.SplitHostPort(f.Temporal)
	port, err := strconv.ParseUint(digits, 10, 16)
	switch {
	case f.Temporal == "":
		at.key("temporal").fail("is missing", "give the Temporal server's host:port, or remove fleet, and jobs run in this process")
	case splitErr != nil || err != nil || port == 0 || host == "" || strings.ContainsAny(host, "/@ "):
		at.key("temporal").fail("is not an address", "write host:port with no scheme, such as temporal.example.com:7233")
	}
	checkFleetName(at.key("namespace"), f.Namespace)
	if strings.Contains(f.KeyFile, "PRIVATE KEY") {
		at.key("key_file").fail("holds the key itself", "save the key in a file, and give its path")
	}
	if (f.CertFile == "") != (f.KeyFile == "") {
		at.fail("needs both cert_file and key_file, or neither", "name the client's certificate and its private key")
	}
	f.CAFile = l.path(at.key("ca_file"), f.CAFile)
	f.CertFile = l.path(at.key("cert_file"), f.CertFile)
	f.KeyFile = l.path(at.key("key_file"), f.KeyFile)
	f.APIKeyEnv = variable(at.key("api_key_env"), f.APIKeyEnv)
	if f.CAFile+f.CertFile+f.APIKeyEnv != "" {
		if !f.TLS && at.key("tls").given() {
			at.key("tls").fail("is false, but certificates and API keys need it", "remove it")
		}
		f.TLS = true
	}
}

func checkFleetName(at location, name string) {
	if name == "" || notInName.MatchString(name) || len(name) > maxName {
		at.fail("is not a name", fmt.Sprintf("use up to %d letters, digits, dashes, underscores and dots", maxName))
	}
}
