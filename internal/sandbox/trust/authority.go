package trust

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"time"
)

// Certificates hold at any time to which a replay may set the app's clock.
var (
	validFrom  = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)
	validUntil = time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC)
)

// An authority's key exists only in this process's memory.
type authority struct {
	key  *ecdsa.PrivateKey
	cert *x509.Certificate
}

func newAuthority() (*authority, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	a := &authority{key, &x509.Certificate{
		Subject: pkix.Name{CommonName: "keploy temporary CA " + rand.Text()[:8]},
		IsCA:    true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageCRLSign,
	}}
	der, err := a.sign(*a.cert, key)
	if err != nil {
		return nil, err
	}
	a.cert, err = x509.ParseCertificate(der)
	return a, err
}

func (a *authority) sign(template x509.Certificate, subject *ecdsa.PrivateKey) ([]byte, error) {
	template.SerialNumber, template.NotBefore, template.NotAfter = nil, validFrom, validUntil
	return x509.CreateCertificate(rand.Reader, &template, a.cert, subject.Public(), a.key)
}

// issue returns a certificate that whoever trusts any of the authorities accepts:
// the first signs it, and each of the others signs the one before.
func issue(leaf x509.Certificate, by []*authority) (*tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	leaf.KeyUsage, leaf.ExtKeyUsage = x509.KeyUsageDigitalSignature, []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}
	chain := &tls.Certificate{PrivateKey: key}
	for _, a := range by {
		der, err := a.sign(leaf, key)
		if err != nil {
			return nil, err
		}
		chain.Certificate = append(chain.Certificate, der)
		leaf, key = *a.cert, a.key
	}
	return chain, nil
}
