package inbound

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"provenflow/internal/wire/httpmsg"
)

const get = "GET / HTTP/1.1\r\nHost: a\r\n\r\n"

// mirror answers with the very bytes of the request.
func mirror(conn net.Conn, _ *bufio.Reader) {
	tee := &httpmsg.DelayedTee{From: conn}
	in := bufio.NewReader(tee)
	head, _ := httpmsg.ReadRequest(in)
	io.Copy(io.Discard, head.Body(in))
	fmt.Fprintf(conn, "HTTP/1.0 200 OK\r\n\r\n%s", tee.Held)
}

func TestTheAppSeesTheSameRequestInAReplay(t *testing.T) {
	big := strings.Repeat("\x00\xff\r\n", 2<<20)
	for name, c := range map[string]struct{ request, url, body string }{
		"odd target":       {"GET //a/../%zz?x=%&y HTTP/1.1\r\nhost: a:1\r\npragma: no-cache\r\n\r\n", "http://a:1//a/../%zz?x=%&y", ""},
		"no host":          {"GET /x HTTP/1.0\n\n", "http://localhost:8080/x", ""},
		"asterisk":         {"OPTIONS * HTTP/1.1\r\nHost: a\r\n\r\n", "http://a#*", ""},
		"repeated headers": {"GET / HTTP/1.1\r\nHost: a\r\nX: 2\r\nB:\r\nx: 1\r\n\r\n", "http://a/", ""},
		"empty body":       {"POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 0\r\n\r\n", "http://a/", ""},
		"chunks":           {"POST / HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n2\r\nbc\r\n0\r\n\r\n", "http://a/", "abc"},
		"8 MB of bytes":    {fmt.Sprintf("PUT / HTTP/1.1\r\nHost: a\r\nContent-Length: %d\r\n\r\n%s", len(big), big), "http://a/", big},
	} {
		t.Run(name, func(t *testing.T) {
			r := rawApp(t, mirror)
			conn, in := r.send(c.request)
			conn.CloseWrite()
			seen, _ := io.ReadAll(in)
			e := r.kept()
			line, _, _ := strings.Cut(c.request, " HTTP/")
			if e.Request.URL != c.url || e.Request.Body != c.body || !strings.HasPrefix(e.Response.Body, line) || !strings.HasSuffix(string(seen), e.Response.Body) {
				t.Errorf("recorded %.200q; the client saw %.200q", fmt.Sprint(e), seen)
			}
		})
	}
}

func TestCompressedBodiesAreHeldReadable(t *testing.T) {
	for _, coding := range []string{"gzip", "deflate", "br", "zstd", "gzip, br"} {
		r := goApp(t, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Encoding", coding)
			w.Header().Set("Content-Type", "application/json")
			io.Copy(w, r.Body)
		})
		raw := httpmsg.ParseCodings(coding).Encode(`{"a":1}`)
		r.send(fmt.Sprintf("POST / HTTP/1.1\r\nHost: a\r\nContent-Encoding: %s\r\nContent-Length: %d\r\n\r\n%s", coding, len(raw), raw))
		if e := r.kept(); e.Request.Body != `{"a":1}` || e.Response.Body != `{"a":1}` {
			t.Errorf("%s: recorded %q and %q", coding, e.Request.Body, e.Response.Body)
		}
	}
}

func TestABodyThatIsNoLongerCompressedFails(t *testing.T) {
	r := goApp(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		io.WriteString(w, "plain")
	})
	if _, err := r.do(Exchange{Request: Request{Method: "GET", URL: "/"}}); err != httpmsg.ErrCoding {
		t.Errorf("got %v", err)
	}
}

func TestContinueIsSaidOnce(t *testing.T) {
	r := goApp(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.WriteHeader(http.StatusCreated)
		w.Write(body)
	})
	conn, in := r.send("PUT / HTTP/1.1\r\nHost: a\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\n")
	r.expect(in, httpmsg.Continue)
	io.WriteString(conn, "hi")
	r.expect(in, "HTTP/1.1 201")
	if e := r.kept(); e.Response.Status != 201 || e.Response.Body != "hi" {
		t.Errorf("recorded %+v", e.Response)
	}
}

func TestPipelinedRequestsShareOneConnectionToTheApp(t *testing.T) {
	r := goApp(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Trailer", "Sum")
		io.WriteString(w, r.RemoteAddr)
		w.Header().Set("Sum", "7")
	})
	r.send(get + get)
	first, second := r.exchange(), r.exchange()
	if first.Response.Body != second.Response.Body || second.Response.Trailer.Get("Sum") != "7" || second.Start.Before(first.End) {
		t.Errorf("recorded %+v and %+v", first, second)
	}
}

