package oci

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"provenflow/internal/host/env"
)

func TestOpen(t *testing.T) {
	for address, want := range map[string]string{
		"oci://localhost:5000/a/b":         "http",
		"oci://127.0.0.2/mocks/":           "http",
		"oci://[::1]:5000/mocks":           "http",
		"oci://localhost.example.com/a":    "https",
		"oci://192.0.2.1:5000/mocks":       "https",
		"oci://example.com":                "refused",
		"oci://example.com/Mocks":          "refused",
		"oci://example.com/mocks:latest":   "refused",
		"oci://app:pass@example.com/mocks": "refused",
		"https://example.com/mocks":        "refused",
	} {
		got := "refused"
		if r, err := Open(env.OfProcess(), address); err == nil {
			got = map[bool]string{true: "http", false: "https"}[r.repo.PlainHTTP]
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", address, got, want)
		}
	}
}

func TestATransferThatStandsStillEnds(t *testing.T) {
	ended := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "100")
		w.(http.Flusher).Flush()
		<-ended
	}))
	defer server.Close()
	defer close(ended)
	r, err := Open(env.OfProcess(), "oci://"+server.Listener.Addr().String()+"/mocks")
	if err != nil {
		t.Fatal(err)
	}
	r.silence = 100 * time.Millisecond
	if _, err := r.Get("sha256:" + strings.Repeat("a", 64)); !strings.Contains(fmt.Sprint(err), "no answer within 100ms") {
		t.Errorf("got %v", err)
	}
}

func TestAPlainRegistrysRefusalIsNotTakenForTLS(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadRequest) }))
	defer server.Close()
	r, err := Open(env.OfProcess(), "oci://"+server.Listener.Addr().String()+"/mocks")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := r.Has("sha256:" + strings.Repeat("a", 64)); !strings.HasSuffix(fmt.Sprint(err), "answered 400 Bad Request") {
		t.Errorf("got %v", err)
	}
}
