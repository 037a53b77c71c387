// Package trust makes the app accept our certificates in place of exactly those
// servers that it would have accepted.
//
// Runtimes read different trust stores. Each store gets a copy with an authority
// of its own, and only the authorities of the stores under which the real
// server verifies sign the certificate that stands in for it.
package trust

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"provenflow/internal/host/env"
)

// Trust is the trust stores of one run of the app.
type Trust struct {
	Vars   []string // point each kind of client to its store
	dir    string
	stores []*store
	issued *sync.Map
}

// Installer serves the runs of one operation. They share its stores and certificates, as reading
// a bundle and making keys would slow each round. The zero value is ready to use.
type Installer struct {
	// A container may have neither a temporary folder nor roots.
	TempDir string // in place of the app's
	Roots   string // a bundle to go by if the system has none

	stores sync.Map // by source
	issued sync.Map // by subject and signers
}

// Install writes the stores of an app that is started in e into a temporary folder. They hold only public certificates.
func (in *Installer) Install(e env.Env) (*Trust, error) {
	t := &Trust{issued: &in.issued}
	if err := t.install(e, in); err != nil {
		t.Remove()
		return nil, fmt.Errorf("writing the app's temporary CA certificates (TMPDIR chooses where): %w", err)
	}
	return t, nil
}

func (t *Trust) install(e env.Env, in *Installer) (err error) {
	if t.dir, err = os.MkdirTemp(cmp.Or(in.TempDir, e.TempDir()), "keploy-ca-"); err != nil {
		return err
	}
	for _, s := range settings(e, in.Roots) {
		store, err := memoize(&in.stores, s.source, s.source.load)
		if err != nil {
			return err
		}
		if !slices.Contains(t.stores, store) {
			t.stores = append(t.stores, store)
			if err := os.WriteFile(t.path(store), store.content, 0o644); err != nil {
				return err
			}
		}
		value, err := s.value(e, t.path(store))
		if err != nil {
			return err
		}
		t.Vars = append(t.Vars, s.variable+"="+value)
	}
	return os.Chmod(t.dir, 0o755) // the app may change its user
}

func (t *Trust) path(s *store) string {
	return filepath.Join(t.dir, fmt.Sprint("store-", slices.Index(t.stores, s)))
}

// Remove deletes the stores.
func (t *Trust) Remove() { os.RemoveAll(t.dir) }

// Mirror returns a certificate with the names of a server's own, which the app
// trusts only if it would have trusted that chain.
func (t *Trust) Mirror(chain []*x509.Certificate) (*tls.Certificate, error) {
	real := chain[0]
	return t.cached(string(real.Raw)+string(chain[len(chain)-1].Raw), func() (*tls.Certificate, error) {
		intermediates := x509.NewCertPool()
		for _, cert := range chain[1:] {
			intermediates.AddCert(cert)
		}
		var signers []*authority
		for _, s := range t.stores {
			if _, err := real.Verify(x509.VerifyOptions{Roots: s.roots(), Intermediates: intermediates}); err == nil {
				signers = append(signers, s.authority)
			}
		}
		if len(signers) == 0 {
			untrusted, err := newAuthority()
			if err != nil {
				return nil, err
			}
			signers = append(signers, untrusted)
		}
		return issue(x509.Certificate{RawSubject: real.RawSubject, DNSNames: real.DNSNames, IPAddresses: real.IPAddresses, URIs: real.URIs}, signers)
	})
}

// Issue returns a certificate for these names and addresses, which the app trusts.
func (t *Trust) Issue(names []string) (*tls.Certificate, error) {
	return t.cached(strings.Join(names, " "), func() (*tls.Certificate, error) {
		leaf := x509.Certificate{Subject: pkix.Name{CommonName: "keploy replay"}}
		for _, name := range names {
			if ip := net.ParseIP(name); ip != nil {
				leaf.IPAddresses = append(leaf.IPAddresses, ip)
			} else if name != "" {
				leaf.DNSNames = append(leaf.DNSNames, name)
			}
		}
		var signers []*authority
		for _, s := range t.stores {
			signers = append(signers, s.authority)
		}
		return issue(leaf, signers)
	})
}

func (t *Trust) cached(subject string, create func() (*tls.Certificate, error)) (*tls.Certificate, error) {
	for _, s := range t.stores {
		subject += s.authority.cert.Subject.CommonName
	}
	return memoize(t.issued, subject, create)
}

func memoize[K comparable, V any](cache *sync.Map, key K, compute func() (V, error)) (V, error) {
	once, _ := cache.LoadOrStore(key, sync.OnceValues(compute))
	return once.(func() (V, error))()
}
