package ignore_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"provenflow/internal/model/call"
	"provenflow/internal/model/ignore"
	"provenflow/internal/model/tree"
	"provenflow/internal/wire/protocols"
)

func newCall(protocol, destination, request string) *call.Call {
	c := &call.Call{Protocol: protocol, Destination: destination}
	var ok bool
	if c.Request, ok = tree.FromJSON(request); !ok {
		panic(request)
	}
	c.Key = protocols.All.Key(c)
	return c
}

func http(line string, more ...string) *call.Call {
	method, target, _ := strings.Cut(line, " ")
	destination, path, _ := strings.Cut(target, "/")
	return newCall("Http", destination, fmt.Sprintf(`{"method":%q,"path":%q%s}`, method, "/"+path, strings.Join(append([]string{""}, more...), ",")))
}

func sql(text string, more ...string) *call.Call {
	return newCall("Postgres", "db:5432", fmt.Sprintf(`{"sql":%q%s}`, text, strings.Join(append([]string{""}, more...), ",")))
}

func connect(destination string) *call.Call {
	return newCall("Connection", destination, `{"event":"connect"}`)
}

func agent(name string) string { return `"header":{"User-Agent":"` + name + `"}` }

func list(rules ...string) *ignore.List {
	return ignore.New(ignore.Options{Rules: rules, Protocols: protocols.All,
		Settings: []string{"SENTRY_DSN=https://key@errors.shop:9000/4", "ELASTIC_APM_SERVER_URL='http://127.0.0.1:8200' ./app"}})
}

func TestRules(t *testing.T) {
	for _, c := range []struct {
		rule string
		call *call.Call
		want bool
	}{
		{"127.0.0.1:2003", connect("localhost:2003"), true},
		{"127.0.0.1:*", connect("localhost:2003"), true},
		{"localhost:200", connect("localhost:2003"), false},
		{"*.Example.com:*", http("GET a.example.com:443/x"), true},
		{"*.example.com:443", http("GET a.example.com.evil:443/x"), false},
		{"[2001:DB8::1]:80", connect("[2001:db8::1]:80"), true},
		{"unix:~/run/*.sock", connect("unix:~/run/a.sock"), true},
		{"/audit/*", http("PUT a:80/audit/1/2"), true},
		{"/audit", http("PUT a:80/audit/1"), false},
		{"/audit/*", connect("a:80"), false},
		{"post a:80/audit", http("POST a:80/audit"), true},
		{"POST a:80/audit", http("GET a:80/audit"), false},
		{"POST a:80/audit", http("POST b:80/audit"), false},
		{"insert into views *", sql("/* why */ INSERT\n INTO \"views\"(a) VALUES ($1);"), true},
		{"insert into views *", sql("INSERT INTO views_daily (a) VALUES ($1)"), false},
		{"insert into views* *", sql("INSERT INTO views_daily (a) VALUES ($1)"), true},
		{"insert into views *", sql("INSERT INTO views VALUES (1); DELETE FROM orders"), false},
		{"SELECT * FROM flags *", sql("select * from flags"), true},
		{"SELECT * FROM flags *", sql("select a, b from flags where c = 1"), true},
		{"UPDATE users SET seen = * WHERE *", sql("UPDATE users SET seen=now() WHERE id=$1"), true},
		{"UPDATE users SET seen = $1 WHERE *", sql("UPDATE users SET seen = $1, admin = true WHERE id = $2"), false},
		{"DELETE FROM sessions *", sql("DELETE FROM sessions"), true},
		{"GET cache:*", newCall("Redis", "r:6379", `{"command":"GET","args":["cache:a/b"]}`), true},
		{"GET cache:*", newCall("Redis", "r:6379", `{"command":"GET","args":["cart:1"]}`), false},
		{"GET cache:*", http("GET cache:80/x"), false},
		{"INCR a*", newCall("Redis", "r:6379", `{"command":"EXEC","queued":[{"command":"INCR","args":["a"]},{"command":"DEL","args":["b"]}]}`), false},
		{"insert events", newCall("Mongo", "m:27017", `{"insert":"events","documents":[]}`), true},
		{"!/api/7/*", http("POST a:80/api/7/envelope/"), false},
	} {
		if err := (ignore.Rules{c.rule}).Check(); err != nil {
			t.Error(err)
		} else if got := list(c.rule).Match(c.call).Ignored(); got != c.want {
			t.Errorf("%s covers %s %s: %v", c.rule, c.call.Destination, c.call.Request, got)
		}
	}
}

func TestMalformedRules(t *testing.T) {
	for rule, want := range map[string]string{
		"": "every call", "*": "every call", "*:*": "every call", "/*": "every call",
		"collector": "is not a destination", "a:0": "is not a destination", "a:70000": "is not a destination", "unix:x": "is not a destination", "a:80 b:80": "is not a destination",
		"https://a/b": "is a URL", "GET https://a/b": "is a URL", "/a?b=1": "has a query", "POST a:80": "no path", "POST a/b": "is not a destination",
		"select " + strings.Repeat("a", 1000): "longer than 1000",
	} {
		if err := (ignore.Rules{rule}).Check(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q: got %v, want %q", rule, err, want)
		}
	}
}

