package httpmsg_test

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"strings"
	"testing"
	"time"

	"provenflow/internal/wire"
	"provenflow/internal/wire/http1"
	"provenflow/internal/wire/http2"
	"provenflow/internal/wire/httpmsg"
)

func service(t *testing.T) string {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Date", "today")
		w.Header().Set("Content-Type", "text/plain")
		start := func(text string) {
			io.WriteString(w, text)
			http.NewResponseController(w).Flush()
		}
		switch coding := r.URL.Query().Get("coding"); r.URL.Path {
		case "/echo":
			body, _ := io.ReadAll(r.Body)
			w.Header()["Set-Cookie"] = []string{"b=1; Expires=Wed, 21 Oct 2026 07:28:00 GMT", "a=2"}
			w.Header().Set("Content-Length", fmt.Sprint(len(body)))
			w.Write(body)
		case "/coded":
			w.Header().Set("Content-Encoding", coding)
			start(httpmsg.ParseCodings(coding).Encode(`{"readable":9007199254740993}`))
		case "/object":
			io.WriteString(w, strings.Repeat("x", 1024))
		case "/moved":
			http.Redirect(w, r, "/object", http.StatusFound)
		case "/refuse":
			w.WriteHeader(http.StatusForbidden)
		case "/trailer":
			start("one")
			w.Header().Set(http.TrailerPrefix+"Sum", "7")
		case "/endless":
			start("data: 1\n\ndata: 2\n\n")
			<-r.Context().Done()
		case "/slow": // answers only once the client has stopped sending
			<-r.Context().Done()
		case "/half":
			start("half")
			fallthrough
		case "/cut":
			panic(http.ErrAbortHandler)
		}
	}))
	server.Config.Protocols = httpmsg.PlainHTTP2()
	server.Config.Protocols.SetHTTP1(true)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.Start()
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

type request struct {
	method, target, body string
	header               http.Header
	impatient            bool  // gives up soon after it has sent the request
	reads                int64 // leaves after so many bytes, if not 0
}

// over makes the request with Go's client.
func (r request) over(protocol *wire.Protocol) app {
	return func(address string) string {
		transport := &http.Transport{DisableCompression: true, ExpectContinueTimeout: time.Minute}
		if protocol == http2.Protocol {
			transport.Protocols = httpmsg.PlainHTTP2()
		}
		exited, exit := context.WithCancel(context.Background())
		defer exit()
		transport.DialContext = func(context.Context, string, string) (net.Conn, error) {
			conn, err := net.Dial("tcp", address)
			if err == nil {
				context.AfterFunc(exited, func() { conn.Close() })
			}
			return conn, err
		}
		ctx, giveUp := context.WithCancel(exited)
		defer giveUp()
		if r.impatient {
			ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteRequest: func(httptrace.WroteRequestInfo) {
				time.AfterFunc(200*time.Millisecond, giveUp)
			}})
		}
		asked, _ := http.NewRequestWithContext(ctx, r.method, "http://service"+r.target, strings.NewReader(r.body))
		if r.header != nil {
			asked.Header = r.header
		}
		response, err := (&http.Client{Transport: transport}).Do(asked)
		if err != nil {
			return fmt.Sprint("failed; gave up: ", errors.Is(err, context.Canceled))
		}
		defer response.Body.Close()
		raw, err := io.ReadAll(io.LimitReader(response.Body, cmp.Or(r.reads, wire.MaxMessage)))
		body, _ := httpmsg.ContentCodings(response.Header).Decode(string(raw))
		if protocol == http2.Protocol && r.method != "HEAD" {
			response.Header.Del("Content-Length")
		}
		return fmt.Sprint(response.Status, response.Header, response.Trailer, err != nil, body)
	}
}

func eachProtocol(t *testing.T, name string, test func(*testing.T, *wire.Protocol)) {
	for _, protocol := range []*wire.Protocol{http1.Protocol, http2.Protocol} {
		t.Run(protocol.Name+"/"+name, func(t *testing.T) {
			t.Parallel()
			test(t, protocol)
		})
	}
}

