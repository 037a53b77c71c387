package record

import (
	"slices"
	"sync"
	"time"

	"provenflow/internal/host/files"
	"provenflow/internal/match/checksum"
	"provenflow/internal/match/learn"
	"provenflow/internal/match/ledger"
	"provenflow/internal/match/rebase"
	"provenflow/internal/model/call"
	"provenflow/internal/model/dest"
	"provenflow/internal/model/tree"
	"provenflow/internal/sandbox/proxy"
	"provenflow/internal/store/suite"
	"provenflow/internal/wire/protocols"
)

// Mocked answers for the services that are no databases while a set is sent again, so that nobody is charged or mailed twice.
// It only has to keep the app going: the replay that follows holds each call to its mock.
type Mocked struct {
	call.Book // for plumbing
	live      proxy.Live
	set       *suite.Set
	mocks     []*call.Call // to the services
	sink      call.Sink

	mu         sync.Mutex
	due        []*call.Call // of the running test and those before it, and not asked for yet
	ids        *learn.Session
	unanswered []call.Call
}

// Databases lists the destinations that hold a set's data.
func Databases(set *suite.Set) (databases []string) {
	for _, mock := range set.Mocks() {
		if protocols.All.Of(mock).Stores && !slices.Contains(databases, mock.Destination) {
			databases = append(databases, mock.Destination)
		}
	}
	return databases
}

// NewMocked lets a call with no recorded answer go out only to what live lists.
func NewMocked(set *suite.Set, live dest.Real) *Mocked {
	m := &Mocked{set: set, ids: learn.NewSession(), due: slices.Clone(set.Startup), live: proxy.Live{Whole: Databases(set)}}
	shared := ledger.Shared{Plumbing: set.Plumbing, All: set.Mocks(), Protocols: map[string][]string{}}
	for _, mock := range shared.All {
		if mock.Role != call.Lost && mock.Role != call.Real && !slices.Contains(shared.Protocols[mock.Destination], mock.Protocol) {
			shared.Protocols[mock.Destination] = append(shared.Protocols[mock.Destination], mock.Protocol)
		}
		if !m.live.Whole.Has(mock.Destination) && !files.IsEffect(mock.Protocol) {
			m.mocks = append(m.mocks, mock)
		}
	}
	for _, destination := range live {
		if len(shared.Protocols[dest.Canonical(destination)]) == 0 {
			m.live.Whole = append(m.live.Whole, destination)
		} else {
			m.live.Unanswered = append(m.live.Unanswered, destination)
		}
	}
	m.Book = ledger.New(protocols.All, learn.NewSession(), shared, ledger.Checking)
	return m
}

// begin copies the services' plumbing into the new recording, which is then whole.
func (m *Mocked) begin(sink call.Sink) {
	m.sink = sink
	for _, mock := range m.mocks {
		if mock.Role == call.Plumbing {
			sink.Add(*mock)
		}
	}
}

// open is told of each test before it is sent. There may be no Mocked.
func (m *Mocked) open(t *suite.Test) {
	if m != nil {
		m.mu.Lock()
		defer m.mu.Unlock()
		late := slices.DeleteFunc(m.due, func(mock *call.Call) bool { return t.Start().Sub(mock.At) > ledger.LateBound })
		m.due = slices.Concat(t.Mocks, late)
	}
}

// Answer implements call.Book. A write with other values than in its test still gets that reply.
func (m *Mocked) Answer(c call.Call) (tree.Node, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	edited := func(mock *call.Call) bool {
		return mock.Key == c.Key && protocols.All.SameTopic(mock, &c) && protocols.All.Kind(mock) == call.Effect
	}
	mock := m.take(m.isLike(&c))
	if mock == nil {
		mock = m.take(edited)
	}
	if at := slices.IndexFunc(m.mocks, m.isLike(&c)); mock == nil && at >= 0 {
		mock = m.mocks[at]
	}
	if goesOut := m.live.Unanswered.Has(c.Destination) && protocols.Forwards(&c); mock == nil && !goesOut {
		m.unanswered = append(m.unanswered, c)
	}
	return m.reply(mock, c)
}

// Offer implements call.Book.
func (m *Mocked) Offer(c call.Call) (tree.Node, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.reply(m.take(m.isLike(&c)), c)
}

func (m *Mocked) isLike(c *call.Call) func(*call.Call) bool {
	return func(mock *call.Call) bool { return mock.Role == call.Owned && ledger.Alike(protocols.All, mock, c) }
}

func (m *Mocked) take(fits func(*call.Call) bool) *call.Call {
	at := slices.IndexFunc(m.due, fits)
	if at < 0 {
		return nil
	}
	mock := m.due[at]
	m.due = slices.Delete(m.due, at, at+1)
	return mock
}

// reply has the app's new ids wherever the service had echoed the old ones.
func (m *Mocked) reply(mock *call.Call, c call.Call) (tree.Node, bool) {
	if mock == nil {
		return tree.Node{}, false
	}
	rebase.Restorer{Protocols: protocols.All, Same: func(g learn.Generated) bool {
		if g.Was.IsZero() {
			m.ids.Replace(g.Recorded, g.Live)
		}
		return true
	}}.Request(mock, &c)
	c.At, c.Took, c.Reply = time.Now(), time.Microsecond, checksum.Refresh(mock.Request, mock.Reply, c.Request, mock.Reply.Rewrite(m.ids.Live))
	m.sink.Add(c)
	return c.Reply, true
}

// Unanswered lists the calls that got no answer, and that were not let out either.
func (m *Mocked) Unanswered() []call.Call {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clip(m.unanswered)
}
