// Fickle behaves in a replay otherwise than it was recorded, in one way for each reason to quarantine a test.
//
// It counts its starts in $LASTING/starts: the first is the recording, the next three the full round, and the
// rest are confirming rounds or gate runs. With CALM set, every start is like the first.
// "fickle dependency" is the service that it calls, on port $DEPENDENCY, and with TLS on $PINNED.
package main

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"time"
)

const (
	recording  = 0
	fullRound  = 1
	confirming = 4
)

var start int

func main() {
	log.SetFlags(0)
	if len(os.Args) > 1 && os.Args[1] == "dependency" {
		serveDependency()
	}
	start = countStart()
	log.Print("fickle starts")
	boot(os.Getenv("BOOT"))
	for pattern, answer := range endpoints {
		http.HandleFunc(pattern, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			json.NewEncoder(w).Encode(map[string]any{"answer": answer()})
		})
	}
	log.Fatal(http.ListenAndServe(":"+os.Getenv("PORT"), nil))
}

func countStart() int {
	before, _ := os.ReadFile(os.ExpandEnv("$LASTING/starts"))
	os.WriteFile(os.ExpandEnv("$LASTING/starts"), append(before, '.'), 0o644)
	if os.Getenv("CALM") != "" {
		return recording
	}
	return len(before)
}

// from gives before until the app's nth start, and after from then on.
func from[T any](n int, before, after T) T {
	if start >= n {
		return after
	}
	return before
}

// boot does at start-up what $BOOT names.
func boot(how string) {
	switch {
	case how == "call" && start >= fullRound, how == "late-call" && start >= confirming:
		call("/flags/4711", "")
	case how == "lost":
		callPinned()
	case how == "crash" && start >= fullRound:
		log.Fatal("fickle has lost its licence")
	case how == "poll":
		go func() {
			for range time.Tick(40 * time.Millisecond) {
				call("/jobs", "")
			}
		}()
	}
}

var endpoints = map[string]func() any{
	"/price/": func() any { return call("/prices", "") + cmp.Or(os.Getenv("PRICE"), "ten") },
	"/extra": func() any {
		if start >= fullRound {
			call("/users/kim@example.com/orders/4711?page=77", "")
		}
		return "same"
	},
	"/fewer": func() any {
		if start == recording {
			call("/audit", "")
		}
		return "same"
	},
	"/word":    func() any { return from(fullRound, "walrus", "weasel") },
	"/flip":    func() any { return from(confirming, "walrus", "weasel") },
	"/changed": func() any { return call("/orders", from(fullRound, `{"pet":"walrus"}`, `{"pet":"weasel"}`)) },
	"/order":   func() any { return from(fullRound, []string{"walrus", "weasel"}, []string{"weasel", "walrus"}) },
	"/lost":    func() any { return callPinned() },
	"/self":    func() any { return fetch(os.Getenv("PORT"), "/word", "") },
	"/orders":  func() any { return "same" },
	"/exit":    func() any { os.Exit(2); return nil },
	"/crash": func() any {
		if start >= fullRound {
			log.Fatal("fickle gives up")
		}
		return "same"
	},
	// /wait holds its answer for as long as the file "hold" exists, and writes its pid to "held".
	"/wait": func() any {
		for _, err := os.Stat("hold"); err == nil; _, err = os.Stat("hold") {
			os.WriteFile(os.ExpandEnv("$LASTING/held"), fmt.Append(nil, os.Getpid()), 0o644)
			time.Sleep(100 * time.Millisecond)
		}
		return "same"
	},
}

func call(path, body string) string { return fetch(os.Getenv("DEPENDENCY"), path, body) }

func fetch(port, path, body string) string {
	response, err := http.Post("http://127.0.0.1:"+port+path, "application/json", strings.NewReader(body))
	if err != nil {
		return "down"
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(response.Body)
	return string(answer)
}

// callPinned trusts no certificate that a recorder could mint, so its call cannot be captured.
func callPinned() bool {
	if conn, err := net.Dial("tcp", "127.0.0.1:"+os.Getenv("PINNED")); err == nil {
		defer conn.Close()
		tls.Client(conn, &tls.Config{ServerName: "example.com", RootCAs: x509.NewCertPool()}).Handshake()
		io.Copy(io.Discard, conn) // until the peer has taken in the refusal
	}
	return from(fullRound, true, false)
}

func serveDependency() {
	answer := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { io.WriteString(w, "live ") })
	if port := os.Getenv("PINNED"); port != "" {
		listener, err := net.Listen("tcp", "127.0.0.1:"+port)
		if err != nil {
			log.Fatal(err)
		}
		(&httptest.Server{Listener: listener, Config: &http.Server{Handler: answer}}).StartTLS()
	}
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Getenv("DEPENDENCY"), answer))
}
