package proxy

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"provenflow/internal/model/call"
	"provenflow/internal/model/dest"
	"provenflow/internal/testenv"
)

// tlsServer shouts, behind a self-signed certificate for localhost.
func tlsServer(t *testing.T, config *tls.Config) (addr, certFile string) {
	certFile, keyFile := testenv.Certificate(t, t.TempDir())
	cert, err := tls.LoadX509KeyPair(certFile, keyFile)
	must(t, err)
	config.Certificates = []tls.Certificate{cert}
	return listen(t, func(conn net.Conn) { shout(tls.Server(conn, config)) }), certFile
}

func roots(t *testing.T, file string) *x509.CertPool {
	text, err := os.ReadFile(file)
	must(t, err)
	if strings.Contains(string(text), "PRIVATE KEY") {
		t.Fatalf("%s holds a key", file)
	}
	pool := x509.NewCertPool()
	pool.AppendCertsFromPEM(text)
	return pool
}

// trusting is the set-up of a client that reads that variable.
func (w *world) trusting(variable string) *tls.Config {
	for _, setting := range w.Env() {
		if file, ok := strings.CutPrefix(setting, variable+"="); ok {
			return &tls.Config{RootCAs: roots(w.t, file), ServerName: "127.0.0.1"}
		}
	}
	w.t.Fatalf("%s is not set", variable)
	return nil
}

func (w *world) speakTLS(addr string, config *tls.Config) (tls.ConnectionState, error) {
	conn := tls.Client(w.connect(addr), config)
	defer conn.Close()
	if err := conn.Handshake(); err != nil {
		return tls.ConnectionState{}, err
	}
	io.WriteString(conn, "a\n")
	_, err := bufio.NewReader(conn).ReadString('A')
	return conn.ConnectionState(), err
}

func TestTLSReplaysYearsLaterWithTheServersProtocol(t *testing.T) {
	server, cert := tlsServer(t, &tls.Config{NextProtos: []string{"second"}})
	t.Setenv("SSL_CERT_FILE", cert)
	app := func(years int) func(*world) {
		return func(w *world) {
			config := w.trusting("SSL_CERT_FILE")
			config.NextProtos = []string{"first", "second"}
			config.Time = func() time.Time { return time.Now().AddDate(years, 0, 0) }
			if state, err := w.speakTLS(server, config); err != nil || state.NegotiatedProtocol != "second" {
				t.Fatalf("%q, %v", state.NegotiatedProtocol, err)
			}
		}
	}
	r := record(t, nil, app(0))
	t.Setenv("SSL_CERT_FILE", "")
	r.kept(t, app(-10))
	r.kept(t, app(30))
}

func TestTLSAcceptsOnlyWhatTheAppWould(t *testing.T) {
	server, cert := tlsServer(t, &tls.Config{})
	t.Setenv("SSL_CERT_FILE", cert)
	t.Setenv("REQUESTS_CA_BUNDLE", cert)
	t.Setenv("NODE_EXTRA_CA_CERTS", "")
	for _, c := range []struct {
		variable, name string
		accepted       bool
	}{
		{"SSL_CERT_FILE", "localhost", true},
		{"REQUESTS_CA_BUNDLE", "localhost", true},
		{"SSL_CERT_FILE", "other.example", false},
		{"NODE_EXTRA_CA_CERTS", "localhost", false},
	} {
		record(t, nil, func(w *world) {
			config := w.trusting(c.variable)
			config.ServerName = c.name
			if _, err := w.speakTLS(server, config); c.accepted != (err == nil) {
				t.Errorf("%+v: %v", c, err)
			}
		})
	}
}

func TestTLSWithoutVerification(t *testing.T) {
	for _, config := range []*tls.Config{{}, {MaxVersion: tls.VersionTLS12}, {ClientAuth: tls.RequestClientCert}} {
		server, _ := tlsServer(t, config)
		app := func(w *world) {
			_, err := w.speakTLS(server, &tls.Config{InsecureSkipVerify: true})
			must(t, err)
		}
		record(t, nil, app).kept(t, app)
	}
}

func wantRemedy(t *testing.T, labels []string) {
	t.Helper()
	if len(labels) == 0 || !strings.Contains(labels[0], "mock.real") {
		t.Errorf("no remedy in %q", labels)
	}
}

func TestTLSWithPinnedCAPassesThroughAfterOneFailure(t *testing.T) {
	server, cert := tlsServer(t, &tls.Config{})
	pinned := &tls.Config{RootCAs: roots(t, cert), ServerName: "localhost"}
	r := record(t, nil, func(w *world) {
		w.speakTLS(server, pinned)
		_, err := w.speakTLS(server, pinned) // at once, as a retry comes
		must(t, err)
	})
	wantRemedy(t, r.labels(call.Lost))
	wantRemedy(t, r.replay(t, nil, func(w *world) { w.speakTLS(server, pinned) }).misses)
}

func TestTLSWithClientCertificatePassesThrough(t *testing.T) {
	identity, err := tls.LoadX509KeyPair(testenv.Certificate(t, t.TempDir()))
	must(t, err)
	for _, version := range []uint16{tls.VersionTLS12, tls.VersionTLS13} {
		server, _ := tlsServer(t, &tls.Config{ClientAuth: tls.RequireAnyClientCert, MaxVersion: version})
		r := record(t, nil, func(w *world) {
			for range 2 {
				_, err := w.speakTLS(server, &tls.Config{InsecureSkipVerify: true, Certificates: []tls.Certificate{identity}})
				must(t, err)
			}
		})
		wantRemedy(t, r.labels(call.Lost))
	}
}

func TestTunnel(t *testing.T) {
	server, _ := tlsServer(t, &tls.Config{})
	const established, denied = "HTTP/1.1 200 Connection established\r\n\r\n", "HTTP/1.1 403 Forbidden\r\n"
	proxy := listen(t, func(conn net.Conn) {
		request, err := http.ReadRequest(bufio.NewReader(conn))
		if err != nil || request.Host != "API.example:443" {
			io.WriteString(conn, denied+"Content-Length: 2\r\n\r\nno")
			return
		}
		far, _ := net.Dial("tcp", server)
		defer far.Close()
		io.WriteString(conn, established)
		go io.Copy(conn, far)
		io.Copy(far, conn)
	})
	app := func(w *world) {
		refused := w.connect(proxy)
		exchange(t, refused, "CONNECT other.example:443 HTTP/1.1\r\n\r\n", denied)
		refused.Close()
		conn := w.connect(proxy)
		exchange(t, conn, "CONNECT API.example:443 HTTP/1.1\r\nProxy-Authorization: Basic c2VjcmV0\r\n\r\n", established)
		conn = tls.Client(conn, &tls.Config{InsecureSkipVerify: true})
		defer conn.Close()
		exchange(t, conn, "a\n", "A\n")
	}
	r := record(t, nil, app)
	if calls := strings.Join(r.labels(call.Owned), ","); !strings.Contains(calls, "api.example:443 bytes") || strings.Contains(r.text(), "c2VjcmV0") {
		t.Errorf("calls %s in\n%s", calls, r.text())
	}
	r.kept(t, app)

	real := dest.Real{"api.example:443"}
	if o := record(t, real, app).replay(t, real, app); !o.book.WasReached(real[0]) || len(o.misses) > 0 || len(o.dialed) != 1 {
		t.Errorf("through the proxy to mock.real: missed %q, dialled %q", o.misses, o.dialed)
	}
}
