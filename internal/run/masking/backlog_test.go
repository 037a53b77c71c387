package masking

import (
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"provenflow/internal/host/env"
	"provenflow/internal/model/call"
	"provenflow/internal/model/tree"
	"provenflow/internal/model/trigger"
	"provenflow/internal/store/suite"
	"provenflow/internal/wire/httpmsg"
	"provenflow/internal/wire/inbound"
	"provenflow/internal/wire/protocols"
)

const first, backlogFile = "test-set-0", ".tmp-backlog"

var began = time.Date(2020, 3, 4, 10, 20, 30, 0, time.UTC)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func openSuite(t *testing.T) *suite.Suite {
	return suite.Open(env.Env{}, t.TempDir(), protocols.All, Rules{})
}

func finish(t *testing.T, s *suite.Suite) *suite.Set {
	t.Helper()
	set, _, err := Rules{}.Finish(s, first)
	if err != nil {
		t.Fatal(err)
	}
	return set
}

// A crash may come after any of the backlog was written to the set, and in the middle of its last entry.
func TestABacklogIsWrittenOnce(t *testing.T) {
	const count = 3
	var calls []call.Call
	var exchanges []trigger.Trigger
	for i := range count {
		at, body := time.Unix(int64(1000+i), 0), strings.Repeat(fmt.Sprint("\xff", i), 50_000)
		calls = append(calls, call.Call{Protocol: "Http", At: at.Add(1), Request: tree.Obj(tree.Str(body).As("body")), Reply: tree.Strings([]string{"", "a" + body})})
		exchanges = append(exchanges, inbound.Exchange{Start: at, End: at.Add(2),
			Request: inbound.Request{Method: "GET", URL: "http://localhost/a", Body: "b"}, Response: inbound.Response{Status: 200, Body: body}}.Trigger())
	}
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	for written := range count {
		for torn := range 2 {
			s := openSuite(t)
			w, err := s.Create("", suite.Config{Started: time.Unix(1, 0)})
			check(err)
			check(w.Backlog(nil).Add(nil, 0, calls, exchanges))
			check(w.AddMocks(calls[:written+1]))
			for _, e := range exchanges[:written] {
				_, err := w.AddTest(e)
				check(err)
			}
			info, err := os.Stat(s.Path(w.Set, backlogFile))
			check(err)
			check(os.Truncate(s.Path(w.Set, backlogFile), info.Size()-int64(torn)))
			set := finish(t, s)
			if len(set.Tests) != count-torn || len(set.Mocks()) != count {
				t.Fatalf("%d written, %d torn: got %d tests and %d mocks", written, torn, len(set.Tests), len(set.Mocks()))
			}
			for i, got := range set.Tests {
				if got.Name != fmt.Sprint("get-a-", i+1) || !got.Trigger.Reply.Equal(exchanges[i].Reply) ||
					!got.Mocks[0].Request.Equal(calls[i].Request) || !got.Mocks[0].Reply.Equal(calls[i].Reply) {
					t.Errorf("%d written, %d torn: %s is not exchange %d with its call", written, torn, got.Name, i)
				}
			}
		}
	}
}

func TestABacklogKnowsWhichCredentialWasPassedOn(t *testing.T) {
	const token = "Bearer 9fK2xQ7Lm4Zp8Rt1Vb6N"
	request := inbound.Request{Method: "GET", URL: "http://localhost/a", Header: http.Header{"Authorization": {token}}}
	sent := httpmsg.Request{Method: "GET", Target: "/b", Header: request.Header.Clone()}
	c := call.Call{Protocol: "Http", At: began, Request: must(sent.Tree()), Withheld: sent.Withheld()}
	s := openSuite(t)
	w := must(s.Create("", suite.Config{Started: began}))
	sole := []trigger.Trigger{inbound.Exchange{Request: request, Start: began}.Trigger()}
	must(0, w.Backlog(nil).Add(sole, 0, []call.Call{c}, sole))
	test := finish(t, s).Tests[0]
	if standIn := inbound.ExchangeOf(test.Trigger).Request.Header.Get("Authorization"); standIn == token || !strings.Contains(test.Mocks[0].Request.String(), standIn) {
		t.Errorf("the test has %s, and its mock %s", standIn, test.Mocks[0].Request)
	}
}

// gob goes by the names of Go fields, so a renamed one would be lost without a word.
func TestEveryVersionOfTheBacklogOpens(t *testing.T) {
	for _, version := range []string{"v1", "v2"} {
		t.Run(version, func(t *testing.T) { checkBacklog(t, "testdata/backlog-"+version+".gz") })
	}
}

func checkBacklog(t *testing.T, name string) {
	file := must(os.Open(name))
	defer file.Close()
	s := openSuite(t)
	must(0, must(s.Create("", suite.Config{Started: began})).Close())
	must(0, os.WriteFile(s.Path(first, backlogFile), must(io.ReadAll(must(gzip.NewReader(file)))), 0o600))

	test := finish(t, s).Tests[0]
	got := inbound.ExchangeOf(test.Trigger)
	standIn := got.Request.Header.Get("Authorization")
	if got.Port != 8080 || got.Request.Method != "POST" || got.Request.URL != "http://localhost:8080/orders" || got.Request.Body != " {\n\t\"a\": 1\r\n}\n\n" ||
		got.Response.Status != 201 || len(got.Response.Header["Set-Cookie"]) != 2 || got.Response.Body != strings.Repeat("x", 64<<10) || !got.End.Equal(began.Add(2500*time.Millisecond)) {
		t.Errorf("got the exchange %.200v", got)
	}
	mock := test.Mocks[0]
	if mock.Destination != "rates:80" || mock.Reply.Get("status").Int() != 200 || mock.Request.Get("header").Get("Authorization").Text != standIn {
		t.Errorf("got the mock %v beside %s", mock, standIn)
	}
}
