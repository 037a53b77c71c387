// Package ignore says which calls belong to no test: telemetry, a package manager's downloads
// at start-up, and what mock.ignore lists. A replay answers them, and never compares them.
//
// A List serves one start of the app. The proxy asks it about each live call, and a round about each mock.
package ignore

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"provenflow/internal/model/call"
	"provenflow/internal/model/sqltext"
	"provenflow/internal/model/tree"
)

// connection is the kind of what happens below any protocol.
const connection = "Connection"

// Options say what a List goes by.
type Options struct {
	Rules     Rules
	Protocols call.Protocols
	Settings  []string // the app's variables and command, which may name collectors
	// Fresh says that the app has no package cache from one start to the next, as in a container.
	Fresh bool
	// Note, if set, is told of all that is ignored, any number of times.
	Note func(what, destination string)
}

// List decides about the calls of one start of the app. Once Know has returned, it is safe for concurrent use.
type List struct {
	opts       Options
	rules      []rule
	collectors map[string]*system
	hosts      sync.Map // what systemAt has found, by destination
	serving    atomic.Bool

	ready   time.Time // of the recorded app
	covered map[*call.Call]bool
	inUse   map[string]bool // the destinations of the mocks that count
	ends    map[string]bool // by name, the mocks that end a transaction in which all is ignored
	mocks   map[string][]known
	spoken  map[string][]string

	mu           sync.Mutex
	transactions transactions
}

// known is a mock that is ignored.
type known struct {
	*call.Call
	why string
}

// New returns a list that has only what Options say. Malformed rules are left out.
func New(opts Options) *List {
	l := &List{opts: opts, collectors: collectorsIn(opts.Settings), transactions: transactions{},
		inUse: map[string]bool{}, ends: map[string]bool{}, mocks: map[string][]known{}, spoken: map[string][]string{}}
	for _, entry := range opts.Rules {
		if r, err := parse(entry); err == nil {
			l.rules = append(l.rules, r)
		}
	}
	return l
}

// Serving says that the app listens, after which nothing is a package manager's download.
func (l *List) Serving() { l.serving.Store(true) }

// Match is why a call is ignored.
type Match struct {
	What      string // as the output names it; empty if the call counts
	Telemetry string // the system's name, if it is telemetry
	Download  bool
	Status    int // of a made-up HTTP reply; 0 for 200
	// Unstored says that a recording has no use for the call.
	Unstored bool
}

// Ignored reports whether the call is.
func (m Match) Ignored() bool { return m.What != "" }

func (s *system) match() Match {
	return Match{What: s.name + " telemetry", Telemetry: s.name, Status: s.status, Unstored: true}
}

// subject is a call, with what the rules ask of it worked out once.
type subject struct {
	*call.Call
	method, path string
	statements   func() []string
}

func (c *subject) header(name string) string { return c.Request.Get("header").Get(name).Text }

func (l *List) subject(c *call.Call) *subject {
	s := &subject{Call: c, method: c.Request.Get("method").Text, statements: sync.OnceValue(func() []string { return l.statementsOf(c) })}
	if s.method != "" {
		s.path = c.Request.Get("path").Text
	}
	return s
}

// statementsOf writes a database's call as statement patterns see it.
func (l *List) statementsOf(c *call.Call) (statements []string) {
	switch p := l.opts.Protocols.Of(c); {
	case p.SQL != nil:
		for _, s := range p.SQL.Parse(c.Request.Get("sql").Text) {
			var text strings.Builder
			for _, token := range s.Tokens {
				text.WriteString(token.Text + " ")
			}
			statements = append(statements, text.String())
		}
	case p.Statements != nil:
		statements = p.Statements(c.Request)
	}
	for i, statement := range statements {
		statements[i] = plainStatement(statement)
	}
	return statements
}

// match goes by the last of the user's rules that covers a call, and then by our own.
func (l *List) match(c *call.Call, starting bool) Match {
	m, decided := l.matchAlone(c, starting)
	if decided {
		return m
	}
	return l.matchCollector(c)
}

