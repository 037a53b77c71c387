package suite

import (
	"compress/gzip"
	"io"
	"os"
	"strings"
	"testing"

	"provenflow/internal/host/env"
	"provenflow/internal/wire/inbound"
)

// gob goes by the names of Go fields, so a renamed one would be lost without a word.
func TestABacklogOfVersion1Opens(t *testing.T) {
	file := must(os.Open("testdata/backlog-v1.gz"))
	defer file.Close()
	s := Open(env.OfProcess(), t.TempDir())
	must(0, must(s.Create("", Config{Started: began})).Close())
	must(0, os.WriteFile(s.Path(first, backlogFile), must(io.ReadAll(must(gzip.NewReader(file)))), 0o600))

	test := must(s.Finish(first)).Tests[0]
	got := inbound.ExchangeOf(test.Trigger)
	standIn := got.Request.Header.Get("Authorization")
	if got.Port != 8080 || got.Request.Method != "POST" || got.Request.URL != "http://localhost:8080/orders" || got.Request.Body != exchanges[0].Request.Body ||
		got.Response.Status != 201 || len(got.Response.Header["Set-Cookie"]) != 2 || got.Response.Body != strings.Repeat("x", 64<<10) || !got.End.Equal(second(2.5)) {
		t.Errorf("got the exchange %.200v", got)
	}
	mock := test.Mocks[0]
	if mock.Destination != "rates:80" || mock.Reply.Get("status").Int() != 200 || mock.Request.Get("header").Get("Authorization").Text != standIn {
		t.Errorf("got the mock %v beside %s", mock, standIn)
	}
}
