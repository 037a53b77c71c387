package learn

import (
	"bytes"
	"compress/zlib"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"time"

	"provenflow/internal/model/learned"
	"provenflow/internal/model/pids"
	"provenflow/internal/model/tree"
)

const (
	idA = "0b0e7c1e-6f0f-4f6b-9a51-3d2c1f0a9b11"
	idB = "7d9c2a44-1b3e-4c55-8e02-aa41f6c7d822"
	idC = "c3f1e9d0-58a7-42b9-b6de-90817263ab33"
	idD = "51aa02be-9d14-4e0c-a7f3-6b5c4d3e2f44"

	fullShift = 61500 * time.Millisecond
)

var moment = time.Date(2020, 3, 4, 10, 20, 30, 0, time.UTC)

func body(text string) tree.Node { return tree.Obj(tree.Str(text).As("body")) }

func scope(s *Session, rules []learned.Rule, shift time.Duration, given ...tree.Node) *Scope {
	s.Declare(rules)
	return s.Scope(Recorded{Rules: rules, Start: moment, Took: 3 * time.Millisecond, Content: func() Content { return Content{Replies: given} }}, shift)
}

func same(sc *Scope, mock, want, got string, learn bool) bool {
	diffs, _ := sc.Compare(Message{Mock: mock, Want: body(want)}, body(got), learn)
	return len(diffs) == 0
}

// fullRound returns what is learned from a response, and whether it then passes.
func fullRound(recorded, live string) ([]learned.Rule, bool) {
	sc := scope(NewSession(), nil, fullShift)
	ok := same(sc, "", recorded, live, true)
	return sc.Learned(), ok
}

func gate(rules []learned.Rule, recorded, live string) bool {
	return same(scope(NewSession(), rules, 0), "", recorded, live, false)
}

func jwt(role string, issued int64) string {
	part := func(s string) string { return base64.RawURLEncoding.EncodeToString([]byte(s)) }
	return part(`{"alg":"HS256"}`) + "." + part(fmt.Sprintf(`{"role":%q,"exp":%d}`, role, issued+3600)) + "." + part(fmt.Sprint("signature of ", issued))
}

func cursor(id int, at int64) string {
	return "?after=" + url.QueryEscape(base64.StdEncoding.EncodeToString(fmt.Appendf(nil, `{"at":%d,"id":%d}`, at, id))) + "&n=2"
}

// packed is a session of compressed JSON, inside other text.
func packed(id string, items int) string {
	var compressed bytes.Buffer
	w := zlib.NewWriter(&compressed)
	fmt.Fprintf(w, `{"user":%q,"items":%d}`, id, items)
	w.Close()
	return "SET data = '." + base64.RawURLEncoding.EncodeToString(compressed.Bytes()) + "'"
}

func TestACookieGoesBackWithItsLiveExpiry(t *testing.T) {
	const recorded, live = "ann%7C1583320830%7C9f86d081884c7d659a2feaa0", "ann%7C1583320891%7C2c26b46b68ffc68ff99b453c"
	s := NewSession()
	ok := same(scope(s, nil, fullShift), "", "auth="+recorded+"; path=/", "auth="+live+"; path=/", true)
	if got := s.Send("auth=" + recorded + "; since=1583320830"); !ok || got != "auth="+live+"; since=1583320830" {
		t.Errorf("passed %v, sent %s", ok, got)
	}
}

func TestTwoVariablesShareAValueOnlyOnceThatWasSeen(t *testing.T) {
	rules := []learned.Rule{{At: "body", Form: learned.UUID, Value: idA}, {At: "body", Form: learned.UUID, Value: idB}}
	oneWorker := func(learn bool) bool {
		sc := scope(NewSession(), rules, 0)
		ok := same(sc, "", idA, idC, learn) && same(sc, "", idB, idC, learn)
		rules = append(rules, sc.Learned()...)
		return ok
	}
	if before, learning, after := oneWorker(false), oneWorker(true), oneWorker(false); before || !learning || !after {
		t.Errorf("passed before: %v, while learning: %v, afterwards: %v", before, learning, after)
	}
}