func TestCallsReplayAsTheyWere(t *testing.T) {
	var bytes []byte
	for b := range 256 {
		bytes = append(bytes, byte(b))
	}
	for name, c := range map[string]struct {
		request
		stored string
	}{
		"cookies":       {request{target: "/echo"}, `["b=1; Expires=Wed, 21 Oct 2026 07:28:00 GMT", "a=2"]`},
		"1 MB of bytes": {request{method: "PUT", target: "/echo", body: strings.Repeat(string(bytes), 4<<10)}, `\xfe\xff`},
		"gzip":          {request{target: "/coded?coding=gzip"}, "9007199254740993"},
		"brotli":        {request{target: "/coded?coding=br"}, "readable"},
		"zstd":          {request{target: "/coded?coding=zstd"}, "readable"},
		"unknown":       {request{target: "/coded?coding=snappy"}, "readable"},
		"HEAD":          {request{method: "HEAD", target: "/object"}, `"Content-Length": "1024"`},
		"redirect":      {request{target: "/moved"}, `"status": 302`},
		"trailer":       {request{target: "/trailer"}, `"trailer": {"Sum": "7"}`},
		"continue":      {request{method: "PUT", target: "/echo", body: "hi", header: http.Header{"Expect": {"100-continue"}}}, `"body": "hi"} -> {"status": 200`},
		"stream left":   {request{target: "/endless", reads: 18}, `data: 2\n\n", "open": true`},
		"given up":      {request{target: "/slow", impatient: true}, "-> (absent)"},
		"cut":           {request{target: "/cut"}, `-> {"cut": true`},
		"cut halfway":   {request{target: "/half"}, `"half", "cut": true`},
	} {
		eachProtocol(t, name, func(t *testing.T, protocol *wire.Protocol) {
			if m := kept(t, protocol, service(t), c.over(protocol)); !strings.Contains(m.String(), c.stored) {
				t.Errorf("%.1000s lacks %s", m, c.stored)
			}
		})
	}
}

func TestARequestRefusedBeforeItsBody(t *testing.T) {
	r := request{method: "PUT", target: "/refuse", body: "hi", header: http.Header{"Expect": {"100-continue"}}}
	if m := kept(t, http1.Protocol, service(t), r.over(http1.Protocol)); !strings.Contains(m.String(), `"unsent": true`) {
		t.Error(m)
	}
}

func TestWhatMustMatch(t *testing.T) {
	with := func(name, value string) request { return request{target: "/echo", header: http.Header{name: {value}}} }
	query := func(query string) request { return request{target: "/echo?" + query} }
	upload := func(boundary, content string) request {
		return request{method: "POST", target: "/refuse", header: http.Header{"Content-Type": {"multipart/form-data; boundary=" + boundary}},
			body: "--" + boundary + "\r\nContent-Disposition: form-data; name=f; filename=a.txt\r\n\r\n" + content + "\r\n--" + boundary + "--\r\n"}
	}
	const secret = "s3cr3t-0123456789abcdef"
	for name, c := range map[string]struct {
		recorded, made request
		matches        bool
	}{
		"a dummy token":         {with("Authorization", "Bearer "+secret), with("Authorization", "Bearer dummy"), true},
		"another scheme":        {with("Authorization", "Bearer "+secret), with("Authorization", "Basic dummy"), false},
		"an empty token":        {with("Authorization", "Bearer "+secret), with("Authorization", "Bearer"), false},
		"no key":                {with("X-Api-Key", secret), query(""), false},
		"a dummy query key":     {query("api_key=" + secret), query("api_key=x"), true},
		"a key in the referrer": {with("Referer", "/a?token="+secret), with("Referer", "/a?token=x"), true},
		"a dummy bare key":      {query("key=" + secret), query("key=x"), true},
		"a dummy in capitals":   {query("token=" + secret), query("token=DUMMY"), true},
		"a dummy beside a coin": {query("token=ETH&key=" + secret), query("token=ETH&key=x"), true},
		"another coin":          {query("token=ETH"), query("token=BTC"), false},
		"another contract":      {query("sellToken=0x" + strings.Repeat("a1", 20)), query("sellToken=0x" + strings.Repeat("b2", 20)), false},
		"another switch":        {query("with_secret=false"), query("with_secret=true"), false},
		"another file as key":   {query("key=report-2027-01.pdf"), query("key=report-2027-02.pdf"), false},
		"another looked-up key": {query("key=apple"), query("key=pear"), false},
		"another page":          {query("page_token=a"), query("page_token=b"), false},
		"idempotency":           {with("Idempotency-Key", "a"), with("Idempotency-Key", "b"), false},
		"query order":           {query("a=1&b=%20"), query("b=+&a=1"), true},
		"order of repeats":      {query("a=1&a=2"), query("a=2&a=1"), false},
		"an escaped slash":      {request{target: "/a%2Fb"}, request{target: "/a/b"}, false},
		"another Python":        {with("User-Agent", "Python-urllib/3.11"), with("User-Agent", "Python-urllib/3.13"), true},
		"another client":        {with("User-Agent", "shop/1"), with("User-Agent", "till/1"), false},
		"client meta":           {with("X-Elastic-Client-Meta", "go=1.22"), with("X-Elastic-Client-Meta", "go=1.26"), true},
		"another tenant":        {with("X-Tenant", "a"), with("X-Tenant", "b"), false},
		"another boundary":      {upload("aaa", "text"), upload("bbb", "text"), true},
		"another file":          {upload("aaa", "text"), upload("aaa", "test"), false},
	} {
		eachProtocol(t, name, func(t *testing.T, protocol *wire.Protocol) {
			m, recorded := record(t, protocol, service(t), c.recorded.over(protocol))
			seen, faults := m.replay(c.made.over(protocol))
			if c.matches != (faults == 0) || seen != recorded { // a changed call gets the reply of the one that it replaces
				t.Errorf("%d faults, and the app saw %s\n%s", faults, seen, m)
			}
			if strings.Contains(m.String(), secret) {
				t.Errorf("the secret is stored: %s", m)
			}
		})
	}
}

