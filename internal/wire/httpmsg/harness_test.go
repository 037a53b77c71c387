package httpmsg_test

import (
	"net"
	"slices"
	"sync"
	"testing"
	"time"

	"gopkg.in/yaml.v3"

	"provenflow/internal/match/learn"
	"provenflow/internal/match/ledger"
	"provenflow/internal/model/call"
	"provenflow/internal/model/tree"
	"provenflow/internal/wire"
	"provenflow/internal/wire/protocols"
)

// app makes calls to an address, and says what came of them.
type app func(address string) string

// front hands each connection that use makes to serve, and waits for all of them to end.
func front(t testing.TB, use app, serve func(*wire.Stream)) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	var serving sync.WaitGroup
	defer serving.Wait()
	defer l.Close()
	serving.Go(func() {
		for {
			conn, err := l.Accept()
			if err != nil {
				return
			}
			serving.Go(func() {
				defer conn.Close()
				defer time.AfterFunc(20*time.Second, func() { t.Error("a connection hung"); conn.Close() }).Stop()
				serve(wire.NewStream(conn))
			})
		}
	})
	return use(l.Addr().String())
}

const destination = "service:80"

// mocks is a recording, as it reads back from YAML.
type mocks struct {
	testing.TB
	protocol *wire.Protocol
	mu       sync.Mutex
	calls    []*call.Call
	lost     []string
}

func (m *mocks) Add(c call.Call) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if c.Role == call.Lost {
		m.lost = append(m.lost, c.Request.Get("cause").Text)
		return
	}
	for _, n := range []*tree.Node{&c.Request, &c.Reply} {
		text, err := yaml.Marshal(*n)
		if *n = (tree.Node{}); err != nil || yaml.Unmarshal(text, n) != nil {
			m.Errorf("%v: %s", err, text)
		}
	}
	c.Key = m.protocol.Key(c.Request)
	m.calls = append(m.calls, &c)
}

func record(t testing.TB, protocol *wire.Protocol, server string, use app) (*mocks, string) {
	m := &mocks{TB: t, protocol: protocol}
	seen := front(t, use, func(from *wire.Stream) {
		conn, err := net.Dial("tcp", server)
		if err != nil {
			t.Error(err)
			return
		}
		defer conn.Close()
		protocol.Record(&wire.Recording{App: from, Server: wire.NewStream(conn), Protocol: protocol, Destination: destination, Sink: m})
	})
	slices.SortStableFunc(m.calls, call.ByTime)
	return m, seen
}

// replay also counts the calls that were missed, never made, or not understood.
func (m *mocks) replay(use app) (seen string, faults int) {
	session := learn.NewSession()
	book := ledger.New(protocols.All, session, ledger.Shared{}, ledger.Checking)
	account := book.Add(session.Scope(learn.Recorded{}, 0), m.calls, time.Time{}, time.Now())
	book.Open(account, 0)
	seen = front(m, use, func(from *wire.Stream) {
		if m.protocol.Replay(&wire.Replaying{App: from, Protocol: m.protocol, Destination: destination, Book: book}) != nil {
			m.mu.Lock()
			defer m.mu.Unlock()
			faults++
		}
	})
	return seen, faults + len(account.Misses) + len(book.Unmade(account))
}

func (m *mocks) String() (text string) {
	for _, c := range m.calls {
		text += c.Request.String() + " -> " + c.Reply.String() + "\n"
	}
	return text
}

// kept checks that the app sees the same directly, while recording and in a replay.
func kept(t *testing.T, protocol *wire.Protocol, server string, use app) *mocks {
	t.Helper()
	direct := use(server)
	m, recorded := record(t, protocol, server, use)
	replayed, faults := m.replay(use)
	if recorded != direct || replayed != direct || faults > 0 || m.lost != nil {
		t.Fatalf("direct:   %.600q\nrecorded: %.600q\nreplayed: %.600q\n%d faults, lost %q\n%.2000s", direct, recorded, replayed, faults, m.lost, m)
	}
	return m
}