func TestGeneratedValuesKeepTheirForm(t *testing.T) {
	now := moment.Unix()
	for _, c := range []struct {
		forms, recorded, shifted, green string
		red                             []string
	}{
		{"uuid", `{"id":"` + idA + `"}`, `{"id":"` + idB + `"}`, `{"id":"` + idC + `"}`,
			[]string{`{"id":""}`, `{"id":null}`, `{"id":7}`, `{}`, `{"id":"00000000-0000-0000-0000-000000000000"}`, `{"id":"` + idC + `x"}`}},
		{"uuid", "/orders/" + idA + "/items", "/orders/" + idB + "/items", "/orders/" + idC + "/items", []string{"/orders/" + idC + "/lines"}},
		{"uuid", `{"` + idA + `":{"n":1}}`, `{"` + idB + `":{"n":1}}`, `{"` + idC + `":{"n":1}}`, []string{`{"` + idC + `":{"n":2}}`, `{"x":{"n":1}}`}},
		{"time", `{"at":"2020-03-04T10:20:30.001Z","price":5}`, `{"at":"2020-03-04T10:21:31.5Z","price":5}`, `{"at":"2020-03-04T10:20:30.02Z","price":5}`,
			[]string{`{"at":"2020-03-04T10:20:30.02Z","price":6}`, `{"at":1583317230,"price":5}`, `{"at":"2020-03-04T11:20:30.02Z","price":5}`,
				`{"at":"0001-01-01T00:00:00Z","price":5}`, `{"at":"2020-03-04 10:20:30.02Z","price":5}`, `{"at":"2020-03-04T11:20:30.02+01:00","price":5}`}},
		{"time", `{"exp":1583320830}`, `{"exp":1583320891}`, `{"exp":1583320831}`, []string{`{"exp":1583324430}`, `{"exp":1583320830000}`, `{"exp":"1583320831"}`}},
		{"time", "<p>3 items at 10:20:30</p>", "<p>3 items at 10:21:31</p>", "<p>3 items at 10:20:31</p>", []string{"<p>4 items at 10:20:31</p>", "<p>3 items at 10:20:31</b>"}},
		{"token time", "sid=Zx9Qk2Lm7Pq4Rt8V; Expires=Wed, 04 Mar 2020 11:20:30 GMT; HttpOnly", "sid=a8Hs0dKw1Xc5Vb3N; Expires=Wed, 04 Mar 2020 11:21:31 GMT; HttpOnly",
			"sid=Pp1-Zz_9YyXxWw0Q; Expires=Wed, 04 Mar 2020 11:20:30 GMT; HttpOnly",
			[]string{"sid=Pp1-Zz_9YyXxWw0Q; Expires=Wed, 04 Mar 2020 11:20:30 GMT", "sid=; Expires=Wed, 04 Mar 2020 11:20:30 GMT; HttpOnly"}},
		{"hex", "ord_9f86d081884c7d659a2feaa0", "ord_2c26b46b68ffc68ff99b453c", "ord_fcde2b2edba56bf408601fb7", []string{"inv_fcde2b2edba56bf408601fb7", "ord_fcde2b2edba56bf408601fb"}},
		{"hex", "ord_9f86d081884c7d65", "ord_2c26b46b68ffc68f", "ord_cde2b2edba56bf4", []string{"ord_fcde2b2edba56bf408"}},
		{"time hex", "1583317232000.805b96eca78903a35d33324e", "1583317293500.12c6b46b68ffc68ff99b453c", "1583317232001.fcde2b2edba56bf408601fb7",
			[]string{"1583324432000.fcde2b2edba56bf408601fb7"}},
		{"digits", `{"id":5577006791947779410}`, `{"id":8674665223082153551}`, `{"id":612948461166614582}`, []string{`{"id":0}`}},
		{"digits", `{"id":15352856648520921629}`, `{"id":8674665223082153551}`, `{"id":612948461166614582}`, []string{`{"id":4294967295}`}},
		{"duration", `{"took":"8.453µs"}`, `{"took":"69.9µs"}`, `{"took":"31µs"}`, []string{`{"took":"31"}`}},
		{"duration", "0 rows in 950µs, 0 errors", "0 rows in 1.2ms, 0 errors", "0 rows in 3s, 0 errors", []string{"0 rows in 3s, 1 errors", "0 rows in 3, 0 errors"}},
		{"unordered", `{"l":["a","b","c"],"m":[1,2]}`, `{"l":["c","a","b"],"m":[1,2]}`, `{"l":["b","c","a"],"m":[1,2]}`,
			[]string{`{"l":["b","c"],"m":[1,2]}`, `{"l":["b","c","a","a"],"m":[1,2]}`, `{"l":["b","c","d"],"m":[1,2]}`, `{"l":["a","b","c"],"m":[2,1]}`}},
		{"unordered", `<a href="/find?low=1&high=9&q=x">go</a>`, `<a href="/find?q=x&low=1&high=9">go</a>`, `<a href="/find?high=9&q=x&low=1">go</a>`,
			[]string{`<a href="/find?high=1&q=x&low=9">go</a>`, `<a href="/find?high=9&low=1">go</a>`, `<a href="/find?high=9&q=xy&low=1">go</a>`}},
		{"unordered", "private, no-store, max-age=0", "max-age=0, private, no-store", "no-store, max-age=0, private", []string{"no-store, max-age=9, private", "no-store, private"}},
		{"unordered", "<ul>\n <li>tea\n <li>milk\n <li>rum\n<p>3", "<ul>\n <li>rum\n <li>tea\n <li>milk\n<p>3", "<ul>\n <li>milk\n <li>rum\n <li>tea\n<p>3",
			[]string{"<ul>\n <li>milk\n <li>rum\n <li>rum\n<p>3", "<ul>\n <li>milk\n <li>rum\n<p>3\n <li>tea"}},
		{"unordered hex", `<m c="img *; js 'n-9f86d081884c7d65'; css 'n-9f86d081884c7d65'; font 1; ">`, `<m c="font 1; css 'n-2c26b46b68ffc68f'; img *; js 'n-2c26b46b68ffc68f'; ">`,
			`<m c="js 'n-fcde2b2edba56bf4'; font 1; img *; css 'n-fcde2b2edba56bf4'; ">`,
			[]string{`<m c="js 'n-fcde2b2edba56bf4'; font 1; img *; css 'n-0c26b46b68ffc68f'; ">`, `<m c="js 'n-fcde2b2edba56bf4'; font 2; img *; css 'n-fcde2b2edba56bf4'; ">`}},
		{"unordered", `<i class="big red bold" id="x">`, `<i class="bold big red" id="x">`, `<i class="red bold big" id="x">`, []string{`<i class="red bold" id="x">`}},
		{"token", "/reset/aB3xZ9qK", "/reset/Zq81LmX0", "/reset/p7QwE2rT", []string{"/reset/undefined"}},
		{"token", `<a n="aB3xZ9qKpp0w">`, `<a n="Zq8&#x2F;LmX0s&#43;Qd">`, `<a n="p7Q&#43;E2rTyy71">`, []string{`<a n="">`}},
		{"time digits", "a-1583317230001-482913057.png", "a-1583317291502-90177364.png", "a-1583317230004-731902288.png", []string{"a-1583317230004-0.png"}},
		{"time", "x-2020-03-04T10-20-30-001Z.csv", "x-2020-03-04T10-21-31-502Z.csv", "x-2020-03-04T10-20-30-019Z.csv", []string{"x-2020-03-05T10-20-30-019Z.csv"}},
		{"", "write to &#097;n&#110;&#064;x", "write to a&#110;n@&#120;", "write to ann@x", []string{"write to &#098;nn@x", "write to ann&#060;x"}},
		{"signed", "e30:1j9R9S:U9yiRHVhe8yh078u_UHGZ05IAm0", "e30:1j9RAR:k_SW5FYddtxYf5i6CbZxCifeLnO", "e30:1j9R9T:mNCY4BTt6mLdq01FIzcyYle6gN9",
			[]string{"e30:1j9S9S:mNCY4BTt6mLdq01FIzcyYle6gN9", "e31:1j9R9T:mNCY4BTt6mLdq01FIzcyYle6gN9", "e30:1j9R9T:"}},
		{"encoded uuid", packed(idA, 2), packed(idB, 2), packed(idC, 2), []string{packed(idC, 3)}},
		{"encoded", cursor(5, now), cursor(5, now+61), cursor(5, now+1), []string{cursor(9, now)}},
		{"jwt", "Bearer " + jwt("user", now), "Bearer " + jwt("user", now+61), "Bearer " + jwt("user", now+1), []string{"Bearer " + jwt("admin", now), "Bearer " + jwt("user", now+600), "Bearer " + strings.TrimRightFunc(jwt("user", now), func(r rune) bool { return r != '.' })}},
	} {
		rules, ok := fullRound(c.recorded, c.shifted)
		var forms []string
		for _, rule := range rules {
			forms = append(forms, string(rule.Form))
		}
		if got := strings.Join(forms, " "); !ok || got != c.forms {
			t.Errorf("%s: passed %v, learned %v; want %s", c.recorded, ok, rules, c.forms)
		}
		if !gate(rules, c.recorded, c.green) {
			t.Errorf("%s: %s failed", c.recorded, c.green)
		}
		for _, red := range c.red {
			if gate(rules, c.recorded, red) {
				t.Errorf("%s: %s passed", c.recorded, red)
			}
		}
	}
}

