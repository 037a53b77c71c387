package suite

import (
	"strings"
	"testing"

	"provenflow/internal/model/tree"
)

// padding makes a body long enough to be laid out.
var padding = `"` + strings.Repeat("x", 80) + `"`

func TestByLine(t *testing.T) {
	for why, c := range map[string]struct {
		text, want string
		style      layout
	}{
		"compact":           {`{"a":P,"b":[1,2]}`, "{\n  \"a\":P,\n  \"b\":[\n    1,\n    2\n  ]\n}", compact},
		"spaced":            {`{"a": P, "b": 1}`, "{\n  \"a\": P,\n  \"b\": 1\n}", spaced},
		"a last line end":   {"[P,1]\n", "[\n  P,\n  1\n]\n", compact},
		"empty containers":  {`[P,{},[]]`, "[\n  P,\n  {},\n  []\n]", compact},
		"marks in a string": {`[P,"a, {b} \"[\\"]`, "[\n  P,\n  \"a, {b} \\\"[\\\\\"\n]", compact},
		"short":             {text: `{"a":1,"b":2}`},
		"not JSON":          {text: `{"a":P,}`},
		"a scalar":          {text: `P`},
		"laid out already":  {text: "{\n\"a\":P}"},
		"a CRLF at the end": {text: "[P,1]\r\n"},
		"both styles":       {text: `[P, 1,2]`},
		"other spaces":      {text: `[ P ]`},
		"too long":          {text: "[P" + strings.Repeat(",1", 1<<19) + "]"},
	} {
		text, want := strings.Replace(c.text, "P", padding, 1), strings.Replace(c.want, "P", padding, 1)
		if c.style == "" {
			want = text
		}
		got, style := byLine(text)
		if got != want || style != c.style {
			t.Errorf("%s: got %q, %.200q", why, style, got)
		}
		if back := must(style.undo(got)); back != text {
			t.Errorf("%s: it came back as %.200q", why, back)
		}
	}
}

func TestAnUnknownLayoutIsRefused(t *testing.T) {
	if _, err := withBodyAsSent(tree.Obj(tree.Str("{}").As("body"), tree.Str("pretty").As(layoutKey))); err == nil {
		t.Error("it was read")
	}
}

func FuzzLayoutComesUndone(f *testing.F) {
	for _, seed := range []string{`1`, `{"a": [1, {}], "b": ", "}`, `[ ]`, strings.Repeat("[", 40) + strings.Repeat("]", 40)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		message := tree.Obj(tree.Int(200).As("status"), tree.Str("["+padding+","+value+"]").As("body"), tree.Str("x").As("trailer"))
		if back := must(withBodyAsSent(withBodyByLine(message))); !back.Equal(message) {
			t.Errorf("%v came back as %v", message, back)
		}
	})
}
