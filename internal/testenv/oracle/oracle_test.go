package oracle

import (
	"testing"
	"time"
)

const (
	id1 = "f7934340-91db-46b1-b6d6-97bf8d963572"
	id2 = "a4e0a57d-08d1-4d61-b4cc-d475b50c7be8"
	id3 = "0b1c2d3e-aaaa-4bbb-8ccc-000000000001"
)

// runAt makes a run that began at that hour of one day.
func runAt(hour int, parts map[string]string) Run {
	return Run{time.Date(2024, 5, 1, hour, 0, 0, 0, time.UTC), parts}
}

func TestCompare(t *testing.T) {
	for _, test := range []struct {
		name                   string
		first, second, changed string // from runs at 1, 2 and 3 o'clock
		differs                bool
	}{
		{"nothing changed", "total: 5", "total: 5", "total: 5", false},
		{"a steady number", "total: 5", "total: 5", "total: 6", true},
		{"a steady id is not let off for its form", id1, id1, id2, true},
		{"a generated id", "/orders/" + id1, "/orders/" + id2, "/orders/" + id3, false},
		{"the text around a generated id", "/orders/" + id1, "/orders/" + id2, "/ordersx/" + id3, true},
		{"a value beside a generated id", id1 + ",5", id2 + ",5", id3 + ",6", true},
		{"a token in base64", `"a/1+b=="`, `"Zz9q=="`, `"+/x/=="`, false},
		{"a token that is shorter", "9f86d081884c7d659a2f", "60303ae22b998861bce3", "fd61a03af4f77d87", true},
		{"a token that is gone", `"a/1+b"`, `"Zz9q"`, `""`, true},
		{"a time that moves with its run", "2024-05-01T13:00:01.5Z", "2024-05-01T14:00:02.25Z", "2024-05-01T15:00:30Z", false},
		{"an expiry an hour later", "2024-05-01T13:00:01Z", "2024-05-01T14:00:02Z", "2024-05-01T16:00:01Z", true},
		{"the same in a cookie", "01 May 2024 13:00:01", "01 May 2024 14:00:02", "01 May 2024 16:00:01", true},
		{"the same in seconds", "i:1714525200;", "i:1714528800;", "i:1714536000;", true},
		{"a word more", "a b", "a b", "a b c", true},
		{"a row more", "a\n", "a\n", "a\nb\n", true},
		{"a row less", "a\nb\n", "a\nb\n", "a\n", true},
		{"a row that comes and goes", "kept\n", "kept\nlock\n", "lock\nkept\n", false},
		{"a steady row beside one that comes and goes", "kept\n", "kept\nlock\n", "lock\n", true},
	} {
		run := func(hour int, text string) Run { return runAt(hour, map[string]string{"part": text}) }
		got := Compare([]Run{run(1, test.first), run(2, test.second)}, run(3, test.changed))
		if (len(got) > 0) != test.differs {
			t.Errorf("%s: got %v, want a difference: %v", test.name, got, test.differs)
		}
	}
}

func TestCompareNamesPartsThatComeOrGo(t *testing.T) {
	unchanged := runAt(1, map[string]string{"outbox": "welcome\n"})
	got := Compare([]Run{unchanged, unchanged}, runAt(1, map[string]string{"table log": "row\n"}))
	if len(got) != 2 || got[0] != (Difference{"outbox", 1, "welcome", ""}) || got[1] != (Difference{"table log", 1, "", "row"}) {
		t.Errorf("got %v", got)
	}
}

func TestSteadyDropsWhatDiffersOnce(t *testing.T) {
	run := func(text string) Run { return runAt(1, map[string]string{"part": text}) }
	got := Steady([]Run{run("a\nb\n"), run("a\nb\n")}, []Run{run("x\ny\n"), run("a\ny\n")})
	if len(got) != 1 || got[0] != (Difference{"part", 2, "b", "y"}) {
		t.Errorf("got %v", got)
	}
}

func TestUnorderedIgnoresGeneratedValues(t *testing.T) {
	open, paid := id1+" open\n", id2+" paid\n"
	if got := Unordered([]string{paid, open}); got != open+paid {
		t.Errorf("got %q", got)
	}
}