func TestFlakesAreNotLearned(t *testing.T) {
	for _, pair := range [][2]string{
		{`{"ok":true}`, `{"ok":false}`}, {`{"n":17}`, `{"n":40}`}, {`{"n":123456}`, `{"n":987012}`}, {`{"x":0.6046602879796196}`, `{"x":0.9405090880450124}`},
		{"heads", "tails"}, {"pending", "shipped"}, {"in_progress", "out_of_stock"}, {"us-east-1", "eu-west-2"}, {"server01", "server02"}, {"Charlotte", "Elizabeth"},
		{"decade", "facade"}, {"alice@example.com", "carol@example.com"}, {"10.0.12.201", "10.0.97.113"}, {"2020-03-04", "2021-11-25"},
		{"2019-01-01T00:00:00Z", "2018-06-07T08:09:10Z"}, {"Fortune favours the bold", "Patience is a virtue"}, {"1234.56", "9870.12"},
	} {
		if rules, ok := fullRound(pair[0], pair[1]); ok || len(rules) > 0 {
			t.Errorf("%q then %q: passed %v, learned %v", pair[0], pair[1], ok, rules)
		}
	}
}

func TestStoredIDsInAnotherOrderAreNotGenerated(t *testing.T) {
	rows := tree.Strings([]string{idA, idB})
	sc := scope(NewSession(), nil, fullShift, rows)
	diffs, _ := sc.Compare(Message{Want: tree.Obj(rows.As("body"))}, tree.Obj(tree.Strings([]string{idB, idA}).As("body")), true)
	if rules := sc.Learned(); len(diffs) > 0 || len(rules) != 1 || rules[0].Form != learned.Unordered {
		t.Errorf("diffs %v, learned %v", diffs, sc.Learned())
	}
}

