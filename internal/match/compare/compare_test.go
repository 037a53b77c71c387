package compare

import (
	"fmt"
	"strings"
	"testing"

	"provenflow/internal/model/tree"
)

type exact struct{}

func (exact) Match(_ string, want, got tree.Node) (string, bool) {
	return want.Text, want.Text == got.Text
}
func (exact) Unordered(path string) bool { return strings.HasSuffix(path, ".set") }
func (exact) Reordered(string) bool      { return false }
func (exact) Settled(string) bool        { return true }
func (exact) Live(text string) string    { return text }
func (exact) Checkpoint() func()         { return func() {} }

func TestTrees(t *testing.T) {
	for _, c := range []struct {
		why, want, got string
		noise          map[string][]string
		diffs          string
	}{
		{why: "key order and spacing mean nothing", want: `{"a":1,"b":[2]}`, got: `{ "b": [2], "a": 1 }`},
		{why: "every digit counts", want: `{"n":9007199254740993}`, got: `{"n":9007199254740992}`, diffs: "body.n"},
		{why: "a type is part of a value", want: `{"n":1}`, got: `{"n":"1"}`, diffs: "body.n"},
		{why: "null is not absent", want: `{"a":null}`, got: `{"b":null}`, diffs: "body.a body.b"},
		{why: "a repeated key is not hidden", want: `{"a":1}`, got: `{"a":1,"a":2}`, diffs: "body.a"},
		{why: "an extra item", want: `[1]`, got: `[1,2]`, diffs: "body[1]"},
		{why: "another order", want: `{"l":[{"a":1,"b":2},{"a":3}]}`, got: `{"l":[{"a":3},{"b":2,"a":1}]}`, diffs: "body.l(order)"},
		{why: "another order and another value", want: `[1,2,2]`, got: `[2,1,1]`, diffs: "body[0] body[1] body[2]"},
		{why: "a set in another order", want: `{"set":[1,2,{"a":3}]}`, got: `{"set":[{"a":3},1,2]}`},
		{why: "a set that lost a member", want: `{"set":[1,2,3]}`, got: `{"set":[3,1]}`, diffs: "body.set[1]"},
		{why: "a set with a member twice", want: `{"set":[1,2]}`, got: `{"set":[2,1,2]}`, diffs: "body.set[2]"},
		{why: "a set with a changed member", want: `{"set":[{"a":1},{"a":2}]}`, got: `{"set":[{"a":2},{"a":4}]}`, diffs: "body.set[0].a"},
		{why: "JSON in base64", want: `eyJhIjoxLCJiIjoyfQ==`, got: `eyJiIjozLCJhIjoxfQ==`, diffs: "body.b"},
		{why: "JSON inside a string", want: `{"j":"{\"a\":1,\"b\":2}"}`, got: `{"j":"{\"b\":3,\"a\":1}"}`, diffs: "body.j.b"},
		{why: "JSON that stops being JSON", want: `{}`, got: `oops`, diffs: "body"},
		{why: "noise spans list items", want: `{"l":[{"a":1,"b":1}]}`, got: `{"l":[{"a":2,"b":2}]}`, noise: map[string][]string{"body.l.a": nil}, diffs: "body.l[0].b"},
		{why: "noise for one item", want: `[1,2]`, got: `[3,4]`, noise: map[string][]string{"body[1]": nil}, diffs: "body[0]"},
		{why: "noise is no prefix of a name", want: `{"id":1,"idx":1}`, got: `{"id":2,"idx":2}`, noise: map[string][]string{"body.id": nil}, diffs: "body.idx"},
		{why: "noise with a pattern", want: `{"a":"x1","b":"x1"}`, got: `{"a":"x2","b":"y"}`, noise: map[string][]string{"body.*": {`^x\d$`}}, diffs: "body.b"},
	} {
		noise, err := ParseNoise(c.noise)
		if err != nil {
			t.Fatal(err)
		}
		var paths []string
		for _, d := range Trees("body", tree.Str(c.want), tree.Str(c.got), exact{}, noise) {
			paths = append(paths, d.Path)
			if d.Reordered {
				paths[len(paths)-1] += "(order)"
			}
		}
		if got := strings.Join(paths, " "); got != c.diffs {
			t.Errorf("%s: got %q, want %q", c.why, got, c.diffs)
		}
	}
}

func TestBadNoiseIsNamed(t *testing.T) {
	for _, noise := range []map[string][]string{{"": nil}, {"body.a": {"("}}} {
		if _, err := ParseNoise(noise); !strings.Contains(fmt.Sprint(err), "noise") {
			t.Errorf("%v: got %v", noise, err)
		}
	}
}
