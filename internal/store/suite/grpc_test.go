package suite

import (
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"provenflow/internal/wire/grpcmsg"
	"provenflow/internal/wire/inbound"
)

func TestGRPCTestsReadBack(t *testing.T) {
	for name, messages := range map[string][]string{
		"none": nil, "one": {"1: {\"a\"}\n"}, "an empty one": {""}, "several": {"1: 1\n", "", "2: 2\n"},
		"a large one": {"1: {\"" + strings.Repeat("a", maxInline) + "\"}\n"},
	} {
		body, kind := grpcmsg.Join(messages), []string{"application/grpc"}
		want := inbound.Exchange{
			Port: 8080, Start: second(2), End: second(3),
			Request: inbound.Request{
				Method: "POST", URL: "http://shop:8080/shop.Orders/Get", ProtoMajor: 2, Body: body,
				Header: http.Header{"Host": {"shop:8080"}, "Content-Type": kind, "Tag": {"a", "b"}},
			},
			Response: inbound.Response{Status: 200, Header: http.Header{"Content-Type": kind}, Trailer: http.Header{"Grpc-Status": {"5"}}, Body: body},
		}
		s := openSuite(t)
		w := must(s.Create("", Config{Started: began, Ready: second(1)}))
		must(w.AddTest(want.Trigger()))
		must(0, w.Close())
		must(s.Finish(first))
		got := must(s.Load(first)).Tests[0]
		if diff := cmp.Diff(want, inbound.ExchangeOf(got.Trigger)); diff != "" {
			t.Errorf("%s: %.1000s", name, diff)
		}
		if file := string(must(os.ReadFile(s.Path(first, TestsDir, got.file)))); !strings.Contains(file, "kind: gRPC") || !strings.Contains(file, "/shop.Orders/Get") {
			t.Errorf("%s: wrote %.1000s", name, file)
		}
	}
}
