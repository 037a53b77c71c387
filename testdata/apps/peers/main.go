// Peers is the small servers that apps call in scenarios. Each prints what it is asked.
//
//	peers http ADDR
//	peers https ADDR NAME...  writes ca.pem, the root of its certificate for those names
//	peers proxy ADDR TARGET   an HTTP proxy whose tunnels all lead to TARGET
//	peers greeter ADDR        speaks first, then numbers each line
package main

import (
	"bufio"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"time"
)

func main() {
	kind, addr, args := os.Args[1], os.Args[2], os.Args[3:]
	server := &http.Server{Handler: http.HandlerFunc(hello)}
	if kind == "https" {
		server.TLSConfig = &tls.Config{Certificates: []tls.Certificate{certificate(args)}}
	}
	listener := must(net.Listen("tcp", addr))
	fmt.Println("ready")
	switch kind {
	case "https":
		log.Fatal(server.ServeTLS(listener, "", ""))
	case "proxy":
		server.Handler = tunnelTo(args[0])
	case "greeter":
		for {
			go greet(must(listener.Accept()))
		}
	}
	log.Fatal(server.Serve(listener))
}

func hello(w http.ResponseWriter, r *http.Request) {
	fmt.Println(r.Method, r.Host, r.URL)
	fmt.Fprintln(w, "hello", r.URL.Path, r.Proto)
}

func tunnelTo(target string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodConnect {
			hello(w, r)
			return
		}
		fmt.Println(r.Method, r.Host)
		far := must(net.Dial("tcp", target))
		defer far.Close()
		near, _, _ := http.NewResponseController(w).Hijack()
		defer near.Close()
		io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
		go io.Copy(near, far)
		io.Copy(far, near)
	}
}

func greet(conn net.Conn) {
	defer conn.Close()
	fmt.Fprintln(conn, "220 welcome")
	for lines := bufio.NewScanner(conn); lines.Scan(); {
		fmt.Fprintln(conn, "250", len(lines.Text()), "bytes")
	}
}

func certificate(names []string) tls.Certificate {
	from, until := time.Now().Add(-time.Hour), time.Now().Add(time.Hour)
	root := &x509.Certificate{Subject: pkix.Name{CommonName: "peers"}, NotBefore: from, NotAfter: until, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign}
	rootKey, key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)), must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	root = must(x509.ParseCertificate(must(x509.CreateCertificate(rand.Reader, root, root, rootKey.Public(), rootKey))))
	must(0, os.WriteFile("ca.pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Raw}), 0o644))

	leaf := &x509.Certificate{Subject: pkix.Name{CommonName: names[0]}, NotBefore: from, NotAfter: until}
	for _, name := range names {
		if ip := net.ParseIP(name); ip != nil {
			leaf.IPAddresses = append(leaf.IPAddresses, ip)
		} else {
			leaf.DNSNames = append(leaf.DNSNames, name)
		}
	}
	return tls.Certificate{Certificate: [][]byte{must(x509.CreateCertificate(rand.Reader, leaf, root, key.Public(), rootKey))}, PrivateKey: key}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
