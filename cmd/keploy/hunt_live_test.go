package main_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"provenflow/internal/testenv/oracle"
)

// lateCalls is how long a live app runs on after its last response.
const lateCalls = 100 * time.Millisecond

func init() {
	define("live DATABASE [CLIENT...]", func(ts *testscript.TestScript, _ bool, args []string) {
		h := &stateOf(ts).hunt
		h.project, h.live = ts.MkAbs("."), inWork(ts, "live")
		h.database, h.client = huntFile(ts, args[0]+".sh"), args[1:]
		if len(h.client) == 0 {
			h.client = stateOf(ts).trial.client(ts)
		}
		ts.Check(ts.Exec("git", "clone", "-q", ".", h.live))
		ts.Check(ts.Exec("sh", h.database, "save"))
	})
	define("outbox VAR", func(ts *testscript.TestScript, _ bool, args []string) {
		ts.Setenv(args[0], startOutbox(ts, ts.Getenv(args[0])))
	})
}

func inWork(ts *testscript.TestScript, name string) string {
	return filepath.Join(ts.Getenv("WORK"), name)
}

func huntFile(ts *testscript.TestScript, name string) string {
	return filepath.Join(ts.Getenv("STAGE"), "testdata/hunts", name)
}

// startOutbox returns the URL of a proxy to a service, which puts each request in a file of $WORK/outbox.
func startOutbox(ts *testscript.TestScript, service string) string {
	target, err := url.Parse(service)
	ts.Check(err)
	t, dir, proxy := stateOf(ts).t, inWork(ts, "outbox"), httputil.NewSingleHostReverseProxy(target)
	ts.Check(os.MkdirAll(dir, 0o755))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// A request that is cut short, because the app was stopped, was never sent.
		if message, err := httputil.DumpRequest(r, true); err == nil {
			if err := os.WriteFile(filepath.Join(dir, fmt.Sprint(time.Now().UnixNano())), message, 0o644); err != nil {
				t.Error(err)
			}
			proxy.ServeHTTP(w, r)
		}
	}))
	ts.Defer(server.Close)
	return server.URL
}

// runLive sends the session to the clone, from the starting data and without keploy. The error is the session's.
func (h *hunt) runLive(ts *testscript.TestScript) (oracle.Run, error) {
	transcript, outbox := inWork(ts, "transcript"), inWork(ts, "outbox")
	ts.Check(ts.Exec("sh", "-ec", `sh "$0" restore; git -C "$1" clean -fdxq; rm -rf "$2" "$3"; mkdir "$2" "$3"`, h.database, h.live, transcript, outbox))

	run := oracle.Run{Began: time.Now(), Parts: map[string]string{}}
	err := h.serveSession(ts, transcript)
	for i, response := range readMessages(ts, transcript) {
		run.Parts[fmt.Sprintf("response %03d", i+1)] = response
	}
	run.Parts["outbox"] = oracle.Unordered(readMessages(ts, outbox))
	for table, rows := range h.tables(ts) {
		run.Parts["table "+table] = oracle.Unordered(rows)
	}
	return run, err
}

func (h *hunt) serveSession(ts *testscript.TestScript, transcript string) error {
	// php-fpm leaves its process group, but it ends with the namespace.
	app := startProcess(ts, "live", []string{"-C", h.live, "unshare", "--map-current-user", "--pid", "--kill-child", "./serve"})
	port := ts.Getenv("PORT")
	defer func() {
		app.kill()
		eventually(func() bool { return !accepts(port) })
	}()
	if !eventually(func() bool { return !app.running() || accepts(port) }) || !app.running() {
		return errors.New("the app never listened:\n" + ts.ReadFile(app.stdout) + ts.ReadFile(app.stderr))
	}
	if output, err := inScenario(ts, append([]string{"TRANSCRIPT=" + transcript}, h.client...)...).CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, output)
	}
	time.Sleep(lateCalls)
	return nil
}

// tables returns the rows of each table that has any.
func (h *hunt) tables(ts *testscript.TestScript) map[string][]string {
	dump, err := inScenario(ts, "sh", h.database, "print").Output()
	ts.Check(err)
	tables := map[string][]string{}
	for line := range strings.Lines(string(dump)) {
		table, row, _ := strings.Cut(line, " ")
		tables[table] = append(tables[table], row)
	}
	return tables
}

// The length of a body varies now and then with a time in it, too seldom to be learned, and says nothing that the body does not.
var contentLength = regexp.MustCompile(`(?m)^(Content-Length:) \d+`)

// readMessages returns the messages in a folder, in the order of their files' names and each with a last newline.
func readMessages(ts *testscript.TestScript, dir string) []string {
	entries, err := os.ReadDir(dir)
	ts.Check(err)
	var messages []string
	for _, entry := range entries {
		message := ts.ReadFile(filepath.Join(dir, entry.Name()))
		messages = append(messages, contentLength.ReplaceAllString(message, "$1")+"\n")
	}
	return messages
}
