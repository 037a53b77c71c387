package tree

import (
	"encoding/json"
	"flag"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"
	"pgregory.net/rapid"
)

// awkwardText draws mostly from what YAML gives a meaning to.
var awkwardText = rapid.OneOf(
	rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{
		" ", "\n", "\t", "\r", "a", "1", ":", "#", "-", "'", `"`, "\\", "|", ">", "{", "[", ",", "?", "\u0085", "\u2028", "\ufeff", "\u00a0", "é", "😀",
		"\x00", "\xff", "---", "...", "null", "true", "~", "<<", "2027-01-02", "!", "&", "*", "%",
	}), 0, 8), func(parts []string) string { return strings.Join(parts, "") }),
	rapid.Map(rapid.SliceOf(rapid.Byte()), func(b []byte) string { return string(b) }),
)

func anyNode(depth int) *rapid.Generator[Node] {
	return rapid.Custom(func(t *rapid.T) Node {
		switch pick := rapid.IntRange(0, 7).Draw(t, "kind"); {
		case pick == 0:
			return rapid.SampledFrom([]Node{Nil(), Boolean(true), Num("9007199254740993"), Num("1.50"), Num("-0"), Num("1e400"), Num(strings.Repeat("9", 40))}).Draw(t, "scalar")
		case pick < 5 || depth == 0:
			return Str(awkwardText.Draw(t, "text"))
		case pick == 5:
			return Arr(rapid.SliceOfN(anyNode(depth-1), 0, 4).Draw(t, "items")...)
		}
		fields := rapid.SliceOfN(anyNode(depth-1), 0, 4).Draw(t, "fields")
		for i := range fields {
			fields[i].Key = awkwardText.Draw(t, "key")
		}
		return Obj(fields...)
	})
}

func TestAnyTreeSurvivesYAML(t *testing.T) {
	flag.Set("rapid.seed", "1")
	rapid.Check(t, func(t *rapid.T) {
		want := Obj(Arr(rapid.SliceOfN(anyNode(3), 20, 20).Draw(t, "trees")...).As("v"))
		var text strings.Builder
		encoder := yaml.NewEncoder(&text)
		encoder.SetIndent(2)
		if err := encoder.Encode(want); err != nil {
			t.Fatal(err)
		}
		var got Node
		if err := yaml.Unmarshal([]byte(text.String()), &got); err != nil || !got.Equal(want) {
			t.Fatalf("read back %v, %v\nwant %v\nfrom\n%s", got, err, want, text.String())
		}
	})
}

func TestSharingChangesNeitherTree(t *testing.T) {
	flag.Set("rapid.seed", "1")
	rapid.Check(t, func(t *rapid.T) {
		common := anyNode(2).Draw(t, "common")
		a, b := Arr(common, anyNode(2).Draw(t, "a")), Arr(common, anyNode(2).Draw(t, "b"))
		before := a.String() + b.String()
		if after := a.Sharing(b).String() + b.String(); after != before {
			t.Fatalf("%s became %s", before, after)
		}
	})
}

func TestYAMLAliasesAreRefused(t *testing.T) {
	var n Node
	if err := yaml.Unmarshal([]byte("a: &x [1]\nb: *x\n"), &n); err == nil || !strings.Contains(err.Error(), "line 2: an alias") {
		t.Errorf("got %v", err)
	}
}

func TestFromJSON(t *testing.T) {
	for text, want := range map[string]string{
		` {"b":1.0, "a":[true,null,{}], "b":"\u00e9\""}` + "\n": `{"b": 1.0, "a": [true, null, {}], "b": "é\""}`,
		`[9007199254740993]`: `[9007199254740993]`,
		`"a scalar"`:         "",
		`{"cut": `:           "",
		`{} trailing`:        "",
		"[\"\xff\"]":         "",
		strings.Repeat("[", MaxDepth+2) + strings.Repeat("]", MaxDepth+2): "",
	} {
		if n, ok := FromJSON(text); ok != (want != "") || ok && n.String() != want {
			t.Errorf("FromJSON(%.40q) = %.60v, %v; want %s", text, n, ok, want)
		}
	}
}

func FuzzFromJSON(f *testing.F) {
	f.Add(`{"a":[1,"\\",{"":null}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		n, ok := FromJSON(text)
		var items []json.RawMessage
		if ok && n.Kind == List && (json.Unmarshal([]byte(text), &items) != nil || len(items) != len(n.Kids)) {
			t.Errorf("%q read as %v", text, n)
		}
	})
}

func TestRewriteLeavesTheOriginal(t *testing.T) {
	before := Obj(Arr(Str("old"), Str("same")).As("old"))
	after := before.Rewrite(strings.NewReplacer("old", "new").Replace)
	if got := before.String() + after.String(); got != `{"old": ["old", "same"]}{"new": ["new", "same"]}` {
		t.Error(got)
	}
}