func TestAVariableIsFollowed(t *testing.T) {
	rules := []learned.Rule{{In: "mock-1", At: "body", Form: learned.UUID, Value: idA}, {At: "body", Form: learned.UUID, Value: idD}}
	s := NewSession()
	sc := scope(s, rules, 0, tree.Str(idC))
	if same(sc, "mock-1", idA, idC, false) {
		t.Error("an id from the database passed for a generated one")
	}
	if !same(sc, "mock-1", idA, idB, false) {
		t.Fatal("a fresh id did not bind")
	}
	if got := s.Send("/orders/" + strings.ToUpper(idA) + "/" + idD); got != "/orders/"+strings.ToUpper(idB)+"/"+idD {
		t.Errorf("sent %s", got)
	}
	for live, want := range map[string]bool{idB: true, idA: false, "1" + idB[1:]: false} {
		if got := same(sc, "", `{"id":"`+idA+`"}`, `{"id":"`+live+`"}`, true); got != want {
			t.Errorf("stored %s, returned %s: passed %v", idB, live, got)
		}
	}
	if got := s.Blank("/a/" + idA); got != "/a/{}" {
		t.Error(got)
	}
}

func TestTwoVariablesNeverShareAValue(t *testing.T) {
	rules, _ := fullRound(idA+" "+idB, idC+" "+idD)
	if gate(rules, idA+" "+idB, idC+" "+idC) || !gate(rules, idA+" "+idB, idD+" "+idC) {
		t.Errorf("learned %v", rules)
	}
}

