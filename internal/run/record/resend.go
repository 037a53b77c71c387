package record

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"provenflow/internal/host/files"
	"provenflow/internal/model/call"
	"provenflow/internal/model/learned"
	"provenflow/internal/model/trigger"
	"provenflow/internal/store/suite"
	"provenflow/internal/wire/inbound"
)

const (
	listenTimeout   = 2 * time.Minute // allows for a command that compiles the app first
	responseTimeout = 30 * time.Second
	// longestPause bounds the wait for calls that the earlier recording had between two requests.
	longestPause = 3 * time.Second
)

// Resend is the client of a recording that repeats an earlier one.
type Resend struct {
	Set     *suite.Set
	Tests   []*suite.Test // those to send, in order
	Delay   time.Duration // before the first
	Timeout time.Duration // for each response; 0 for one that suits its recording

	Files     []files.Entry // what the earlier recording started from
	HealthURL string        // if set, it must answer 2xx before the first
	Mocked    *Mocked       // if set, only the databases are live

	// MovedID says, once all is sent, which row has got another number than in the recording, if any has.
	MovedID string

	changes []trigger.Change // of each test that got a response
	mu      sync.Mutex
	starts  []time.Time // of its own requests
}

// privatePort is a listener of our own for one port of the app, so that nothing else can answer in its place.
type privatePort struct {
	port int
	net.Addr
	direct trigger.Dial // goes past the recorder
}

// privatePorts is the app as a Resend reaches it. It gathers the ports as they open; the first is also port 0.
type privatePorts struct {
	opening    <-chan privatePort
	open       map[int]privatePort
	unrecorded bool
}

// Listening implements trigger.App.
func (p privatePorts) Listening(ctx context.Context, port int) (trigger.Dial, error) {
	for p.open[port].Addr == nil {
		timeout := listenTimeout
		if len(p.open) > 0 {
			timeout = responseTimeout / 3
		}
		select {
		case opened := <-p.opening:
			if p.open[opened.port] = opened; p.open[0].Addr == nil {
				p.open[0] = opened
			}
		case <-time.After(timeout):
			return nil, fmt.Errorf("the app did not listen on port %d", port)
		case <-ctx.Done():
			return nil, errors.New("the recording ended")
		}
	}
	open := p.open[port]
	if p.unrecorded {
		return open.direct, nil
	}
	return func(ctx context.Context) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, open.Network(), open.String())
	}, nil
}

// send sends each test, once its port is open.
func (r *Resend) send(ctx context.Context, opening <-chan privatePort) error {
	open := map[int]privatePort{}
	if r.HealthURL != "" { // its requests must become no tests
		if err := inbound.AwaitHealthy(ctx, r.HealthURL, privatePorts{opening, open, true}); err != nil {
			return err
		}
	}
	follow, senders := newFollower(r.Set), trigger.Senders{App: privatePorts{opening, open, false}}
	defer senders.Close()
	pause := r.Delay + workAfter(r.Set.Startup, r.Set.Config.Ready, r.Tests[0].Start())
	for i, t := range r.Tests {
		sender, err := senders.Ready(ctx, t.Trigger)
		if err != nil {
			return fmt.Errorf("%s was not sent: %w", t.Name, err)
		}
		select {
		case <-time.After(max(pause, t.Wait, timeThatMatters(r.Tests[:i], t))):
		case <-ctx.Done():
		}
		if err := r.sendOne(ctx, sender, follow, t); err != nil {
			return fmt.Errorf("%s got no response: %w", t.Name, err)
		}
		if i+1 < len(r.Tests) {
			pause = workAfter(t.Mocks, t.End(), r.Tests[i+1].Start())
		}
	}
	return nil
}

// timeThatMatters is the recorded gap before a test, if a cache or a limit may have run out in it:
// the test has a floating call, or its endpoint had just answered with another status.
func timeThatMatters(earlier []*suite.Test, t *suite.Test) time.Duration {
	const shortest, longest = 100 * time.Millisecond, 5 * time.Second
	if len(earlier) == 0 {
		return 0
	}
	last := earlier[len(earlier)-1]
	gap := t.Start().Sub(last.End())
	if gap < shortest {
		return 0
	}
	was, is := last.Trigger.Summary(), t.Trigger.Summary()
	if was.Endpoint == is.Endpoint && was.Status != is.Status || slices.ContainsFunc(t.Learned, func(r learned.Rule) bool { return r.Form == learned.Floating }) {
		return min(gap, longest)
	}
	return 0
}

// workAfter is how long to leave the app for the calls that it made between two moments.
func workAfter(mocks []*call.Call, from, to time.Time) (pause time.Duration) {
	for _, mock := range mocks {
		if mock.At.After(from) && mock.At.Before(to) {
			pause = min(2*mock.At.Sub(from)+20*time.Millisecond, longestPause)
		}
	}
	return pause
}

func (r *Resend) sendOne(ctx context.Context, sender trigger.Sender, follow *follower, t *suite.Test) error {
	timeout := r.Timeout
	if timeout == 0 {
		timeout = responseTimeout + 2*t.Trigger.Took
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	r.Mocked.open(t)
	scope := follow.begin(t)
	reply, err := sender.Send(ctx, follow.request(t.Trigger))
	if err == nil {
		follow.response(scope, t.Trigger, reply)
		r.MovedID = cmp.Or(r.MovedID, follow.moved)
		r.changes = append(r.changes, t.Trigger.Driver.CompareResent(t.Trigger, reply, follow.session.Send))
	}
	return err
}

// resent takes a trigger from a private port, through which only the Resend's own requests come.
func (r *recorder) resent(t trigger.Trigger) {
	resend := r.journal.opts.Resend
	resend.mu.Lock()
	resend.starts = append(resend.starts, t.At)
	resend.mu.Unlock()
	r.responded(t)
}

// Resent is a test, with what sending it again gave.
type Resent struct {
	Was, Is *suite.Test
	trigger.Change
}

// Pair finds each test's own request in the recording that is over, where those of other clients, such
// as health checks, may stand among them. It is known by the nanosecond at which it was let in.
func (r *Resend) Pair(fresh *suite.Set) ([]Resent, error) {
	if len(r.starts) != len(r.Tests) {
		return nil, fmt.Errorf("%d requests were recorded for %d tests, and a set may not lose a test", len(r.starts), len(r.Tests))
	}
	slices.SortFunc(r.starts, time.Time.Compare) // a stream may end after the next request does
	byStart := map[int64][]*suite.Test{}
	for _, t := range fresh.Tests {
		byStart[t.Start().UnixNano()] = append(byStart[t.Start().UnixNano()], t)
	}
	pairs := make([]Resent, len(r.Tests))
	for i, was := range r.Tests {
		is := byStart[r.starts[i].UnixNano()]
		if len(is) != 1 {
			return nil, fmt.Errorf("the new recording has %d requests for %s, and a set may not lose a test", len(is), was.Name)
		}
		pairs[i] = Resent{was, is[0], r.changes[i]}
	}
	return pairs, nil
}
