package record

import (
	"cmp"
	"math"
	"sync"
	"time"

	"provenflow/internal/match/secret"
	"provenflow/internal/model/call"
	"provenflow/internal/model/tree"
	"provenflow/internal/model/trigger"
	"provenflow/internal/run/masking"
	"provenflow/internal/store/suite"
	"provenflow/internal/wire/protocols"
)

// flushEvery keeps encoding and writing off the path of the app's traffic, and
// well within the second after which a request must be safe from a crash.
const flushEvery = 50 * time.Millisecond

// slowWrite is how long a batch may take to be masked and written before it is also put in the backlog.
const slowWrite = 100 * time.Millisecond

// maxAtRisk is how many bytes may be in memory only when a client sees the end of its
// response. A disk takes that many well within the second, however busy the machine.
const maxAtRisk = 4 << 20

// journal is the call.Sink of a recording. It gathers what happens, and writes it in batches.
type journal struct {
	suite   *suite.Suite
	writer  *suite.Writer
	masked  *masking.Recorder // in front of writer
	backlog *suite.Backlog
	opts    Options
	closing chan struct{}
	closed  chan struct{}
	failed  chan struct{} // closed at the first error, which ends the recording
	err     error
	tests   int
	mocks   int
	ready   bool
	begun   bool

	mu           sync.Mutex
	pending      batch
	atRisk       int // bytes that are neither written nor in the backlog
	secured      sync.Cond
	plumbing     map[string]bool
	realInTest   map[string]bool
	lastResponse time.Time
	lastActivity time.Time
	ignoredFrom  time.Time
	lastLoss     string
}

type batch struct {
	listens   []listen
	requests  []trigger.Trigger // that were let in, and have no reply yet
	calls     []call.Call
	triggers  []trigger.Trigger
	firstMock int
	size      int
}

type listen struct {
	port int
	at   time.Time
}

func newJournal(s *suite.Suite, writer *suite.Writer, masked *masking.Recorder, backlog *suite.Backlog, opts Options) *journal {
	j := &journal{
		suite: s, writer: writer, masked: masked, backlog: backlog, opts: opts,
		closing: make(chan struct{}), closed: make(chan struct{}), failed: make(chan struct{}),
		plumbing: map[string]bool{}, realInTest: map[string]bool{},
	}
	j.secured.L = &j.mu
	go j.write()
	return j
}

// Add implements call.Sink.
func (j *journal) Add(c call.Call) {
	size := sizeOf(c.Request) + sizeOf(c.Reply)
	j.mu.Lock()
	defer j.mu.Unlock()
	if c.Role == call.Lost { // it may be noticed only after the app has died of it
		j.lastLoss = c.Destination + ": " + protocols.All.Label(&c)
	}
	switch {
	case c.Role != call.Plumbing && !j.ignoredFrom.IsZero() && c.At.After(j.ignoredFrom):
	case c.Role == call.Plumbing && repeated(j.plumbing, c.Protocol+" "+c.Destination+" "+c.Request.String()):
	case c.Role == call.Real && repeated(j.realInTest, c.Destination):
	default:
		j.pending.calls, j.lastActivity = append(j.pending.calls, c), time.Now()
		j.pending.size, j.atRisk = j.pending.size+size, j.atRisk+size
	}
}

func sizeOf(n tree.Node) int {
	const perNode = 16
	size := perNode + len(n.Text)
	for _, kid := range n.Kids {
		size += sizeOf(kid)
	}
	return size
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

func (j *journal) admitted(request trigger.Trigger) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.pending.requests = append(j.pending.requests, secret.Early(request))
	clear(j.realInTest)
}

// responded holds the end of a response back while too much would be lost in a crash.
func (j *journal) responded(t trigger.Trigger) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.pending.triggers, j.lastResponse = append(j.pending.triggers, t), time.Now()
	j.lastActivity = j.lastResponse
	size := sizeOf(t.Request) + sizeOf(t.Reply)
	for j.pending.size, j.atRisk = j.pending.size+size, j.atRisk+size; j.atRisk > maxAtRisk; {
		j.secured.Wait()
	}
}

func (j *journal) secure(size int) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.atRisk -= size
	j.secured.Broadcast()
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
	for last := false; !last && j.err == nil; {
		select {
		case <-tick.C:
		case <-j.closing:
			last = true
		}
		j.err = j.flush()
	}
	if j.err != nil {
		close(j.failed)
		j.secure(math.MaxInt / 2) // nothing more is written, so nothing waits for that
	}
}

// flush writes what has gathered. If that is slow, as it is for a huge body, the same
// and all that comes after it are kept safe in the backlog, until the writer has caught up.
func (j *journal) flush() error {
	first, err := j.take()
	if err != nil || first.empty() {
		return err
	}
	written := make(chan error, 1)
	go func() { written <- j.writeAll(first) }()
	if first.size <= maxAtRisk { // otherwise a response is waiting
		select {
		case err := <-written:
			j.secure(first.size)
			return err
		case <-time.After(slowWrite):
		}
	}
	behind, err := j.keepUntil(written, first)
	for err == nil && len(behind) > 0 {
		go func(batches []batch) { written <- j.writeAll(batches...) }(behind)
		behind, err = j.keepUntil(written, batch{})
	}
	return cmp.Or(err, j.backlog.Clear())
}

// keepUntil puts b in the backlog, then each new batch until a write is over. It returns the new ones.
func (j *journal) keepUntil(written <-chan error, b batch) (behind []batch, err error) {
	for err == nil {
		if err = j.backlog.Add(b.requests, b.firstMock, b.calls, b.triggers); err != nil {
			break
		}
		j.secure(b.size)
		select {
		case err := <-written:
			return behind, err
		case <-time.After(flushEvery):
		}
		if b, err = j.take(); !b.empty() {
			behind = append(behind, b)
		}
	}
	return nil, cmp.Or(<-written, err)
}

func (b batch) empty() bool { return len(b.calls)+len(b.triggers) == 0 }

// take returns what has gathered, and does what must not wait for it to be written.
func (j *journal) take() (b batch, err error) {
	j.mu.Lock()
	if b, j.pending = j.pending, (batch{}); b.empty() {
		j.pending.requests = b.requests // they wait for their calls
	}
	j.mu.Unlock()
	b.firstMock, j.mocks = j.mocks, j.mocks+len(b.calls)
	for _, l := range b.listens {
		if j.opts.Listening != nil {
			j.opts.Listening(l.port)
		}
		if !j.ready {
			j.ready, err = true, j.suite.UpdateConfig(j.writer.Set, func(c *suite.Config) { c.Ready = l.at.UTC() })
		}
	}
	if len(b.triggers) > 0 && !j.begun && j.opts.Begun != nil {
		j.begun = true
		j.opts.Begun()
	}
	return b, err
}

// writeAll writes mocks before tests, so that no test is on disk without its mocks.
func (j *journal) writeAll(batches ...batch) error {
	for i, b := range batches {
		batches[i] = batch{} // lets go of its bodies
		for _, request := range b.requests {
			j.masked.Arrived(request)
		}
		if err := j.masked.AddMocks(b.calls); err != nil {
			return err
		}
		for _, t := range b.triggers {
			name, err := j.masked.AddTest(t)
			if err != nil {
				return err
			}
			if j.tests++; j.opts.Recorded != nil {
				j.opts.Recorded(name, t)
			}
		}
	}
	return nil
}

func (j *journal) close() error {
	close(j.closing)
	<-j.closed
	return cmp.Or(j.err, j.writer.Close())
}
