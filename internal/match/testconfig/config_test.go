package testconfig

import (
	"strings"
	"testing"

	"provenflow/internal/match/compare"
	"provenflow/internal/model/tree"
)

func TestSchema(t *testing.T) {
	const recorded = `{"id":1,"user":{"name":"a"},"items":[{"n":1}],"note":null}`
	for _, c := range []struct{ why, config, live, broken string }{
		{"values and new fields are free", `{}`, `{"id":"x","user":{"name":"b","age":1},"items":[{"n":2},{"n":3}],"note":"n"}`, ""},
		{"allowNew changes nothing", `{"allowNew":"false"}`, `{"new":1,` + recorded[1:], ""},
		{"a parent is named once", `{}`, `{"id":1,"items":[{"n":1}],"note":null}`, "body.user"},
		{"an object that became null", `{}`, `{"id":1,"user":null,"items":[{"n":1}],"note":null}`, "body.user"},
		{"an emptied list has lost its fields", `{}`, `{"id":1,"user":{"name":"a"},"items":[],"note":null}`, "body.items[]"},
		{"no JSON at all", `{}`, `oops`, "body"},
		{"types, in any item", `{"matchType":true}`, `{"id":"1","user":{"name":"a"},"items":[{"n":1},{"n":"1"}],"note":null}`, "body.id body.items[].n"},
		{"ignored paths", `{"matchType":"true","ignore":["id","body.items.n"]}`, `{"id":"1","user":{},"items":[{}],"note":null}`, "body.user.name"},
	} {
		config, err := Parse([]byte(`{"assertions":[{"type":"httpResponseSchema","config":` + c.config + `}]}`))
		if err != nil {
			t.Fatalf("%s: %v", c.why, err)
		}
		var broken []string
		for _, d := range config.Check(tree.Obj(tree.Str(recorded).As("body")), tree.Obj(tree.Str(c.live).As("body")), compare.Noise{}, nil) {
			broken = append(broken, d.Path)
		}
		if got := strings.Join(broken, " "); got != c.broken {
			t.Errorf("%s: broken at %q, want %q", c.why, got, c.broken)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	const one = `"assertions":[{"type":"httpStatusCode"}]`
	for text, cause := range map[string]string{
		``:                              "not a test config",
		`{}`:                            "no assertions",
		"{\n\n" + one + ",}":            "line 3",
		`{` + one + `} {}`:              "text follows",
		`{"version":2,"x":1}`:           "version is 2",
		`{"assertions":[{"type":"x"}]}`: `"x" is unknown`,
		`{` + one + `,"goals":{"passAssertPct":101}}`:                                 "0 to 100",
		`{"assertions":[{"type":"httpResponseSchema","config":{"matchType":"yes"}}]}`: "neither",
		`{"assertions":[{"type":"httpResponseBody","config":{"ignore":[""]}}]}`:       "empty path",
	} {
		if _, err := Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %v, want %q", text, err, cause)
		}
	}
}