func TestAPreciseTimeIsFollowedThroughItsSpellings(t *testing.T) {
	s := NewSession()
	sc := scope(s, nil, fullShift)
	if !same(sc, "mock-1", "2020-03-04 10:20:30.001234+00", "2020-03-04 10:21:31.50199+00", true) {
		t.Fatal("the stored time was not learned")
	}
	if got := s.Send("[2020-03-04 11:20:30.001234+01]"); got != "[2020-03-04 11:21:31.501990+01]" {
		t.Errorf("sent %s", got)
	}
	if same(sc, "", "2020-03-04T10:20:30.001234567Z", "2020-03-04T10:21:31.502410001Z", true) {
		t.Error("a second reading of the clock passed for the stored one")
	}
	if !same(sc, "", "2020-03-04T10:20:30.001234567Z", "2020-03-04T10:21:31.501990123Z", true) {
		t.Error("the stored time did not pass")
	}
}

// Each generator's values must be learned from one pair and then always accepted.
func TestCommonGenerators(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	bytes := func(n int) []byte {
		b := make([]byte, n)
		for i := range b {
			b[i] = byte(random.Uint32())
		}
		return b
	}
	drawn := func(alphabet string, n int) string {
		b := bytes(n)
		for i := range b {
			b[i] = alphabet[random.IntN(len(alphabet))]
		}
		return string(b)
	}
	const lower, upper, digits = "abcdefghijklmnopqrstuvwxyz", "ABCDEFGHIJKLMNOPQRSTUVWXYZ", "0123456789"
	for _, g := range []struct {
		name   string
		atMost int // of 1000 pairs that may be lost
		next   func() string
	}{
		{"hex", 0, func() string { return hex.EncodeToString(bytes(16)) }},
		{"short hex", 2, func() string { return "req-" + hex.EncodeToString(bytes(4)) }},
		{"unpadded hex", 1, func() string { return strconv.FormatInt(random.Int64(), 16) }},
		{"base36", 2, func() string { return strconv.FormatInt(random.Int64N(1<<55), 36) }},
		{"base64", 2, func() string { return base64.StdEncoding.EncodeToString(bytes(32)) }},
		{"base64url in a path", 2, func() string { return "/files/" + base64.RawURLEncoding.EncodeToString(bytes(16)) + "/download" }},
		{"signed cookie", 2, func() string {
			return "sid=" + url.QueryEscape("s:"+base64.RawURLEncoding.EncodeToString(bytes(24))+"."+base64.RawStdEncoding.EncodeToString(bytes(32))) + "; Path=/"
		}},
		{"bcrypt", 2, func() string { return "$2a$10$" + drawn("./"+lower+upper+digits, 53) }},
		{"traceparent", 0, func() string {
			return "00-" + hex.EncodeToString(bytes(16)) + "-" + hex.EncodeToString(bytes(8)) + "-01"
		}},
		{"ulid", 0, func() string { return "01E2J8" + drawn(digits+"ABCDEFGHJKMNPQRSTVWXYZ", 20) }},
		{"short link", 10, func() string { return "http://sho.rt/" + drawn(lower+upper+digits, 6) }},
		{"upper-case code", 10, func() string { return "ORD-" + drawn(upper+digits, 8) }},
		{"lower-case letters", 100, func() string { return drawn(lower, 10) }},
	} {
		lost, example := 0, ""
		for range 1000 {
			recorded, shifted, live := g.next(), g.next(), g.next()
			if rules, ok := fullRound(recorded, shifted); !ok || !gate(rules, recorded, live) {
				lost, example = lost+1, fmt.Sprint(recorded, " ", shifted, " ", live, rules)
			}
		}
		if lost > g.atMost {
			t.Errorf("%s: %d of 1000 lost, such as %s", g.name, lost, example)
		}
	}
}

func TestAlike(t *testing.T) {
	poll := body("run_at < '2020-03-04 10:20:30' AND worker = '" + idA + "' AND queue = 'mail'")
	if !(Likeness{}).Alike(poll, body("run_at < '2020-03-04 18:00:00' AND worker = '"+idB+"' AND queue = 'mail'")) {
		t.Error("another time and id are not alike")
	}
	if (Likeness{}).Alike(poll, body("run_at < '2020-03-04 10:20:30' AND worker = '"+idA+"' AND queue = 'jobs'")) {
		t.Error("another word is alike")
	}
}

