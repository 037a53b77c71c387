package record

import (
	"cmp"
	"sync"
	"time"

	"provenflow/internal/call"
	"provenflow/internal/inbound"
	"provenflow/internal/proxy"
	"provenflow/internal/suite"
)

// flushEvery keeps encoding and writing off the path of the app's traffic, and
// well within the second after which a request must be safe from a crash.
const flushEvery = 50 * time.Millisecond

// journal is the call.Sink of a recording. It gathers what happens, and writes it from one goroutine.
type journal struct {
	suite   *suite.Suite
	writer  *suite.Writer
	opts    Options
	closing chan struct{}
	closed  chan struct{}
	failed  chan struct{} // closed at the first error, which ends the recording
	err     error
	tests   int
	ready   bool

	mu           sync.Mutex
	pending      batch
	plumbing     map[string]bool
	realInTest   map[string]bool
	lastResponse time.Time
	lastActivity time.Time
	ignoredFrom  time.Time
	lastLoss     string
}

type batch struct {
	listens   []listen
	calls     []call.Call
	exchanges []inbound.Exchange
}

type listen struct {
	port int
	at   time.Time
}

func newJournal(s *suite.Suite, writer *suite.Writer, opts Options) *journal {
	j := &journal{
		suite: s, writer: writer, opts: opts,
		closing: make(chan struct{}), closed: make(chan struct{}), failed: make(chan struct{}),
		plumbing: map[string]bool{}, realInTest: map[string]bool{},
	}
	go j.write()
	return j
}

// Add implements call.Sink.
func (j *journal) Add(c call.Call) {
	j.mu.Lock()
	defer j.mu.Unlock()
	switch {
	case c.Role != call.Plumbing && !j.ignoredFrom.IsZero() && c.At.After(j.ignoredFrom):
	case c.Role == call.Plumbing && repeated(j.plumbing, c.Protocol+" "+c.Destination+" "+c.Request.String()):
	case c.Role == call.Real && repeated(j.realInTest, c.Destination):
	default:
		j.pending.calls, j.lastActivity = append(j.pending.calls, c), time.Now()
		if c.Role == call.Lost {
			j.lastLoss = c.Destination + ": " + proxy.Label(&c)
		}
	}
}

func repeated(seen map[string]bool, key string) bool {
	was := seen[key]
	seen[key] = true
	return was
}

func (j *journal) listening(port int, at time.Time) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.pending.listens = append(j.pending.listens, listen{port, at})
}

func (j *journal) admitted() {
	j.mu.Lock()
	defer j.mu.Unlock()
	clear(j.realInTest)
}

func (j *journal) exchange(e inbound.Exchange) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.pending.exchanges, j.lastResponse = append(j.pending.exchanges, e), time.Now()
	j.lastActivity = j.lastResponse
}

// untilQuiet is how much longer the last tests' late calls are waited for.
func (j *journal) untilQuiet() time.Duration {
	j.mu.Lock()
	defer j.mu.Unlock()
	return min(time.Until(j.lastActivity.Add(lateCalls)), time.Until(j.lastResponse.Add(longestLateCalls)))
}

// ignoreFrom leaves out what the app does on being told to stop, which no replay asks of it.
func (j *journal) ignoreFrom(at time.Time) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.ignoredFrom = at
}

func (j *journal) write() {
	defer close(j.closed)
	tick := time.NewTicker(flushEvery)
	defer tick.Stop()
	for last := false; !last; {
		select {
		case <-tick.C:
		case <-j.closing:
			last = true
		}
		if j.err = j.flush(); j.err != nil {
			close(j.failed)
			return
		}
	}
}

// flush writes mocks before tests, so that no test is on disk without its mocks.
func (j *journal) flush() error {
	j.mu.Lock()
	b := j.pending
	j.pending = batch{}
	j.mu.Unlock()
	for _, l := range b.listens {
		if j.opts.Listening != nil {
			j.opts.Listening(l.port)
		}
		if !j.ready {
			j.ready = true
			if err := j.suite.UpdateConfig(j.writer.Set, func(c *suite.Config) { c.Ready = l.at.UTC() }); err != nil {
				return err
			}
		}
	}
	if err := j.writer.AddMocks(b.calls); err != nil {
		return err
	}
	for _, exchange := range b.exchanges {
		name, err := j.writer.AddTest(exchange)
		if err != nil {
			return err
		}
		if j.tests++; j.opts.Recorded != nil {
			j.opts.Recorded(name, exchange)
		}
	}
	return nil
}

func (j *journal) close() error {
	close(j.closing)
	<-j.closed
	return cmp.Or(j.err, j.writer.Close())
}
