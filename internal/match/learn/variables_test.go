package learn

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"provenflow/internal/model/call"
	"provenflow/internal/model/learned"
	"provenflow/internal/model/tree"
)

// judgeRounds gives the evidence of a response in each round. The second round is the slow one.
func judgeRounds(recorded string, rounds ...string) (rules []learned.Rule, pending bool) {
	var samples []Sample
	for i, live := range rounds {
		sc := scope(NewSession(), nil, 0)
		sc.Compare(Message{Want: body(recorded), Paired: true}, body(live), true)
		samples = append(samples, Sample{Strays: sc.Strays(), Slow: i == 1, Shift: map[int]time.Duration{0: 1500 * time.Millisecond, 1: 31500 * time.Millisecond}[i]})
	}
	return Variables(samples, nil, nil, func(value string) bool { return value != "common" })
}

func TestVariables(t *testing.T) {
	for _, c := range []struct {
		why, format, values, want string // the first value is the recorded one
		green, red                string
	}{
		{"a code that is new in each round", "Your code is %s.", "482913 770215 190448 553902", "code", "615200 99120", "7 1234567890 undefined"},
		{"three values are too few", "Your code is %s.", "482913 770215 190448", "pending", "", ""},
		{"a value that came twice", "Your code is %s.", "482913 770215 190448 770215", "", "", ""},
		{"a value that one round left alone", "Your code is %s.", "482913 770215 482913 190448", "", "", ""},
		{"words, of which one repeats by chance", `{"name":"%s"}`, "brave-otter-512 calm-otter-177 brave-ibis-903 witty-newt-340", "code", "eager-camel-111", "eager 12345678 undefined a-b-1"},
		{"a password", `<input data-pw="%s">`, "x7!Kd&amp;q(Lm2#vB P0*zz^Q1rT8@yy)e 9hG$%w3!aaZx4bN1 &amp;Tq6(uu2Ve#8LsM", "code", "Zb5Zb5kk2@pLm0qW", "null"},
		{"one that was recorded with no symbol", `<input data-pw="%s">`, "dkMi0BjskoE7iZrp P0*zz^Q1rT8@yy)e 9hG$%w3!aaZx4bN1 &amp;Tq6(uu2Ve#8LsM", "code", "Zb5Zb5kk2@pLm0qW", "null"},
		{"a value that stands elsewhere too is not followed", `{"name":"%s"}`, "common silver golden bronze", "varying", "copper", "7"},
		{"a short number needs more values than a die has", `{"n":%s}`, "3 1 4 2 6 5", "pending", "", ""},
		{"a short number", `{"n":%s}`, "310 77 402 958 163 529 8", "varying", "5 999", `-1 123456 "310"`},
		{"a coin", `{"side":"%s"}`, "heads tails tails heads", "", "", ""},
		{"a die that happens to be high when slow", `{"n":%s}`, "1 1 6 1", "", "", ""},
		{"a time taken, which reads 0 until the machine is slow", `{"n":%s}`, "0 0 20 0", "duration", "14", `-1 "0"`},
		{"a time taken in seconds", "%s", "0.004 0.003 0.210 0.004", "duration", "1.5", "soon"},
		{"an age", `{"n":%s}`, "86400 86401 86432 86400", "seconds", "86401", "43200"},
		{"a time left", `{"n":%s}`, "3599 3600 3578 3599", "seconds", "3598", "1799"},
		{"a number that is steady, whatever its name", `{"uptime":%s}`, "99.95 99.95 99.95 99.95", "", "", "0.05"},
		{"a size that is a few more or less", `{"n":%s}`, "26805 26806 26805 26803", "about", "26811", `26905 0 "26805"`},
		{"a small number is not", `{"n":%s}`, "805 806 805 806", "", "", ""},
		{"a number that jumps about as far in any round", `{"n":%s}`, "50 90 95 50", "", "", ""},
	} {
		texts := strings.Fields(c.values)
		for i, value := range texts {
			texts[i] = fmt.Sprintf(c.format, value)
		}
		rules, pending := judgeRounds(texts[0], texts[1:]...)
		got := ""
		for _, rule := range rules {
			got += string(rule.Form)
		}
		if pending {
			got += "pending"
		}
		if got != c.want {
			t.Errorf("%s: learned %v, pending %v; want %q", c.why, rules, pending, c.want)
		}
		for passes, values := range map[bool]string{true: c.green, false: c.red} {
			for value := range strings.FieldsSeq(values) {
				if gate(rules, texts[0], fmt.Sprintf(c.format, value)) != passes {
					t.Errorf("%s: %s passes: %v", c.why, value, !passes)
				}
			}
		}
	}
}

