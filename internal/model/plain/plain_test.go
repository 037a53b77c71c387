package plain

import "testing"

func TestSafe(t *testing.T) {
	for text, want := range map[string]string{
		"plain\té → 'x' \\n": "plain\té → 'x' \\n",
		"a\nVERDICT\r":       `a\nVERDICT\r`,
		"\x1b[2J\a":          `\x1b[2J\a`,
		"\u009b1m":           `\u009b1m`,
		"abc\u202edef":       `abc\u202edef`,
		"a\xffb":             "a\ufffdb",
	} {
		if got := Safe(text); got != want {
			t.Errorf("Safe(%q) = %q, want %q", text, got, want)
		}
	}
}
