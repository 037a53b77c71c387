package record

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"provenflow/internal/host/files"
	"provenflow/internal/model/call"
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

	changes []Change // of each test that got a response
	mu      sync.Mutex
	starts  []time.Time // of its own exchanges
}

// entrance is a listener of our own for one port of the app, so that nothing else can answer in its place.
type entrance struct {
	port int
	net.Addr
	unrecorded inbound.Dial
}

// hall gathers the entrances as they open. The first is also that of port 0.
type hall struct {
	opening <-chan entrance
	open    map[int]entrance
}

func (h *hall) await(ctx context.Context, port int) (entrance, error) {
	for h.open[port].Addr == nil {
		timeout := listenTimeout
		if len(h.open) > 0 {
			timeout = responseTimeout / 3
		}
		select {
		case e := <-h.opening:
			if h.open[e.port] = e; h.open[0].Addr == nil {
				h.open[0] = e
			}
		case <-time.After(timeout):
			return entrance{}, fmt.Errorf("the app did not listen on port %d", port)
		case <-ctx.Done():
			return entrance{}, errors.New("the recording ended")
		}
	}
	return h.open[port], nil
}

// awaitHealthy goes past the entrance, so that its requests become no tests.
func (r *Resend) awaitHealthy(ctx context.Context, h *hall) error {
	if r.HealthURL == "" {
		return nil
	}
	var probe inbound.Client
	defer probe.Close()
	return inbound.AwaitHealthy(ctx, r.HealthURL, func(port int) (*inbound.Client, error) {
		e, err := h.await(ctx, port)
		probe.Dial = e.unrecorded
		return &probe, err
	})
}

// send sends each test, as entrances open.
func (r *Resend) send(ctx context.Context, entrances <-chan entrance) error {
	follow, clients, h := newFollower(r.Set), map[int]*inbound.Client{}, &hall{entrances, map[int]entrance{}}
	defer func() {
		for _, client := range clients {
			client.Close()
		}
	}()
	if err := r.awaitHealthy(ctx, h); err != nil {
		return err
	}
	pause := r.Delay + workAfter(r.Set.Startup, r.Set.Config.Ready, r.Tests[0].Start)
	for i, t := range r.Tests {
		e, err := h.await(ctx, t.Port)
		if err != nil {
			return fmt.Errorf("%s was not sent: %w", t.Name, err)
		}
		if clients[e.port] == nil {
			clients[e.port] = &inbound.Client{Dial: func(ctx context.Context) (net.Conn, error) {
				return new(net.Dialer).DialContext(ctx, e.Network(), e.String())
			}}
		}
		select {
		case <-time.After(pause + t.Wait):
		case <-ctx.Done():
		}
		if err := r.exchange(ctx, clients[e.port], follow, t); err != nil {
			return fmt.Errorf("%s got no response: %w", t.Name, err)
		}
		if i+1 < len(r.Tests) {
			pause = workAfter(t.Mocks, t.End, r.Tests[i+1].Start)
		}
	}
	return nil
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

func (r *Resend) exchange(ctx context.Context, client *inbound.Client, follow *follower, t *suite.Test) error {
	timeout := r.Timeout
	if timeout == 0 {
		timeout = responseTimeout + 2*t.End.Sub(t.Start)
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	scope := follow.begin(t)
	response, err := client.Do(ctx, follow.request(t), t.Response)
	if err == nil {
		follow.response(scope, t, response)
		r.changes = append(r.changes, changeOf(t.Request.URL, t.Response, response, follow.session.Send))
	}
	return err
}

// resent takes an exchange from an entrance, through which only the Resend's own requests come.
func (r *recorder) resent(e inbound.Exchange) {
	resend := r.journal.opts.Resend
	resend.mu.Lock()
	resend.starts = append(resend.starts, e.Start)
	resend.mu.Unlock()
	r.exchange(e)
}

// Resent is a test, with what sending it again gave.
type Resent struct {
	Was, Is *suite.Test
	Change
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
		byStart[t.Start.UnixNano()] = append(byStart[t.Start.UnixNano()], t)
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
