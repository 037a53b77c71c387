package record

import (
	"context"
	"fmt"
	"net"
	"time"

	"provenflow/internal/call"
	"provenflow/internal/inbound"
	"provenflow/internal/suite"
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
}

// entrance is a listener of our own for one port of the app, so that nothing else can answer in its place.
type entrance struct {
	port int
	net.Addr
}

// send sends each test, as entrances open.
func (r *Resend) send(ctx context.Context, entrances <-chan entrance) error {
	follow, clients := newFollower(r.Set), map[int]*inbound.Client{}
	defer func() {
		for _, client := range clients {
			client.Close()
		}
	}()
	pause := r.Delay + workAfter(r.Set.Startup, r.Set.Config.Ready, r.Tests[0].Start)
	for i, t := range r.Tests {
		for timeout := time.After(listenTimeout); clients[t.Port] == nil; {
			select {
			case e := <-entrances:
				clients[e.port] = &inbound.Client{Dial: func(ctx context.Context) (net.Conn, error) {
					return new(net.Dialer).DialContext(ctx, e.Network(), e.String())
				}}
				if t.Port == 0 {
					clients[0] = clients[e.port]
				}
				timeout = time.After(responseTimeout / 3)
			case <-timeout:
				return fmt.Errorf("the app did not listen on port %d, where %s was recorded", t.Port, t.Name)
			case <-ctx.Done():
				return fmt.Errorf("the recording ended before %s", t.Name)
			}
		}
		select {
		case <-time.After(pause + t.Wait):
		case <-ctx.Done():
		}
		if err := r.exchange(ctx, clients[t.Port], follow, t); err != nil {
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
	}
	return err
}