func TestACallLikeNoMockIsRefused(t *testing.T) {
	eachProtocol(t, "another method", func(t *testing.T, protocol *wire.Protocol) {
		m, _ := record(t, protocol, service(t), request{target: "/echo"}.over(protocol))
		if seen, faults := m.replay(request{method: "DELETE", target: "/echo"}.over(protocol)); faults == 0 || !strings.HasPrefix(seen, "400") {
			t.Errorf("%d faults, and the app saw %s", faults, seen)
		}
	})
}

func TestAClientThatNoLongerAcceptsACodingGetsNone(t *testing.T) {
	accepting := func(codings string) app {
		return request{target: "/coded?coding=zstd", header: http.Header{"Accept-Encoding": {codings}}}.over(http1.Protocol)
	}
	m, _ := record(t, http1.Protocol, service(t), accepting("gzip, zstd"))
	if seen, faults := m.replay(accepting("gzip")); faults > 0 || strings.Contains(seen, "zstd") || !strings.Contains(seen, "readable") {
		t.Errorf("%d faults: %s", faults, seen)
	}
}

// scripted answers each line that is empty with the next of its replies, and then closes.
func scripted(t *testing.T, replies ...string) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { l.Close() })
	go func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			lines := bufio.NewScanner(conn)
			for _, reply := range replies {
				for lines.Scan() && lines.Text() != "" {
				}
				io.WriteString(conn, reply)
			}
			conn.Close()
		}
	}()
	return l.Addr().String()
}

func raw(text string) app {
	return func(address string) string {
		conn, err := net.Dial("tcp", address)
		if err != nil {
			return err.Error()
		}
		defer conn.Close()
		io.WriteString(conn, text)
		answer, _ := io.ReadAll(conn)
		return string(answer)
	}
}

func TestHTTP1OnTheWire(t *testing.T) {
	const last = "HTTP/1.0 200 Fine\r\nContent-Length: 2\r\nETag: x\r\n\r\nhi"
	server := scripted(t, "HTTP/1.1 204 \r\n\r\n", last)
	m := kept(t, http1.Protocol, server, raw("GET /a/7?q=x HTTP/1.1\r\nHost: service\r\n\r\nGET http://user:pw@other/b HTTP/1.1\r\n\r\n"))
	if got := m.calls[0].Request.String() + m.calls[1].Request.String(); got != `{"method": "GET", "path": "/a/7", "query": {"q": "x"}}{"method": "GET", "path": "/b", "header": {"Host": "other"}}` {
		t.Error(got)
	}
	if got := http1.Protocol.Label(m.calls[0].Request); got != "GET /a/{}?q={}" {
		t.Error(got)
	}
}

func TestWhatIsNotUnderstoodPassesAndIsLost(t *testing.T) {
	for cause, reply := range map[string]string{"WebSocket": "HTTP/1.1 101 Switching Protocols\r\n\r\nframes", "malformed": "HTTP/1.1 200 OK\r\nbad\r\n\r\n"} {
		m, seen := record(t, http1.Protocol, scripted(t, reply), raw("GET / HTTP/1.1\r\n\r\n"))
		if seen != reply || len(m.calls) > 0 || !strings.Contains(fmt.Sprint(m.lost), cause) {
			t.Errorf("the app saw %q; lost %q; recorded %s", seen, m.lost, m)
		}
	}
}

func TestTreesAreWhatRecordingGives(t *testing.T) {
	header := http.Header{"User-Agent": {"shop/1"}, "Host": {"service"}}
	m, _ := record(t, http1.Protocol, service(t), request{method: "GET", target: "/coded?coding=gzip", header: header}.over(http1.Protocol))
	replyHeader := httpmsg.HeaderOf(m.calls[0].Reply.Get("header"))
	request, reply := http1.Trees("GET", "/coded?coding=gzip", header, "", 200, replyHeader, `{"readable":9007199254740993}`)
	if !request.Equal(m.calls[0].Request) || !reply.Equal(m.calls[0].Reply) {
		t.Errorf("got %s -> %s\nwant %s", request, reply, m)
	}
}

func TestAnAppThatShutsItsSendingSideGetsItsReply(t *testing.T) {
	halfClosing := func(after time.Duration) app {
		return func(address string) string {
			conn, err := net.Dial("tcp", address)
			if err != nil {
				return err.Error()
			}
			defer conn.Close()
			io.WriteString(conn, "GET /slow HTTP/1.0\r\n\r\n")
			time.Sleep(after)
			wire.CloseWrite(conn)
			line, _ := bufio.NewReader(conn).ReadString('\n')
			return line
		}
	}
	for _, after := range []time.Duration{0, 100 * time.Millisecond} {
		if m, seen := record(t, http1.Protocol, service(t), halfClosing(after)); seen != "HTTP/1.0 200 OK\r\n" || len(m.calls) != 1 {
			t.Errorf("after %v the app saw %q; recorded %s", after, seen, m)
		}
	}
}