func TestWhatIsIgnoredByDefault(t *testing.T) {
	const download = "a package manager's downloads"
	for _, c := range []struct {
		call *call.Call
		want string
	}{
		{http("POST a:80/otlp/v1/logs", `"body":"{\"resourceLogs\":[]}"`), "OpenTelemetry telemetry"},
		{http("POST a:80/v1/logs", `"body":"{\"entries\":[]}"`), ""},
		{http("GET a:80/api/v2/spans"), ""},
		{http("POST a:80/api/traces"), ""},
		{http("PUT a:80/v0.5/traces"), "Datadog telemetry"},
		{http("GET localhost:8126/info"), "Datadog telemetry"},
		{http("GET a:80/info"), ""},
		{http("GET localhost:4318/orders"), ""},
		{http("GET localhost:8200/"), "Elastic APM telemetry"},
		{http("GET localhost:8200/v1/secret/db"), ""},
		{http("GET sentry.io:443/api/0/projects/"), ""},
		{http("POST api.datadoghq.com:443/api/v1/monitor"), ""},
		{connect("http-intake.logs.us5.datadoghq.com:443"), "Datadog telemetry"},
		{connect("o1.ingest.us.sentry.io:443"), "Sentry telemetry"},
		{connect("collector.eu01.nr-data.net:443"), "New Relic telemetry"},
		{connect("errors.shop:9000"), "Sentry telemetry"},
		{connect("errors.shop:9001"), ""},
		{http("GET p:443/a.org/b/@v/v1.0.0.zip", agent("Go-http-client")), download},
		{http("GET p:443/settings.zip", agent("Go-http-client")), ""},
		{http("GET p:443/simple/flask/", agent("pip")), download},
		{http("PUT p:443/left-pad", agent("npm")), ""},
	} {
		l := list()
		if got := l.Match(c.call).What; got != c.want {
			t.Errorf("%s %s is %q, want %q", c.call.Destination, c.call.Request, got, c.want)
		}
		if l.Serving(); c.want == download && l.Match(c.call).Ignored() {
			t.Errorf("%s is a download while the app serves", c.call.Request)
		}
	}
}

func TestMocks(t *testing.T) {
	const inTransaction = `"transaction":true`
	mocks := []struct {
		*call.Call
		covered bool
	}{
		{http("GET p:443/a/@v/list", agent("Go-http-client")), true},
		{http("GET p:443/b/@v/list", agent("Go-http-client")), false}, // once the app listened
		{http("POST agent:1/v0.4/traces"), true}, {http("GET agent:1/info"), true}, {connect("agent:1"), true},
		{http("POST shop:4318/api/v2/spans"), true}, {http("GET shop:4318/price"), false}, {connect("shop:4318"), false},
		{sql("INSERT INTO views VALUES (1)", inTransaction), true}, {sql("COMMIT", inTransaction), true},
		{sql("DELETE FROM carts", inTransaction), false}, {sql("INSERT INTO views VALUES (2)", inTransaction), true}, {sql("COMMIT", inTransaction), false},
	}
	var all []*call.Call
	for i, mock := range mocks {
		mock.Name, mock.At, mock.Connection, mock.Reply = fmt.Sprint("mock-", i), time.Unix(int64(i), 0), 1, tree.Int(int64(i))
		all = append(all, mock.Call)
	}
	l := list("INSERT INTO views *")
	l.Know(all, time.Unix(1, 0))
	for _, mock := range mocks {
		if l.Covers(mock.Call) != mock.covered || l.Covers(new(*mock.Call)) != mock.covered {
			t.Errorf("%s %s: want covered to be %v", mock.Name, mock.Request, mock.covered)
		}
	}
	for want, live := range map[string]*call.Call{
		"11": sql("INSERT INTO views VALUES (2)", inTransaction), "8": sql("INSERT INTO views VALUES (3)", inTransaction),
		"": http("GET p:443/c/@v/list", agent("Go-http-client")),
	} {
		if reply, _ := l.Reply(live, l.Match(live), false); reply.Text != want {
			t.Errorf("%s gets the reply of mock %q, want %q", live.Request, reply.Text, want)
		}
	}
}

func FuzzRules(f *testing.F) {
	f.Add("POST *.a:*/b*", "select 1")
	f.Add("!update * set a = *", "UPDATE `x` SET a='(';")
	f.Fuzz(func(t *testing.T, rule, text string) {
		c := &call.Call{Protocol: "MySQL", Destination: "db:1", Request: tree.Obj(tree.Str(text).As("sql"))}
		if list(rule).Match(c).Ignored() && (ignore.Rules{rule}).Check() != nil {
			t.Errorf("the malformed %q covers a call", rule)
		}
	})
}
