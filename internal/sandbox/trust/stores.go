package trust

import (
	"cmp"
	"crypto/x509"
	"encoding/pem"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"provenflow/internal/host/env"
)

// source says where a kind of client finds the roots that it trusts.
type source struct {
	file     string // what our copy stands in for
	alsoRead string // patterns, joined by ":", of the files that it reads in any case
	java     bool
	password string
}

// setting is a variable that points a kind of client to its store.
type setting struct {
	variable string
	source   source
}

// value points the variable to the store at path.
func (s setting) value(e env.Env, path string) (string, error) {
	switch s.variable {
	case javaVariable:
		return javaOptions(e, path), nil
	case phpVariable:
		return writePHP(e, path+"-php", path)
	}
	return path, nil
}

var systemBundles = []string{
	"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem",
}

const mozillaRoots = "/usr/share/ca-certificates/mozilla"

// SystemBundle is the file of this machine's roots, or "".
func SystemBundle() string { return firstExisting(systemBundles...) }

func settings(e env.Env, fallbackRoots string) []setting {
	system := cmp.Or(SystemBundle(), fallbackRoots)
	bundle := func(variables ...string) source {
		for _, variable := range variables {
			if file := pathOf(e, e.Get(variable)); file != "" {
				return source{file: file}
			}
		}
		return source{file: system}
	}
	// Go and OpenSSL also read a folder, which by default holds the system's roots.
	openssl := bundle("SSL_CERT_FILE")
	if dirs := filepath.SplitList(e.Get("SSL_CERT_DIR")); len(dirs) > 0 {
		for _, dir := range dirs {
			openssl.alsoRead += pathOf(e, dir) + "/*:"
		}
	} else if openssl.file != system {
		openssl.alsoRead = system
	}
	curl := openssl
	if e.Get("CURL_CA_BUNDLE") != "" {
		curl = bundle("CURL_CA_BUNDLE")
	}
	builtIn := system // Node and Deno carry Mozilla's roots, without the machine's additions
	if firstExisting(mozillaRoots) != "" {
		builtIn = mozillaRoots + "/*"
	}
	all := []setting{
		{"SSL_CERT_FILE", openssl},
		{"CURL_CA_BUNDLE", curl},
		{"REQUESTS_CA_BUNDLE", bundle("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")},
		{"GRPC_DEFAULT_SSL_ROOTS_FILE_PATH", bundle("GRPC_DEFAULT_SSL_ROOTS_FILE_PATH")},
		{"NODE_EXTRA_CA_CERTS", source{file: pathOf(e, e.Get("NODE_EXTRA_CA_CERTS")), alsoRead: builtIn}},
		{javaVariable, javaSource(e, system)},
		{phpVariable, phpSource(e, openssl)},
	}
	// Setting these would change what a client does, so they are only extended.
	for _, variable := range []string{"AWS_CA_BUNDLE", "PGSSLROOTCERT", "HTTPLIB2_CA_CERTS"} {
		if firstExisting(pathOf(e, e.Get(variable))) != "" {
			all = append(all, setting{variable, bundle(variable)})
		}
	}
	return all
}

// pathOf resolves the value of a setting, which stays empty if it is unset.
func pathOf(e env.Env, value string) string {
	if value == "" {
		return ""
	}
	return e.Abs(value)
}

func firstExisting(paths ...string) string {
	for _, path := range paths {
		if _, err := os.Stat(path); err == nil {
			return path
		}
	}
	return ""
}

// store is a source's roots with an authority of ours added.
type store struct {
	authority *authority
	content   []byte
	roots     func() *x509.CertPool // the app's own
}

func (from source) load() (*store, error) {
	a, err := newAuthority()
	if err != nil {
		return nil, err
	}
	own := readRoots(from.file)
	s := &store{authority: a, content: slices.Concat(own, []byte("\n"), toPEM(a.cert.Raw))}
	if from.java {
		certs := javaCertificates(own, from.password)
		own = toPEM(certs...)
		s.content, err = javaStore(append(certs, a.cert.Raw))
	}
	s.roots = sync.OnceValue(func() *x509.CertPool { return pool(own, from.alsoRead) })
	return s, err
}

// readRoots reads a file, or a folder of them. What cannot be read is trusted by no client either.
func readRoots(path string) []byte {
	roots, err := os.ReadFile(path)
	if err != nil && path != "" {
		return readAll(path + "/*")
	}
	return roots
}

func readAll(pattern string) (text []byte) {
	files, _ := filepath.Glob(pattern)
	for _, file := range files {
		content, _ := os.ReadFile(file)
		text = append(append(text, content...), '\n')
	}
	return text
}

func pool(own []byte, patterns string) *x509.CertPool {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(own)
	for _, pattern := range filepath.SplitList(patterns) {
		roots.AppendCertsFromPEM(readAll(pattern))
	}
	return roots
}

func toPEM(certs ...[]byte) (text []byte) {
	for _, der := range certs {
		text = append(text, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})...)
	}
	return text
}
