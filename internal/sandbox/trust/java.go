package trust

import (
	"bytes"
	"cmp"
	"crypto/x509"
	"encoding/binary"
	"encoding/pem"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"software.sslmate.com/src/go-pkcs12"

	"provenflow/internal/host/env"
)

const javaVariable = "JAVA_TOOL_OPTIONS"

// javaOptions names our store after the user's options, since the last one wins.
func javaOptions(e env.Env, store string) string {
	return strings.TrimSpace(e.Get(javaVariable) + ` "-Djavax.net.ssl.trustStore=` + store + `"`)
}

var javaStoreOption = regexp.MustCompile(`-Djavax\.net\.ssl\.(trustStore\w*)=("[^"]*"|'[^']*'|[^\s"']*)`)

func javaSource(e env.Env, system string) source {
	options := map[string]string{}
	for _, match := range javaStoreOption.FindAllStringSubmatch(e.Get(javaVariable), -1) {
		options[match[1]] = strings.Trim(match[2], `"'`)
	}
	home := pathOf(e, e.Get("JAVA_HOME"))
	if java, err := e.LookPath("java"); home == "" && err == nil {
		java, _ = filepath.EvalSymlinks(java)
		home = filepath.Dir(filepath.Dir(java))
	}
	builtIn := firstExisting(home+"/lib/security/jssecacerts", home+"/lib/security/cacerts", home+"/jre/lib/security/cacerts", system)
	return source{file: cmp.Or(pathOf(e, options["trustStore"]), builtIn), java: true, password: options["trustStorePassword"]}
}

// javaCertificates reads a store in PEM, JKS or PKCS#12 form.
func javaCertificates(store []byte, password string) (certs [][]byte) {
	for block, rest := pem.Decode(store); block != nil; block, rest = pem.Decode(rest) {
		certs = append(certs, block.Bytes)
	}
	if len(certs) > 0 {
		return certs
	}
	if bytes.HasPrefix(store, []byte("\xfe\xed\xfe\xed")) {
		return jksCertificates(store)
	}
	decoded, _ := pkcs12.DecodeTrustStore(store, password)
	for _, cert := range decoded {
		certs = append(certs, cert.Raw)
	}
	return certs
}

// jksCertificates relies on each certificate following its type's name and its length.
func jksCertificates(store []byte) (certs [][]byte) {
	for {
		_, store, _ = bytes.Cut(store, []byte("\x00\x05X.509"))
		if len(store) < 4 || uint64(binary.BigEndian.Uint32(store)) > uint64(len(store)-4) {
			return certs
		}
		end := 4 + binary.BigEndian.Uint32(store)
		certs, store = append(certs, store[4:end]), store[end:]
	}
}

// javaStore has no password, so it opens with whichever the app gives.
func javaStore(certs [][]byte) ([]byte, error) {
	entries := make([]pkcs12.TrustStoreEntry, len(certs))
	for i, der := range certs {
		entries[i] = pkcs12.TrustStoreEntry{Cert: &x509.Certificate{Raw: der}, FriendlyName: strconv.Itoa(i)}
	}
	return pkcs12.Passwordless.EncodeTrustStoreEntries(entries, "")
}