// matchAlone needs to know nothing of the other calls.
func (l *List) matchAlone(c *call.Call, starting bool) (m Match, decided bool) {
	if c.Role == call.Plumbing || c.Role == call.Real {
		return Match{}, true
	}
	s := l.subject(c)
	for _, r := range slices.Backward(l.rules) {
		if !r.covers(s) {
			continue
		} else if r.except {
			return Match{}, true
		}
		return Match{What: r.text + " (mock.ignore)"}, true
	}
	if system := cmp.Or(systemOf(s), l.systemAt(c.Destination)); system != nil {
		return system.match(), true
	}
	if starting && isDownload(s) {
		return Match{What: "a package manager's downloads", Download: true, Unstored: !l.opts.Fresh && archive.MatchString(s.path)}, true
	}
	return Match{}, false
}

// matchCollector covers the connections to a collector, and its probes.
func (l *List) matchCollector(c *call.Call) Match {
	method := c.Request.Get("method").Text
	if c.Protocol != connection && method == "" || l.inUse[c.Destination] {
		return Match{}
	}
	// A recording keeps these, as only its end shows whether the destination is nothing but a collector.
	if system := cmp.Or(l.collectors[c.Destination], systemUsuallyAt(c.Destination)); system != nil && (c.Protocol == connection || matches(system.probes, method+" "+c.Request.Get("path").Text)) {
		return Match{What: system.match().What, Status: 404}
	}
	return Match{}
}

func (l *List) noted(m Match, destination string) Match {
	if m.Ignored() && l.opts.Note != nil {
		l.opts.Note(m.What, destination)
	}
	return m
}

// Match decides about a live call.
func (l *List) Match(c *call.Call) Match {
	return l.noted(l.match(c, !l.serving.Load()), c.Destination)
}

// Next is Match for the call that a connection goes on with. It also covers the end of a transaction in which all was ignored.
func (l *List) Next(c *call.Call) Match {
	m := l.Match(c)
	if len(l.rules) == 0 {
		return m
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.transactions.next(c, l.opts.Protocols.Of(c).SQL, m)
}

// Covers reports whether a mock is ignored. A nil List covers nothing.
func (l *List) Covers(mock *call.Call) bool {
	if l == nil {
		return false
	} else if covered, known := l.covered[mock]; known {
		return covered
	}
	return l.ends[mock.Name] || l.match(mock, mock.At.Before(l.ready)).Ignored()
}

// TakesOnly returns the telemetry that a destination's host exists for, if any and no rule says otherwise.
func (l *List) TakesOnly(destination string) Match {
	system := l.systemAt(destination)
	if system == nil || slices.ContainsFunc(l.rules, func(r rule) bool { return r.except && r.path != nil }) {
		return Match{}
	}
	if m := l.Match(&call.Call{Protocol: connection, Destination: destination}); m.Telemetry != "" {
		return m
	}
	return Match{}
}

// Mark is the plumbing that a recording keeps in place of calls that it does not store.
func (m Match) Mark(destination string) call.Call {
	request := tree.Obj(tree.Str(markEvent).As("event"), tree.Str(m.Telemetry).OmitEmpty().As("telemetry"))
	return call.Call{Protocol: connection, Destination: destination, Role: call.Plumbing, At: time.Now(), Key: markEvent, Request: request, Reply: tree.Nil()}
}

const markEvent = "ignored"

// transactions has, by connection, how the calls of each open transaction were matched: as the last one, unless any counted.
type transactions map[int]Match

func (open transactions) next(c *call.Call, dialect *sqltext.Dialect, m Match) Match {
	if dialect == nil || c.Connection == 0 {
		return m
	}
	before, begun := open[c.Connection]
	statements := dialect.Parse(c.Request.Get("sql").Text)
	is := func(kinds ...sqltext.Kind) bool {
		return len(statements) == 1 && slices.Contains(kinds, statements[0].Kind)
	}
	switch {
	case !c.Request.Get("transaction").Exists():
		delete(open, c.Connection)
	case is(sqltext.Finish):
		if delete(open, c.Connection); before.Ignored() {
			return before
		}
	case !begun || before.Ignored():
		open[c.Connection] = m
	}
	return m
}
