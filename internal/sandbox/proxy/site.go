package proxy

import (
	"crypto/tls"
	"crypto/x509"

	"provenflow/internal/sandbox/trust"
	"provenflow/internal/wire/dns"
)

// Site is what a proxy must know of the machine or container in which the app runs.
type Site struct {
	Machine dns.Machine
	Issuer  Issuer
	Env     []string                     // makes the app, and only the app, trust the issuer
	Clues   func(inMemory bool) []string // for wire.Replaying
	Close   func()                       // called by the proxy's Close
}

// Issuer makes certificates as a trust.Trust does.
type Issuer interface {
	Mirror(chain []*x509.Certificate) (*tls.Certificate, error)
	Vouch(names []string) (*tls.Certificate, error)
}

// Here is the site of an app that runs beside this process.
func Here(opts trust.Options) (Site, error) {
	t, err := trust.Install(opts)
	if err != nil {
		return Site{}, err
	}
	return Site{Machine: dns.ThisMachine(), Issuer: t, Env: t.Env, Close: t.Remove}, nil
}
