package console

import (
	"strings"
	"testing"

	"provenflow/gate"
	"provenflow/internal/ops/event"
	"provenflow/internal/ui/text"
)

func TestLabelsAreColouredBySeverity(t *testing.T) {
	for _, c := range []struct {
		event event.Event
		want  string
	}{
		{event.GateFailed{Cause: "x"}, "<1;31>VERDICT</>  failed: x\n"},
		{event.SetEnded{}, "<1>SET</>  : 0 ran"},
		{event.Judged{Set: "s"}, "<1;32>JUDGED</>  s: "},
		{event.Warning{Message: "FAILED  \x1b[2J"}, `<33>WARNING</>  FAILED  \x1b[2J`},
		{event.AppOutput{Lines: []string{"FAILED  in the app"}}, "\n  | FAILED  in the app\n"},
		{event.Next{Block: gate.Block{Phase: gate.VerifiedEmpty}}, "\n<1;31>phase:    verified_empty</>\n"},
		{event.Next{Block: gate.Block{Phase: gate.CIWired}}, "\n<1;32>phase:    ci_wired</>\n"},
		{event.Next{Block: gate.Block{Phase: gate.Recorded, Run: "x"}}, "\nphase:    recorded\n<1>run:</>      x\n"},
	} {
		var out strings.Builder
		(&Console{out: &out, colour: true}).Emit(c.event)
		if got := strings.NewReplacer("\x1b[0m", "</>", "\x1b[", "<", "1m", "1>", "2m", "2>", "3m", "3>").Replace(out.String()); !strings.Contains(got, c.want) {
			t.Errorf("got %q, want %q in it", got, c.want)
		}
	}
}

func TestProgressShowsOnATerminalOnlyAndIsCleared(t *testing.T) {
	for terminal, want := range map[bool]string{false: "a\nb\n", true: clearLine + "s: r, test 1 of 2" + clearLine + "a\nb\n"} {
		var out strings.Builder
		c := &Console{out: &out, terminal: terminal}
		c.Emit(event.Progress{Set: "s", Round: "r", Sent: 1, Total: 2})
		c.Print(text.Plain("a", "b")...)
		if out.String() != want {
			t.Errorf("got %q, want %q", &out, want)
		}
	}
}