func TestAVariableInPartsThatChangeTheirOrder(t *testing.T) {
	mail := func(n, turn int, to string) string {
		lines := []string{"To: " + to, fmt.Sprintf("Message-ID: <mail-of-the-shop-%d@example.com>", n), "Subject: tea", "From: shop"}
		return strings.Join(append(lines[turn%4:], lines[:turn%4]...), "\n")
	}
	var rules []learned.Rule
	var samples []Sample
	for i, n := range []int{77, 402, 958, 163, 529, 8} {
		sc := scope(NewSession(), rules, 0)
		sc.Compare(Message{Want: body(mail(310, 0, "ann")), Paired: true}, body(mail(n, 1+i%3, "ann")), true)
		rules, samples = append(rules, sc.Learned()...), append(samples, Sample{Strays: sc.Strays()})
	}
	variables, _ := Variables(samples, nil, nil, nil)
	for to, want := range map[string]bool{"ann": true, "bob": false} {
		if rules := append(rules, variables...); gate(rules, mail(310, 0, "ann"), mail(5, 2, to)) != want {
			t.Errorf("to %s passes: %v, under %v", to, !want, rules)
		}
	}
}

func TestShortValuesThatWereAlwaysEqualStaySo(t *testing.T) {
	var rounds []string
	for i, n := range []int{310, 77, 402, 958, 163, 529, 8} {
		rounds = append(rounds, fmt.Sprintf(`{"a":%d,"b":%d,"c":%d}`, n, n, 310+i))
	}
	rules, _ := judgeRounds(rounds[0], rounds[1:]...)
	for live, want := range map[string]bool{`{"a":5,"b":5,"c":6}`: true, `{"a":5,"b":6,"c":5}`: false, `{"a":310,"b":6,"c":5}`: false} {
		if gate(rules, rounds[0], live) != want {
			t.Errorf("%s passes: %v, under %v", live, !want, rules)
		}
	}
}

func TestValuesThatAreLearnedInDifferentRoundsAreTiedRightly(t *testing.T) {
	text := func(long, short int) string {
		return fmt.Sprintf(`{"a":%d.5,"b":%[1]d.5,"c":%d,"d":%[2]d}`, long, short)
	}
	var rules []learned.Rule
	var samples []Sample
	for i, n := range []int{77, 402, 958, 163, 529, 8} {
		sc := scope(NewSession(), rules, 0)
		sc.Compare(Message{Want: body(text(1310, 310)), Paired: true}, body(text(1000+n, n)), true)
		sample := Sample{Strays: sc.Strays()}
		if i == 0 {
			sample = Sample{Strays: sample.Strays[:3], Unseen: []Field{{At: "body.d"}}}
		}
		samples = append(samples, sample)
		more, _ := Variables(samples, rules, nil, func(string) bool { return false })
		rules = append(rules, more...)
	}
	for live, want := range map[string]bool{text(1001, 5): true, strings.Replace(text(1001, 5), ":5}", ":6}", 1): false} {
		if gate(rules, text(1310, 310), live) != want {
			t.Errorf("%s passes: %v, under %v", live, !want, rules)
		}
	}
}

func TestAValueThatChangesOnlyElsewhereIsFreeOnlyThere(t *testing.T) {
	sample := func(machine, live string) Sample {
		sc := scope(NewSession(), nil, 0)
		sc.Compare(Message{Want: body("size 26272"), Paired: true}, body(live), true)
		return Sample{Strays: sc.Strays(), Machine: machine, Elsewhere: machine != "here"}
	}
	if rules, _ := Variables([]Sample{sample("here", "size 26424"), sample("here", "size 26272"), sample("there", "size 26424")}, nil, nil, nil); len(rules) > 0 {
		t.Errorf("a flake was learned as %v", rules)
	}
	rules, _ := Variables([]Sample{sample("here", "size 26272"), sample("there", "size 26424")}, nil, nil, nil)
	for machine, want := range map[string]bool{"here": false, "CI": true} {
		s := NewSession()
		s.Machine.ID = machine
		if same(scope(s, rules, 0), "", "size 26272", "size 26300", false) != want {
			t.Errorf("%s: passes: %v, under %v", machine, !want, rules)
		}
	}
}

func TestASizeMayBeNearHereAndFarOffElsewhere(t *testing.T) {
	var rules []learned.Rule
	var samples []Sample
	for _, round := range [][2]string{{"here", "26806"}, {"there", "26894"}, {"here", "26804"}, {"there", "26895"}} {
		s := NewSession()
		s.Machine.ID = round[0]
		sc := scope(s, rules, 0)
		sc.Compare(Message{Want: body("26805"), Paired: true}, body(round[1]), true)
		samples = append(samples, Sample{Strays: sc.Strays(), Machine: round[0], Elsewhere: round[0] != "here"})
		more, _ := Variables(samples, rules, nil, nil)
		rules = append(rules, more...)
	}
	for round, want := range map[[2]string]bool{{"here", "26801"}: true, {"here", "26894"}: false, {"CI", "26990"}: true} {
		s := NewSession()
		s.Machine.ID = round[0]
		if len(rules) != 2 || same(scope(s, rules, 0), "", "26805", round[1], false) != want {
			t.Errorf("%s passes: %v, under %v", round, !want, rules)
		}
	}
}

