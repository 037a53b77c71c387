package main_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/sync/errgroup"

	"provenflow/internal/testenv"
)

func init() {
	define("port VAR...", func(ts *testscript.TestScript, _ bool, args []string) {
		for _, name := range args {
			ts.Setenv(name, strconv.Itoa(testenv.FreePort(stateOf(ts).t)))
		}
	})
	define("server KIND", startServer)
	define("halt NAME...", func(ts *testscript.TestScript, _ bool, args []string) {
		for _, name := range args {
			if server := stateOf(ts).servers[name]; server != nil {
				server.Stop()
			} else {
				processNamed(ts, name).kill()
			}
		}
	})
	define("[!] listening PORT", func(ts *testscript.TestScript, neg bool, args []string) {
		if neg && accepts(args[0]) || !neg && !eventually(func() bool { return accepts(args[0]) }) {
			ts.Fatalf("port %s: listening is %v", args[0], neg)
		}
	})
	define("http STATUS METHOD URL [BODY] [HEADER...]", sendRequest)
	define("burst N PATH", sendAtOnce)
	define("payments", func(ts *testscript.TestScript, _ bool, _ []string) {
		port := strconv.Itoa(testenv.FreePort(stateOf(ts).t))
		startProcess(ts, "payments", []string{"payments", port}).until(ts, "listened", func() bool { return accepts(port) })
		ts.Setenv("PAYMENTS_URL", "http://localhost:"+port)
	})
}

func startServer(ts *testscript.TestScript, _ bool, args []string) {
	kind := args[0]
	start := testenv.Starters[kind]
	if start == nil {
		ts.Fatalf("internal/testenv has no server %s", kind)
	}
	server := start(stateOf(ts).t)
	stateOf(ts).servers[kind] = server
	for suffix, value := range map[string]string{
		"URL": server.URL, "ADDR": server.Addr(), "PORT": strconv.Itoa(server.Port),
		"DIR": server.Dir, "SOCKET": server.Socket, "CERT": server.Cert, "PASSWORD": testenv.Password,
	} {
		ts.Setenv(strings.ToUpper(kind)+"_"+suffix, value)
	}
}

func accepts(port string) bool {
	conn, err := net.Dial("tcp", "127.0.0.1:"+port)
	if err == nil {
		conn.Close()
	}
	return err == nil
}

var client = &http.Client{
	Timeout:       patience,
	Transport:     &http.Transport{DisableKeepAlives: true, DisableCompression: true},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

func sendRequest(ts *testscript.TestScript, _ bool, args []string) {
	args = append(args, "") // BODY is optional
	want, method, url, body, headers := number(ts, args[0]), args[1], args[2], args[3], args[4:]
	if strings.HasPrefix(url, "/") {
		url = "http://127.0.0.1:" + ts.Getenv("PORT") + url
	}
	if file, ok := strings.CutPrefix(body, "@"); ok {
		body = ts.ReadFile(file)
	}
	request, err := http.NewRequest(method, url, strings.NewReader(body))
	ts.Check(err)
	if strings.HasPrefix(body, "{") || strings.HasPrefix(body, "[") {
		request.Header.Set("Content-Type", "application/json")
	}
	for _, header := range headers {
		if name, value, ok := strings.Cut(header, ":"); ok {
			request.Header.Set(name, strings.TrimSpace(value))
		}
	}
	response, err := client.Do(request)
	ts.Check(err)
	defer response.Body.Close()
	var head strings.Builder
	response.Header.Write(&head)
	fmt.Fprint(ts.Stderr(), strings.ReplaceAll(head.String(), "\r\n", "\n"))
	_, err = io.Copy(ts.Stdout(), response.Body)
	ts.Check(err)
	if response.StatusCode != want {
		ts.Fatalf("status %d, want %d", response.StatusCode, want)
	}
}

func sendAtOnce(ts *testscript.TestScript, _ bool, args []string) {
	var requests errgroup.Group
	for i := range number(ts, args[0]) {
		url := "http://127.0.0.1:" + ts.Getenv("PORT") + strings.ReplaceAll(args[1], "{}", strconv.Itoa(i+1))
		requests.Go(func() error {
			response, err := client.Get(url)
			if err != nil {
				return err
			}
			defer response.Body.Close()
			if response.StatusCode != http.StatusOK {
				return fmt.Errorf("%s: %s", url, response.Status)
			}
			_, err = io.Copy(io.Discard, response.Body)
			return err
		})
	}
	ts.Check(requests.Wait())
}
