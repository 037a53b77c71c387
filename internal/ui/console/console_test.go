package console

import (
	"strings"
	"testing"
)

func TestOnlyLabelsArePainted(t *testing.T) {
	for line, want := range map[string]string{
		"SET FAILED  s: x":         "<1;31>SET FAILED</>  s: x",
		"SET  s: 1 ran":            "<1>SET  </>s: 1 ran",
		"NOT JUDGED  s":            "<1;31>NOT JUDGED</>  s",
		"JUDGED  s":                "<1;32>JUDGED</>  s",
		"QUARANTINE?  s/t":         "<33>QUARANTINE?  </>s/t",
		"phase:    verified_empty": "<1;31>phase:    verified_empty</>",
		"phase:    ci_wired":       "<1;32>phase:    ci_wired</>",
		"phase:    recorded":       "phase:    recorded",
		"  | FAILED in the app":    "  | FAILED in the app",
	} {
		if got := strings.NewReplacer("\x1b[0m", "</>", "\x1b[", "<", "1m", "1>", "2m", "2>", "3m", "3>").Replace(paint(line)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestProgressShowsOnATerminalOnlyAndIsCleared(t *testing.T) {
	for terminal, want := range map[bool]string{false: "a\nb\n", true: clearLine + "1 of 2" + clearLine + "a\nb\n"} {
		var out strings.Builder
		c := New(&out)
		c.Terminal = terminal
		c.Progress(func() string { return "1 of 2" })
		c.Print("a")
		c.Print("b")
		if out.String() != want {
			t.Errorf("got %q, want %q", &out, want)
		}
	}
}