func TestAShortFilesLinesAreFreedTogether(t *testing.T) {
	const recorded, seen, unseen = "[a]\n\tx = 1\n\ty = 2\n[b]\n\tz = 3\n", "[a]\n\ty = 2\n\tx = 1\n[b]\n\tz = 3\n", "[b]\n\tz = 3\n[a]\n\tx = 1\n\ty = 2\n"
	for mock, want := range map[string]bool{"mock-1": true, "": false} {
		sc := scope(NewSession(), nil, 0)
		same(sc, mock, recorded, seen, true)
		sc = scope(NewSession(), sc.Learned(), 0)
		if !same(sc, mock, recorded, seen, false) || same(sc, mock, recorded, unseen, false) != want || same(sc, mock, recorded, strings.Replace(unseen, "3", "4", 1), false) {
			t.Errorf("in %q, under %v", mock, sc.recorded.Rules)
		}
	}
}

func TestADurationIsKnownByItsFrameInAnotherPage(t *testing.T) {
	footer := func(took string) string { return `<footer class="site">Template: <b>` + took + "</b></footer>" }
	frame, ok := FrameOf(learned.Rule{At: "body", Form: learned.Duration, Value: "3ms"}, footer("3ms"))
	for page, want := range map[string]bool{"1ms" + footer("1ms"): true, footer("soon"): false, "<p>Steep for: <b>1ms</b></footer>": false, footer("1ms") + footer("1ms"): false} {
		rule, found := frame.Rule("body", page)
		if !ok || found != want || found && !gate([]learned.Rule{rule}, page, "1ms"+footer("12ms")) {
			t.Errorf("%s: %v", page, rule)
		}
	}
}

func TestASegmentsNumberIsFreedAtOnce(t *testing.T) {
	for field, want := range map[Field]int{{"mock-1", "path"}: 1, {"mock-1", "value"}: 0, {"", "path"}: 0} {
		stray := Stray{field, "store/000004.zap", []Edit{{6, 12, "000005"}}}
		if rules, _ := Variables([]Sample{{Strays: []Stray{stray}}}, nil, nil, nil); len(rules) != want {
			t.Errorf("%v: %v", field, rules)
		}
	}
}

func TestAValueThatWasSentTooSoonIsStillMadeAnew(t *testing.T) {
	const recorded, live = "84d94604a4e16ec072f20b04", "030f035e73bd99c1729d2c44"
	s := NewSession()
	rules := []learned.Rule{{In: "mock-1", At: "body", Form: learned.Hex, Value: recorded}}
	sc := scope(s, rules, 0)
	s.Send(recorded)
	if same(sc, "mock-2", recorded, live, false) || !same(sc, "mock-1", recorded, live, false) || s.Send(recorded) != live {
		t.Errorf("it now reads %s", s.Send(recorded))
	}
}

func TestACodeIsNotFoundInsideOtherNumbers(t *testing.T) {
	s := NewSession()
	sc := scope(s, []learned.Rule{{At: "body", Form: learned.Code, Value: "482913", Size: 6}}, 0)
	same(sc, "", "482913", "770215", false)
	if got := s.Send("otp=482913 at 10:20:30.482913 id 94829130"); got != "otp=770215 at 10:20:30.482913 id 94829130" {
		t.Errorf("sent %q", got)
	}
}

func TestAPageThatFailsStillBindsItsTokens(t *testing.T) {
	const page = `<h1>%s</h1><p>Some text that stays as it is.</p><input name="token" value="%s"><p>More of it.</p>`
	for _, learning := range []bool{false, true} {
		s, rules := NewSession(), []learned.Rule{{At: "body", Form: learned.UUID, Value: idA}}
		if learning {
			rules = nil
		}
		diffs, _ := scope(s, rules, 0).Compare(Message{Want: body(fmt.Sprintf(page, "Shop", idA)), Paired: true}, body(fmt.Sprintf(page, "<b>Our</b> store", idB)), learning)
		if len(diffs) != 1 || s.Send(idA) != idB {
			t.Errorf("learning %v: diffs %v, and the token is sent as %s", learning, diffs, s.Send(idA))
		}
	}
}

func TestARequestsNumberIsEchoed(t *testing.T) {
	rpc := func(id, echo int) *call.Call {
		return &call.Call{Name: fmt.Sprint("mock-", id), Request: body(fmt.Sprintf(`{"id":%d}`, id)), Reply: body(fmt.Sprintf(`{"result":{"id":%d}, "id": %d}`, id, echo))}
	}
	field := Field{At: "body.id"}
	for why, mocks := range map[string][]*call.Call{"one call": {rpc(1, 1)}, "no counter": {rpc(7, 7), rpc(3, 3)}, "no echo": {rpc(1, 1), rpc(2, 9)}} {
		if rules := Counted(field, mocks); rules != nil {
			t.Errorf("%s: learned %v", why, rules)
		}
	}
	mock := rpc(2, 2)
	sc := scope(NewSession(), Counted(field, []*call.Call{rpc(1, 1), mock}), 0)
	diffs, _ := sc.Compare(Message{Mock: mock.Name, Want: mock.Request}, body(`{"id":1234}`), false)
	if got := sc.Echo(mock.Name, mock.Reply); len(diffs) > 0 || !got.Equal(tree.Obj(tree.Str(`{"result":{"id":2}, "id": 1234}`).As("body"))) {
		t.Errorf("diffs %v, reply %v", diffs, got)
	}
}
