package attribute

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"provenflow/internal/model/call"
	"provenflow/internal/model/tree"
	"provenflow/internal/wire/protocols"
)

var statements = map[string]string{
	"read": "SELECT n FROM a", "other": "SELECT n FROM b", "write": "UPDATE a SET n = 1", "audit": "INSERT INTO log VALUES (1)",
	"poll": "DELETE FROM outbox RETURNING n", "mail": "INSERT INTO mail VALUES (1)", "commit": "COMMIT",
}

// roundOf reads a recording and a replay. In both, | divides start-up and the tests, and a dot is a response.
// A recorded call is a statement's name, with =REPLY if that matters, and with @ if it is in a transaction.
// A live call is the number of its mock, with + if it did not use that up, and ! if it came at another time. A test that has a ? went another way.
func roundOf(recorded, live string) (r Round) {
	r = Round{Protocols: protocols.All, CameBefore: func(*call.Call) bool { return false }}
	at := time.Date(2020, 3, 4, 10, 20, 30, 0, time.UTC)
	var mocks []*call.Call
	for text := range strings.SplitSeq(recorded, "|") {
		test := Test{Start: at, Outcome: Right, Floats: func(string) bool { return false }}
		for word := range strings.FieldsSeq(text) {
			if at = at.Add(100 * time.Millisecond); word == "." {
				test.End = at
				continue
			}
			word, inTransaction := strings.CutSuffix(word, "@")
			name, reply, _ := strings.Cut(word, "=")
			mock := &call.Call{Name: strconv.Itoa(len(mocks)), Protocol: "Postgres", At: at, Reply: tree.Str(reply)}
			mock.Request = tree.Obj(tree.Str(statements[name]).As("sql"), tree.Boolean(inTransaction).OmitEmpty().As("transaction"))
			mock.Key = protocols.All.Key(mock)
			mocks, test.Mocks = append(mocks, mock), append(test.Mocks, mock)
		}
		r.Tests = append(r.Tests, test)
	}
	for i, text := range strings.Split(live, "|") {
		idle := i == len(r.Tests)
		for word := range strings.FieldsSeq(text) {
			number, offTime := strings.CutSuffix(word, "!")
			number, again := strings.CutSuffix(number, "+")
			if n, err := strconv.Atoi(number); err == nil {
				r.Sightings = append(r.Sightings, Sighting{Mock: mocks[n], Test: i, Idle: idle, Spent: !again, OffTime: offTime})
			} else if word == "?" {
				r.Tests[i].Outcome = Otherwise
			}
			idle = idle || word == "."
		}
	}
	return r
}

func TestAnEffectThatComesOnlyAtTimesStaysRequired(t *testing.T) {
	for _, recorded := range []string{". | read write .", ". | read . write"} {
		r := roundOf(recorded, ". | 0 .")
		r.CameBefore = func(*call.Call) bool { return true }
		if changes := Decide(r); len(changes.Floats)+len(changes.Owners) > 0 {
			t.Errorf("%s: %+v", recorded, changes)
		}
	}
}

