// Tokens is the token server of an OCI registry, in HTTPS. It writes cert.pem and
// key.pem, which also sign its tokens, and prints each account that it serves.
package main

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"
)

// accounts has what each login may do. The last is Docker's identity token.
var accounts = map[string][]string{"": {}, "reader:right-horse": {"pull"}, "writer:right-horse": {"pull", "push"}, "identity-horse": {"pull", "push"}}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	key := must(rsa.GenerateKey(rand.Reader, 2048))
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "tokens"}, IPAddresses: []net.IP{{127, 0, 0, 1}}, IsCA: true, BasicConstraintsValid: true,
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
	}
	cert := must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))
	must(0, os.WriteFile("cert.pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}), 0o600))
	must(0, os.WriteFile("key.pem", pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}), 0o600))
	http.HandleFunc("/token", func(w http.ResponseWriter, r *http.Request) {
		login := r.FormValue("refresh_token")
		if user, password, ok := r.BasicAuth(); ok {
			login = user + ":" + password
		}
		allowed, ok := accounts[login]
		if !ok {
			http.Error(w, `{"details":"incorrect username or password"}`, http.StatusUnauthorized)
			return
		}
		fmt.Println("served", login)
		token := sign(key, cert, map[string]any{
			"iss": "tokens", "aud": r.FormValue("service"), "exp": time.Now().Unix() + 300, "access": grant(r.Form["scope"], allowed),
		})
		json.NewEncoder(w).Encode(map[string]string{"access_token": token})
	})
	log.Fatal(http.ListenAndServeTLS("127.0.0.1:"+os.Getenv("PORT"), "cert.pem", "key.pem", nil))
}

// grant gives as much of each "repository:NAME:ACTIONS" as is allowed.
func grant(scopes, allowed []string) (access []map[string]any) {
	for scope := range strings.FieldsSeq(strings.Join(scopes, " ")) {
		parts := strings.Split(scope, ":")
		actions := slices.DeleteFunc(strings.Split(parts[2], ","), func(action string) bool { return !slices.Contains(allowed, action) })
		access = append(access, map[string]any{"type": parts[0], "name": parts[1], "actions": actions})
	}
	return access
}

func sign(key *rsa.PrivateKey, cert []byte, claims map[string]any) string {
	encode := base64.RawURLEncoding.EncodeToString
	text := encode(must(json.Marshal(map[string]any{"alg": "RS256", "x5c": [][]byte{cert}}))) + "." + encode(must(json.Marshal(claims)))
	sum := sha256.Sum256([]byte(text))
	return text + "." + encode(must(rsa.SignPKCS1v15(nil, key, crypto.SHA256, sum[:])))
}
