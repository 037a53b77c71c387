package grpcmsg

import (
	"net/http"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"

	"provenflow/internal/model/protobuf"
	"provenflow/internal/model/tree"
	"provenflow/internal/wire/httpmsg"
)

var examples = []struct{ why, text, tree string }{
	{"an empty message", "", `{}`},
	{"numbers keep every digit", "1: 9007199254740993\n2: -1\n", `{"1": 9007199254740993, "2": -1}`},
	{"text that could be read as a message", "1: {\"hi\"}\n2: {\"\"}\n", `{"1": "hi", "2": ""}`},
	{"a message that could be read as text", "1: {\n  1: {\"0b9c6a2e-5a52-4d0c-9d0e-3c1f2a7b8e41\"}\n}\n", `{"1": {"1": "0b9c6a2e-5a52-4d0c-9d0e-3c1f2a7b8e41"}}`},
	{"repeats", "2: 1\n2: 2\n1: {\"é\\n\\\"\"}\n", `{"2": [1, 2], "1": "é\n\""}`},
	{"fixed widths", "1: 19.99i64\n2: 2.0i32\n3: 7i64\n4: 7i32\n", `{"1": {"double": 19.99}, "2": {"float": 2.0}, "3": {"fixed64": 7}, "4": {"fixed32": 7}}`},
	{"bytes", "1: {`00ff`}\n", `{"1": "\x00\xff"}`},
	{"a time", "1: {\n  1: 1700000000\n  2: 5000000\n}\n", `{"1": {"time": "2023-11-14T22:13:20.005000000Z"}}`},
	{"a count beside a time is no time", "1: {\n  1: 1700000000\n  2: 3\n}\n", `{"1": {"1": 1700000000, "2": 3}}`},
	{"repeats that stand apart", "`080110010802`\n", `"\b\x01\x10\x01\b\x02"`},
	{"another codec", "\"{\\\"a\\\":1}\"\n", `"{\"a\":1}"`},
}

func TestMessagesAreReadable(t *testing.T) {
	for _, e := range examples {
		message, err := Parse(e.text)
		if text, got := protobuf.Text(message), protobuf.Tree(message).String(); err != nil || text != e.text || got != e.tree {
			t.Errorf("%s: got %q and %s, %v", e.why, text, got, err)
		}
	}
}

func TestASwappedValueGetsItsOwnLength(t *testing.T) {
	before, _ := Parse(`1: {2: {"id-1"} 3: 4}`)
	want, _ := Parse(`1: {2: {"id-1000"} 3: 4}`)
	if got, err := protobuf.Encode(protobuf.Tree(before).Rewrite(strings.NewReplacer("id-1", "id-1000").Replace)); got != want {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestBadInputIsRefused(t *testing.T) {
	for _, text := range []string{"1: {", "1: !", "name: 1", strings.Repeat("{", 5000) + strings.Repeat("}", 5000)} {
		if _, err := Parse(text); err == nil {
			t.Errorf("read %.20q", text)
		}
	}
	for _, edited := range []string{`{"name": 1}`, `{"1": true}`, `{"1": 1.5}`, `{"1": {"time": "soon"}}`, `[1]`} {
		message, _ := tree.FromJSON(edited)
		if _, err := protobuf.Encode(message); err == nil {
			t.Errorf("encoded %s", edited)
		}
	}
	for raw, want := range map[string]error{"\x00\xff\xff\xff\xff": httpmsg.ErrTooLarge, "\x01\x00\x00\x00\x00": ErrFraming, "\x00\x00\x00\x00\x02a": ErrFraming} {
		if _, err := ToText(nil, raw); err != want {
			t.Errorf("%q: got %v", raw, err)
		}
	}
}

func FuzzNothingIsLost(f *testing.F) {
	for _, e := range examples {
		message, _ := Parse(e.text)
		f.Add(message)
	}
	header := http.Header{"Grpc-Encoding": {"gzip"}}
	f.Fuzz(func(t *testing.T, message string) {
		var stored tree.Node
		if file, err := yaml.Marshal(protobuf.Tree(message)); err != nil || yaml.Unmarshal(file, &stored) != nil {
			t.Fatalf("%v: %s", err, file)
		}
		if got, err := protobuf.Encode(stored); got != message {
			t.Errorf("through a mock: %q, %v", got, err)
		}
		raw := string(Frame(Frame(nil, nil, message), nil, ""))
		body, _ := ToText(nil, raw)
		compressed, _ := FromText(header, body)
		body, _ = ToText(header, compressed)
		if got, err := FromText(nil, body); got != raw {
			t.Errorf("through a test: %q, %v", got, err)
		}
		ToText(header, message)
	})
}