func TestDecide(t *testing.T) {
	for _, c := range []struct {
		why            string
		apart          bool
		recorded, live string
		want           string // N>T moves mock N to test T, N>bg to the background; N~ floats; N& is shared
	}{
		{"all as recorded", true, ". | read write . audit | read .", ". | 0 1 . 2 | 3 .", ""},
		{"late work that the next test overtook", true, ". | write . | read audit .", ". | 0 . 2 | 1 .", "2>1"},
		{"late work that looks like an earlier test's", true, ". | . audit | . | audit .", ". | . 0 | . 0+ | .", "1>2"},
		{"an early call that its own test makes again was one more", true, ". | . | read .", ". | 0 . | 0 .", "0~"},
		{"a cache that has expired", true, ". | read . | other . | read .", ". | 0 . | 0+ 1 . | 2 .", "0~ 2~"},
		{"a cache that another worker had filled", false, ". | read . | read other .", ". | 0 . | 2 .", "0~ 1~"},
		{"and that it had filled inside a transaction", false, ". | read . | read@ write@ commit@ .", ". | 0 . | 2 3 .", "0~ 1~"},
		{"a round that is not exact shows no absence", true, ". | read . | read other .", ". | 0 . | 2 .", ""},
		{"nor does a test that went another way", false, ". | read . | read other .", ". | 0 . | ? 2 .", ""},
		{"or its extra calls", true, ". | read . | other .", ". | 0 . | ? 0+ 1 .", ""},
		{"a call that came nowhere stays required", false, ". | read write .", ". | 0 .", ""},
		{"a throttled write frees only what was left out", false, ". | write . | write . | write .", ". | 0 . | . | 2 .", "1~"},
		{"an effect that was recorded once may not come twice", true, ". | write . | read .", ". | 0 . | 0+ 1 .", ""},
		{"a COMMIT floats with its transaction, and with no other", false, ". | read@ commit@ . | read@ commit@ write@ commit@ .", ". | 0 1 . | 4 5 .", "0~ 1~ 2~ 3~"},
		{"a dropped COMMIT is not freed by the others", false, ". | write@ commit@ . | audit@ commit@ .", ". | 0 1 . | 2 .", ""},
		{"a job with a random delay", false, ". | read . | other . audit", ". | 0 . 2! | 1 .", "2>bg"},
		{"also one that was recorded inside a request", false, ". | read . | audit other .", ". | 0 . 1+! | 2 .", "1>bg"},
		{"or came inside one", false, ". | read . | audit other .", ". | 0 1+! . | 2 .", "1>bg"},
		{"a start-up that is slow keeps its calls", false, "audit . | read .", "0! . | 1 .", ""},
		{"but not a call that its own request makes as well", false, ". | read . | audit .", ". | 0 . 1+! | 1 .", ""},
		{"a poller", true, ". read | other read . read", ". 0 | 1 . 2 3 | 0+ 0+", "0>bg 2>bg 3>bg"},
		{"a test's own call that looks like the poller's", true, ". read | read .", ". 0 | 1 . | 0+ 0+", "0>bg"},
		{"a tick that fell into a short request", true, ". read other other other other read | read .", ". 0 1 2 3 4 5 | 6 . | 0+ 0+", "0>bg 5>bg 6>bg"},
		{"a poller's COMMIT goes with it, and late work keeps its own", true, ". read@ commit@ | . write@ commit@ read@ commit@", ". 0 1 | . 2 3 4 5 | 0+ 1+ 0+ 1+", "0>bg 1>bg 4>bg 5>bg"},
		{"a poller that ticks inside a long request", true, ". read read | other read other .", ". 0 1 | 2 3 4 . | 0+ 0+", "0>bg 1>bg 3>bg"},
		{"a poller that was recorded only at start-up", true, "read . | other .", "0 . | 1 . | 0+ 0+", "0&"},
		{"one very late call is no poller", true, ". | write . mail", ". | 0 . | 1", ""},
		{"a poller too slow to be seen", false, ". | write . read", ". | 0 .", "1>bg"},
		{"an outbox keeps the poll that had work, and the work", true, ". poll | write . poll=ann mail poll", ". 0 | 1 . 2 3 4 | 0+ 0+", "0>bg 4>bg"},
		{"also if the poller got to it early", true, ". poll | write . poll=ann mail poll", ". 0 2 3 | 1 . 4 | 0+ 0+", "0>bg 4>bg"},
		{"or went on with it in the next test", true, ". poll | . | . | write . poll=ann mail audit poll", ". 0 2 3 | 4 . | . | 1 . 5 | 0+ 0+", "0>bg 5>bg"},
		{"a poll that brought new settings", true, ". read=a | . read=a read=b read=b", ". 0 | . 1 2 | 0+ 0+", "0>bg 1>bg 3>bg"},
		{"a poll whose reply always differs", true, ". read=a | . read=b read=c", ". 0 | . 1 2 | 0+ 0+", "0>bg 1>bg 2>bg"},
	} {
		r := roundOf(c.recorded, c.live)
		r.Apart = c.apart
		changes := Decide(r)
		var got []string
		for mock, owner := range changes.Owners {
			got = append(got, mock.Name+">"+strings.Replace(fmt.Sprint(owner), "-1", "bg", 1))
		}
		for mock := range changes.Floats {
			got = append(got, mock.Name+"~")
		}
		for _, mock := range changes.Shared {
			got = append(got, mock.Name+"&")
		}
		if slices.Sort(got); strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %v, want %s", c.why, got, c.want)
		}
	}
}