func TestAnUnansweredRequestIsNotSentTwice(t *testing.T) {
	var requests atomic.Int32
	r := goApp(t, func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/panic" {
			requests.Add(1)
			panic(http.ErrAbortHandler)
		}
	})
	r.send(get + "GET /panic HTTP/1.1\r\nHost: a\r\n\r\n")
	r.kept()
	if e := r.kept(); e.Response.Status != 0 || requests.Load() != 2 {
		t.Errorf("status %d after %d requests; want 0 after one recorded and one replayed", e.Response.Status, requests.Load())
	}
}

func TestAnAppMayCloseUnannounced(t *testing.T) {
	r := rawApp(t, func(conn net.Conn, in *bufio.Reader) {
		httpmsg.ReadRequest(in)
		io.WriteString(conn, "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")
		time.Sleep(time.Millisecond)
	})
	for range 20 {
		if got, err := r.do(Exchange{Request: Request{Method: "GET", URL: "/", ProtoMajor: 1, ProtoMinor: 1}}); got.Status != 200 {
			t.Fatalf("got %+v, %v", got, err)
		}
	}
}

// ticker streams events of growing length, at once and without end.
func ticker(coding string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/events" {
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		w.Header().Set("Content-Encoding", coding)
		io.WriteString(w, httpmsg.ParseCodings(coding).EncodeStart("data: 1\n\n: ping\n\nevent: e\r\ndata: 2\r\n\r\ndata: thr"))
		http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}
}

func TestAnEndlessStream(t *testing.T) {
	for _, c := range []struct{ coding, proto, end string }{
		{"identity", "1", "client"}, {"gzip", "1", "client"}, {"br", "1", "client"}, {"zstd", "1", "client"},
		{"identity", "1", "recording"}, {"identity", "2", "client"}, {"identity", "2", "recording"},
	} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			t.Parallel()
			r := goApp(t, ticker(c.coding))
			transport := &http.Transport{DisableCompression: true}
			if c.proto == "2" {
				transport.Protocols = httpmsg.PlainHTTP2()
			}
			client := &http.Client{Transport: transport, Timeout: 20 * time.Second}
			stream, err := client.Get("http://" + r.front + "/events")
			if err != nil {
				t.Fatal(err)
			}
			defer stream.Body.Close()
			events, _ := httpmsg.ParseCodings(c.coding).Reader(stream.Body)
			r.expect(events, "data: 1\n\n")
			if _, err := client.Get("http://" + r.front); err != nil { // the stream does not hold the door
				t.Fatal(err)
			}
			r.kept()
			if c.end == "client" {
				stream.Body.Close()
			} else {
				r.stop()
			}
			e := r.kept()
			if got := e.Response.compared("GET").Get("body").String(); !e.Response.Open || got != `[{"data": "1"}, {"event": "e", "data": "2"}]` {
				t.Errorf("open: %v, body: %s", e.Response.Open, got)
			}
		})
	}
}

func TestAResponseIsKeptWholeAfterItsClientLeft(t *testing.T) {
	left := make(chan struct{})
	r := goApp(t, func(w http.ResponseWriter, _ *http.Request) {
		<-left
		time.Sleep(20 * time.Millisecond)
		io.WriteString(w, "late")
	})
	conn, _ := r.send(get)
	conn.Close()
	close(left)
	if e := r.kept(); e.Response.Body != "late" || e.Response.Open {
		t.Errorf("recorded %+v", e.Response)
	}
}

func TestWhatCannotBeRecordedPassesThroughAndIsLost(t *testing.T) {
	const upgrade = "GET /ws HTTP/1.1\r\nHost: a\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n"
	for name, c := range map[string]struct{ opening, greeting, lost string }{
		"WebSocket":         {upgrade, "HTTP/1.1 101 Switching Protocols\r\n\r\nhello", "WebSocket"},
		"TLS":               {"\x16\x03\x01", "hello", "TLS"},
		"a line":            {"PING\r\n", "PONG", "neither HTTP"},
		"half a line":       {"ping", "pong", "neither HTTP"},
		"a greeting":        {"", "220 ready", "neither HTTP"},
		"a bad header":      {"GET / HTTP/1.1\r\nno colon\r\n\r\n", "hello", "malformed"},
		"a bad response":    {get, "hello\r\n", "malformed"},
		"too large a body":  {"PUT / HTTP/1.1\r\nContent-Length: 999999999\r\n\r\n", "hello", "over 256 MB"},
		"two lengths of it": {"PUT / HTTP/1.1\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\n", "hello", "how long"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rawApp(t, func(conn net.Conn, in *bufio.Reader) {
				in.Discard(len(c.opening))
				io.WriteString(conn, c.greeting)
				io.Copy(conn, in)
			})
			conn, in := r.send(c.opening)
			r.expect(in, c.greeting)
			io.WriteString(conn, "echo")
			r.expect(in, "echo")
			r.stop()
			if e := r.exchange(); !strings.Contains(e.Lost, c.lost) {
				t.Errorf("lost: %q, want %q", e.Lost, c.lost)
			}
		})
	}
}

