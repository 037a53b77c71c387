package order

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"
)

// round builds the calls of a test. recorded names them in order: a capital is an effect, "." is the response, and
// names with one first letter have one shape. live has the events of a round: "a" comes and is answered, "a(" comes, and "a)" is answered.
func round(recorded, live string) []Call {
	start := time.Unix(1_800_000_000, 0)
	var calls []Call
	for i, name := range strings.Fields(recorded) {
		at := start.Add(time.Duration(i) * time.Millisecond)
		calls = append(calls, Call{Name: name, At: at, End: at.Add(time.Microsecond), Connection: i + 1, LiveConnection: i + 1, Shape: name[:1], Effect: unicode.IsUpper(rune(name[0])), Response: name == "."})
	}
	for i, event := range strings.Fields(live) {
		at := start.Add(time.Duration(i) * time.Microsecond)
		c := &calls[slices.IndexFunc(calls, func(c Call) bool { return c.Name == strings.TrimRight(event, "()") })]
		if !strings.HasSuffix(event, ")") {
			c.Came = at
		}
		c.Answered = at
	}
	return calls
}

func TestCheck(t *testing.T) {
	for _, c := range []struct {
		name, recorded, live string
		waits                Waits
		edit                 func([]Call)
		want                 Violation
	}{
		{name: "as recorded", recorded: "a B c .", live: "a B c ."},
		{name: "two reads change places", recorded: "a b C .", live: "b a C ."},
		{name: "a read before its write", recorded: "A b .", live: "b A .", want: Violation{Call: "b", Before: "A"}},
		{name: "a write before its read", recorded: "a B .", live: "B a .", want: Violation{Call: "B", Before: "a"}},
		{name: "over a read", recorded: "A b c .", live: "c A b .", want: Violation{Call: "c", Before: "A"}},
		{name: "a dropped await", recorded: "A B .", live: "A( B A) .", want: Violation{"B", "A", true}},
		{name: "the response does not wait", recorded: "A .", live: "A( . A)", want: Violation{".", "A", true}},
		{name: "a late call may come sooner than the response", recorded: "A . B", live: "A B ."},
		{name: "concurrent calls", recorded: "A B C .", live: "A C B .", waits: Waits{"C": "A"}},
		{name: "but after what both wait for", recorded: "A B C .", live: "C A B .", waits: Waits{"C": "A"}, want: Violation{Call: "C", Before: "A"}},
		{name: "a loop over a map", recorded: "A1 A2 A3 B .", live: "A3 A1 A2 B ."},
		{name: "a loop of two calls", recorded: "a1 B1 a2 B2 .", live: "a2 B2 a1 B1 ."},
		{name: "a loop keeps its place", recorded: "A1 A2 B .", live: "A2 B A1 .", want: Violation{Call: "B", Before: "A2"}},
		{name: "one key twice is no loop", recorded: "A1 A2 .", live: "A2 A1 .", edit: func(c []Call) { c[0].Subject, c[1].Subject = "k", "k" }, want: Violation{Call: "A2", Before: "A1"}},
		{name: "a free call", recorded: "A b C .", live: "b A C .", edit: func(c []Call) { c[1].Free = true }},
		{name: "does not free the others", recorded: "A b C .", live: "C A .", edit: func(c []Call) { c[1].Free = true }, want: Violation{Call: "C", Before: "A"}},
		{name: "recorded side by side", recorded: "A B .", live: "B A .", edit: func(c []Call) { c[0].End = c[1].End }},
		{name: "a worker's call", recorded: "A B .", live: "B A .", edit: func(c []Call) { c[1].InJob = true }},
	} {
		calls := round(c.recorded, c.live)
		if c.edit != nil {
			c.edit(calls)
		}
		if got, _ := Check(calls, c.waits); got != c.want {
			t.Errorf("%s: got %+v, want %+v", c.name, got, c.want)
		}
	}
}

func TestDiscover(t *testing.T) {
	for _, c := range []struct {
		name, recorded, live string
		want                 Waits
	}{
		{"in turn", "A B .", "A( A) B( B) .", nil},
		{"two at once", "A B C .", "A B( C( C) B) .", Waits{"C": "A", ".": "B"}},
		{"two branches", "A B C D .", "A( B( B) D( D) A) C .", Waits{"B": "", "C": "A", "D": "B", ".": "C"}},
		{"not awaited", "A B .", "A B( . B)", Waits{".": "A"}},
	} {
		calls := round(c.recorded, c.live)
		got := Discover(calls)
		if !maps.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", c.name, got, c.want)
		}
	}
}

// Whatever order the unchanged app shows must pass afterwards, and the recorded one still.
func TestLooseningEnds(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	const recorded = "A b C D e F G"
	for range 500 {
		names := strings.Fields(recorded)
		random.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
		calls, waits := round(recorded+" .", strings.Join(names, " ")+" ."), Waits{}
		for range calls {
			waits = Loosen(calls, waits)
		}
		for _, calls := range [][]Call{calls, round(recorded+" .", recorded+" .")} {
			if v, found := Check(calls, waits); found {
				t.Fatalf("%v with %v: %+v", names, waits, v)
			}
		}
	}
}

func TestLooseningFreesNoMore(t *testing.T) {
	waits := Loosen(round("A B C D .", "A C B D ."), nil)
	if _, found := Check(round("A B C D .", "C A B D ."), waits); !found {
		t.Errorf("with %v, C need not wait for A", waits)
	}
	if _, found := Check(round("A B C D .", "A B D C ."), waits); !found {
		t.Errorf("with %v, D need not wait for C", waits)
	}
}
