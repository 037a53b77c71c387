package ledger

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"provenflow/internal/match/learn"
	"provenflow/internal/model/call"
	"provenflow/internal/model/learned"
	"provenflow/internal/model/tree"
	"provenflow/internal/wire/protocols"
)

var statements = map[string]string{
	"a": "SELECT n FROM a", "b": "SELECT n FROM b", "lock": "SELECT n FROM a FOR UPDATE",
	"A": "UPDATE a SET n = 1", "B": "UPDATE b SET n = 1", "ddl": "DROP INDEX i", "commit": "COMMIT", "news": "DELETE FROM jobs RETURNING n", "rollback": "ROLLBACK",
}

// statement reads a call such as "a", "get", "A@2" (in a transaction, on connection 2) or "~a" (floating).
func statement(text string) (c call.Call, floats bool) {
	text, floats = strings.CutPrefix(text, "~")
	name, connection, inTransaction := strings.Cut(text, "@")
	c = call.Call{Protocol: "Postgres", Destination: "db:1", Connection: 1}
	c.Request = tree.Obj(tree.Str(statements[name]).As("sql"), tree.Boolean(inTransaction).OmitEmpty().As("transaction"))
	if name == "get" {
		c.Protocol, c.Request = "Http", tree.Obj(tree.Str("GET").As("method"), tree.Str("/").As("path"))
	}
	fmt.Sscan(connection, &c.Connection)
	c.Key = protocols.All.Key(&c)
	return c, floats
}

func TestReadsAndEffects(t *testing.T) {
	for _, c := range []struct {
		why            string
		recorded, live string // tests are divided by |
		want           string // each live call's mock by number, with ! for a miss, and then the unmade ones
	}{
		{"one more of a known read fails nothing", "a | b", "a | a b", "0 0 1"},
		{"nor one that a later test recorded", "b | a", "b a | a", "0 1 1"},
		{"it gets the reply from its own side of a write", "a | A | b | a", "a | A | b a | a", "0 1 2 3 3"},
		{"a write to another table leaves a reply good", "a B | b", "a B | b a", "0 1 2 0"},
		{"no reply holds after a write to its table", "a A | b", "a A | b a", "0 1 2 0!"},
		{"nor after one whose subjects are unknown", "a ddl | b", "a ddl | b a", "0 1 2 0!"},
		{"nor from inside what was rolled back", "A@1 a@1 rollback@1 | b", "A@1 a@1 rollback@1 | b a@1", "0 1 2 3 1!"},
		{"a read that is repeated before a write does not take the one after it", "a A a", "a a A a", "0 0 1 2"},
		{"a read is still required in its test", "a | a b", "a | b", "0 2 -1"},
		{"a locking read is an effect", "lock | b", "lock | lock b", "0 0! 1"},
		{"one more GET fails", "get | b", "get | get b", "0 0! 1"},
		{"unless it floats", "~get | b | ~get", " | get get b | ", "0 0 1"},
		{"a floating read may come inside a transaction", "~a | B@1 commit@1", " | a@1 B@1 commit@1", "0 1 2"},
		{"a floating read that was left out does not answer after a write", "~a A a", "A a", "1 2"},
		{"of floating reads, it gets one that holds", "~a A | b | ~a", "a A | b a | ", "0 1 2 3"},
		{"or else the latest", "~a A | b", "a A | b a", "0 1 2 0"},
		{"a job's COMMIT is its own", "news B@1 | A@2 commit@2", "news B@1 commit@1 | A@2 commit@2", "0 1 3! 2 3"},
		{"a floating effect may come anywhere", "~A | b | ~A", " | A b | ", "0 1"},
		{"but must come", "~A | b", " | b", "1 -0"},
		{"the COMMIT of an extra read leaves the test's own", "a@1 commit@1 | A@1 commit@1", "a@1 commit@1 | a@2 commit@2 A@1", "0 1 0 1 2 -3"},
		{"work side by side is told apart by its connections", "A@1 B@2 a@2 a@1", "A@7 B@8 a@7 a@8", "0 1 3 2"},
		{"but a pool's connections say nothing", "b@1 a@2 A@2 a@1", "b@7 a@7 A@7 a@7", "0 1 2 3"},
		{"a job that a poller has fetched may run ahead", "news | b A", "news A | b", "0 2 1"},
		{"but not twice", "news | b A", "news A | b A", "0 2 1 2!"},
		{"nor before it is fetched", "b news | A", "b A news | ", "0 2! 1 -2"},
		{"a read of its own write gets the later reply", "a news | A a", "a news A a | ", "0 1 2 3"},
		{"a test that reads once more does not", "a news | A@2 a@2", "a news a@3 | A@2 a@2", "0 1 0 2 3"},
		{"a COMMIT is that of its transaction", "~a@1 ~commit@1 A@2 commit@2", "A@3 commit@3", "2 3"},
	} {
		session := learn.NewSession()
		var all []*call.Call
		var tests [][]*call.Call
		var rules []learned.Rule
		for i, test := range strings.Split(c.recorded, "|") {
			tests = append(tests, nil)
			for text := range strings.FieldsSeq(test) {
				mock, floats := statement(text)
				mock.Name, mock.Reply = fmt.Sprint(len(all)), tree.Int(int64(len(all)))
				mock.At = recorded.Add(time.Duration(i)*time.Second + time.Duration(len(all)+1)*time.Millisecond)
				if all, tests[i] = append(all, &mock), append(tests[i], &mock); floats {
					rules = append(rules, learned.Rule{In: mock.Name, Form: learned.Floating})
				}
			}
		}
		shared := Shared{All: all}
		if poll, _ := statement("news"); strings.Contains(c.recorded, "news") {
			shared.Background = []*call.Call{&poll}
		}
		l := New(protocols.All, session, shared, Checking)
		var accounts []*Account
		for i, mocks := range tests {
			start := recorded.Add(time.Duration(i) * time.Second)
			accounts = append(accounts, l.Add(session.Scope(learn.Recorded{Rules: rules}, 0), mocks, start, start.Add(time.Second/2)))
		}
		var got []string
		for i, test := range strings.Split(c.live, "|") {
			a := accounts[i]
			l.Open(a, 0)
			for text := range strings.FieldsSeq(test) {
				live, _ := statement(text)
				misses := len(a.Misses)
				reply, _ := l.Answer(live)
				got = append(got, reply.Text+strings.Repeat("!", len(a.Misses)-misses))
			}
			l.End(a, tree.Node{}, tree.Node{})
			l.GiveUp(a, recorded.Add(time.Hour))
			l.Idle()
			l.Pending(recorded)
		}
		for _, a := range accounts {
			for _, mock := range l.Unmade(a) {
				got = append(got, "-"+mock.Name)
			}
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %v, want %s", c.why, got, c.want)
		}
	}
}
