package proxy

import (
	"crypto/tls"
	"crypto/x509"
	"sync"

	"provenflow/internal/host/env"
	"provenflow/internal/host/files"
	"provenflow/internal/model/ignore"
	"provenflow/internal/sandbox/trust"
	"provenflow/internal/wire/dns"
)

// Site is what a proxy must know of the machine or container in which the app runs.
type Site struct {
	Setup
	Ignore  *ignore.List // if nil, only telemetry and downloads are ignored
	Issuer  Issuer
	Folders files.Roots // the project and the home folder, from which Unix sockets are named
	Given   []string    // see wire.Launch.Settings
	Cache   *sync.Map   // see wire.Launch.Cache
	// Inspect calls a protocol's Inspect on the app's processes.
	Inspect func(protocol, question string) []string
	Close   func() // called by the proxy's Close
}

// Setup is the part of a Site that is plain data, which a container sends to the host.
type Setup struct {
	Resolvers dns.Machine
	TrustVars []string // make the app, and only the app, trust the issuer
}

// Issuer makes certificates as a trust.Trust does.
type Issuer interface {
	Mirror(chain []*x509.Certificate) (*tls.Certificate, error)
	Issue(names []string) (*tls.Certificate, error)
}

// Here is the site of an app that is started in e, beside this process. The caller adds Given, Cache and Inspect.
func Here(e env.Env, installer *trust.Installer) (Site, error) {
	t, err := installer.Install(e)
	if err != nil {
		return Site{}, err
	}
	folders := files.Roots{{Path: e.Dir, Name: "."}, {Path: e.Get("HOME"), Name: "~"}}
	return Site{Setup: Setup{dns.ThisMachine(e), t.Vars}, Issuer: t, Folders: folders, Close: t.Remove}, nil
}
