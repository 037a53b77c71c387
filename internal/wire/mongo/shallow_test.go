package mongo

import (
	"sync"
	"testing"
	"time"

	"provenflow/internal/match/learn"
	"provenflow/internal/match/ledger"
	"provenflow/internal/model/call"
	"provenflow/internal/model/tree"
	"provenflow/internal/wire"
)

func TestMocksOfEitherNotationAnswer(t *testing.T) {
	const (
		ab, ba  = `{"a": 1, "b": 2}`, `{"b": 2, "a": 1}`
		ordered = `{"$ordered": [{"a": 1}, {"b": 2}]}`
	)
	equals := func(document string) string { return `{"f": {"$eq": ` + document + `}}` }
	for name, c := range map[string]struct {
		recorded, sent []string // filters
		answered       bool
	}{
		"0.1.0":                  {[]string{equals(ab)}, []string{equals(ab)}, true},
		"0.1.0, in any order":    {[]string{equals(ab)}, []string{equals(ba)}, true},
		"0.1.0, another value":   {[]string{equals(ab)}, []string{equals(`{"a": 1, "b": 3}`)}, false},
		"0.1.0, nested":          {[]string{`{"f": {"$ordered": [{"g": ` + ab + `}, {"h": 1}]}}`}, []string{`{"f": {"g": ` + ba + `, "h": 1}}`}, true},
		"today":                  {[]string{equals(ordered)}, []string{equals(ab)}, true},
		"today, in other order":  {[]string{equals(ordered)}, []string{equals(ba)}, false},
		"both in one set":        {[]string{equals(ordered), equals(ab)}, []string{equals(ab), equals(ba)}, true},
		"both, today's is exact": {[]string{equals(ordered), `{"g": {"$eq": ` + ab + `}}`}, []string{equals(ba)}, false},
	} {
		find := func(filter string) tree.Node {
			command, _ := tree.FromJSON(`{"find": "c", "filter": ` + filter + `}`)
			return command
		}
		var mocks []*call.Call
		for _, filter := range c.recorded {
			mocks = append(mocks, &call.Call{Protocol: Protocol.Name, Key: "find", Request: find(filter), Reply: tree.Obj(succeeded)})
		}
		session := learn.NewSession()
		book := ledger.New(func(string) *call.Protocol { return &Protocol.Protocol }, session, ledger.Shared{All: mocks}, ledger.Checking)
		account := book.Add(session.Scope(learn.Recorded{}, 0), mocks, time.Time{}, time.Now())
		book.Open(account, 0)
		connection := wire.Replaying{App: wire.NewStream(nil), Protocol: Protocol, Book: book, Shared: &sync.Map{}}
		for _, filter := range c.sent {
			reply := (&replayer{Replaying: &connection, calls: connection}).command(find(filter))
			if !isOK(reply) || c.answered != (len(account.Misses) == 0) {
				t.Errorf("%s: %s got %v, with %d misses", name, filter, reply, len(account.Misses))
			}
		}
	}
}