// Whatever two texts are, learning must not panic, and must not let a third, longer text pass.
func FuzzLearn(f *testing.F) {
	f.Add("id "+idA+" at 10:20:30 in 3ms", "id "+idB+" at 10:21:31 in 12ms")
	f.Add("s%3Aab12CD34.x/items", "s%3AZy98Xw76.y/items")
	f.Add(`{"t":"`+jwt("a", 1583317230)+`"}`, `{"t":"`+jwt("a", 1583317291)+`"}`)
	f.Fuzz(func(t *testing.T, recorded, live string) {
		rules, _ := fullRound(recorded, live)
		for _, rule := range rules {
			if err := rule.Check(); err != nil {
				t.Fatal(err)
			}
		}
		if other := live + "\x00!"; other != recorded && gate(rules, recorded, other) {
			t.Errorf("%q passed for %q with %v", other, recorded, rules)
		}
	})
}

// Past scansPerIndex ids, the recording is searched through an index.
func TestManyIDsAreStillHeldAgainstTheRecording(t *testing.T) {
	list := func(seed uint64, last string) string {
		random, ids := rand.New(rand.NewPCG(seed, 0)), []string{}
		for range 2 * scansPerIndex {
			ids = append(ids, fmt.Sprintf("%016x%016x", random.Uint64(), random.Uint64()))
		}
		return `["` + strings.Join(append(ids, last), `","`) + `"]`
	}
	recorded := list(1, idA)
	rules, _ := fullRound(recorded, list(2, idB))
	for last, want := range map[string]bool{idC: true, idD: false} {
		sc := scope(NewSession(), rules, 0, tree.Str("the row of "+idD))
		if got := same(sc, "", recorded, list(3, last), false); got != want {
			t.Errorf("with %s last: passed %v, want %v", last, got, want)
		}
		if scans := sc.content().replies.scans; scans > scansPerIndex {
			t.Errorf("the recording was scanned %d times", scans)
		}
	}
}

func TestOnlyAFilesTagMayTurnWeak(t *testing.T) {
	const tag = `"eff-64f2259c79b80"`
	for modified, want := range map[string]bool{"Fri, 10 Apr 2015 22:06:54 GMT": true, "": false} {
		response := func(tag string) tree.Node {
			return tree.Obj(tree.Obj(tree.Str(tag).As("Etag"), tree.Str(modified).OmitEmpty().As("Last-Modified")).As("header"))
		}
		sc := scope(NewSession(), []learned.Rule{{At: "header.Etag", Form: learned.ETag, Value: tag}}, 0)
		if diffs, _ := sc.Compare(Message{Want: response(tag)}, response(`W/"eff-66444fd1e1567"`), false); (len(diffs) == 0) != want {
			t.Errorf("last modified %q: %v", modified, diffs)
		}
	}
}

func TestAPIDStaysOne(t *testing.T) {
	withProcesses := func(rules []learned.Rule) *Scope {
		s := NewSession()
		s.Machine.Process = func(pid int) pids.State {
			return map[int]pids.State{21: pids.Ours, 20100: pids.Ours, 20090: pids.JustEnded}[pid]
		}
		return scope(s, rules, 0)
	}
	for pair, want := range map[[2]string]bool{{"310", "21"}: true, {"7", "21"}: false, {"18000", "20090"}: false} {
		if got := same(withProcesses(nil), "", pair[0], pair[1], true); got != want {
			t.Errorf("%v learned: %v", pair, got)
		}
	}
	// On a busy machine the pid may have grown by as many as the seconds of the clock's shift.
	shifted := scope(withProcesses(nil).session, nil, 61500*time.Millisecond)
	if same(shifted, "", "20039", "20100", true); len(shifted.Learned()) != 1 || shifted.Learned()[0].Form != learned.PID {
		t.Errorf("learned %+v", shifted.Learned())
	}
	rules := []learned.Rule{{At: "body", Form: learned.PID, Value: "18000"}}
	for live, want := range map[string]bool{"20100": true, "20090": true, "54321": false, "0": false} {
		if got := same(withProcesses(rules), "", "18000", live, false); got != want {
			t.Errorf("pid %s passes: %v", live, got)
		}
	}
}