func TestWhatIsCutShortIsLost(t *testing.T) {
	r := rawApp(t, func(conn net.Conn, in *bufio.Reader) {
		head, _ := httpmsg.ReadRequest(in)
		io.Copy(io.Discard, head.Body(in))
		io.WriteString(conn, "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nhalf")
	})
	conn, _ := r.send("PUT / HTTP/1.1\r\nContent-Length: 9\r\n\r\nhalf")
	conn.CloseWrite()
	if e := r.exchange(); e.Lost != unfinished || e.Request.Method != "PUT" {
		t.Errorf("recorded %+v", e)
	}
	r.send(get)
	e := r.exchange()
	if _, err := r.do(e); err == nil || e.Lost != err.Error() {
		t.Errorf("lost: %q; replayed with %v", e.Lost, err)
	}
}

func TestASilentConnectionIsNoRequest(t *testing.T) {
	t.Parallel()
	r := rawApp(t, func(conn net.Conn, in *bufio.Reader) {
		if _, err := httpmsg.ReadRequest(in); err == nil {
			io.WriteString(conn, "HTTP/1.0 204 No Content\r\n\r\n")
		}
	})
	r.send("")
	probe, _ := r.send("\n")
	probe.CloseWrite()
	late, _ := r.send("")
	time.Sleep(2 * sniffTimeout)
	io.WriteString(late, get)
	r.kept()
	if r.stop(); len(r.exchanges) > 0 {
		t.Errorf("recorded %+v", <-r.exchanges)
	}
}

func TestHTTP2(t *testing.T) {
	r := goApp(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprint(w, r.Proto, r.Host, r.RequestURI, r.Header, r.ContentLength, string(body))
		w.Header().Set(http.TrailerPrefix+"Sum", "7")
	})
	client := &http.Client{Transport: &http.Transport{Protocols: httpmsg.PlainHTTP2()}}
	for _, body := range []string{"", "hello"} {
		var seen [2]string
		for i, address := range []string{r.app, r.front} {
			request, _ := http.NewRequest("POST", "http://"+address+"/a%2Fb?c", strings.NewReader(body))
			request.Host = "shop"
			response, err := client.Do(request)
			if err != nil {
				t.Fatal(err)
			}
			text, _ := io.ReadAll(response.Body)
			seen[i] = fmt.Sprint(string(text), response.Trailer)
		}
		if e := r.kept(); seen[0] != seen[1] || e.Request.Body != body || e.Response.Trailer.Get("Sum") != "7" {
			t.Errorf("directly and through: %q; recorded %+v", seen, e)
		}
	}
}

func TestTree(t *testing.T) {
	r := Response{Status: 200, Body: "{}", Header: http.Header{
		"Connection": {"close"}, "Transfer-Encoding": {"chunked"}, "Content-Length": {"2"},
		"Server":     {"BaseHTTP/0.6 Python/3.11.2"},
		"Set-Cookie": {"b=1; Expires=Wed, 21 Oct 2026 07:28:00 GMT", "a=2", "a=1"},
	}}
	const rest = `"Server": "BaseHTTP/* Python/*", "Set-Cookie": ["a=2", "a=1", "b=1; Expires=Wed, 21 Oct 2026 07:28:00 GMT"]}, "body": "{}"}`
	for method, want := range map[string]string{
		"GET":  `{"status": 200, "header": {` + rest,
		"HEAD": `{"status": 200, "header": {"Content-Length": "2", ` + rest,
	} {
		if got := r.compared(method).String(); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

// BenchmarkLatency times one request to an endpoint that works for 200 µs.
func BenchmarkLatency(b *testing.B) {
	r := goApp(b, func(w http.ResponseWriter, _ *http.Request) {
		for start := time.Now(); time.Since(start) < 200*time.Microsecond; {
		}
		io.WriteString(w, `{"ok":true}`)
	})
	fetch := func(b *testing.B, address string) {
		response, err := http.Get("http://" + address)
		if err != nil {
			b.Fatal(err)
		}
		io.Copy(io.Discard, response.Body)
		response.Body.Close()
	}
	b.Run("direct", func(b *testing.B) {
		for b.Loop() {
			fetch(b, r.app)
		}
	})
	var last Exchange
	b.Run("recording", func(b *testing.B) {
		for b.Loop() {
			fetch(b, r.front)
			last = <-r.exchanges
		}
	})
	b.Run("replay", func(b *testing.B) {
		for b.Loop() {
			if _, err := r.replay.Do(b.Context(), last.Request, last.Response); err != nil {
				b.Fatal(err)
			}
		}
	})
}
