package suite

import (
	"strings"
	"testing"
)

func TestAPatchedReplyMustBeSendable(t *testing.T) {
	for _, c := range []struct{ kind, reply, old, good, bad string }{
		{"Http", `{status: 200, body: a}`, "body: a", "body: b", "body: {a: 1}"},
		{"Http2", `{status: 200}`, "200", "404", "ok"},
		{"Http2", `{messages: [{"1": a}]}`, `"1"`, `"2"`, "name"},
		{"Postgres", `{columns: [a], types: [int4], rows: [[1]]}`, "[1]", "[2]", "[1, 2]"},
		{"MySQL", `{columns: [{name: a}], rows: [[x]]}`, "[x]", "[z]", "[x, z]"},
		{"Mongo", `{_id: {$oid: 65a000000000000000000abc}}`, "abc", "def", "xyz"},
	} {
		document := func(part string) []byte {
			return []byte("{version: provenflow/v1, kind: " + c.kind + ", name: mock-0, spec: {request: {}, reply: " + strings.Replace(c.reply, c.old, part, 1) + "}}")
		}
		old := must(openSuite(t).decodeMocks(document(c.old)))[0]
		if _, err := openSuite(t).readPatch(old, document(c.good)); err != nil {
			t.Errorf("%s with %s: %v", c.kind, c.good, err)
		}
		if _, err := openSuite(t).readPatch(old, document(c.bad)); err == nil {
			t.Errorf("%s with %s was taken", c.kind, c.bad)
		}
	}
}
