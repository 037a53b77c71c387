package postgres

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"provenflow/internal/model/call"
	"provenflow/internal/model/tree"
	"provenflow/internal/testenv"
	"provenflow/internal/wire"
)

// fakeBook is a recording, and a book that answers only the very same requests from it.
type fakeBook struct {
	call.Book
	mu      sync.Mutex
	calls   []call.Call
	misses  []string
	endless bool // calls are never spent
	slow    bool // so that the recorder falls behind the traffic
}

func (t *fakeBook) Add(c call.Call) {
	if t.slow {
		time.Sleep(10 * time.Millisecond)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.calls = append(t.calls, c)
}

func (t *fakeBook) find(role call.Role, request tree.Node) (tree.Node, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	i := slices.IndexFunc(t.calls, func(c call.Call) bool { return c.Role == role && c.Request.Equal(request) })
	if i < 0 {
		return tree.Node{}, false
	}
	reply := t.calls[i].Reply
	if role != call.Plumbing && !t.endless {
		t.calls = slices.Delete(t.calls, i, i+1)
	}
	return reply, true
}

func (t *fakeBook) Requests(c call.Call) (requests []tree.Node) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, mock := range t.calls {
		if mock.Role == c.Role {
			requests = append(requests, mock.Request)
		}
	}
	return requests
}

func (t *fakeBook) Offer(c call.Call) (tree.Node, bool)    { return t.find(call.Owned, c.Request) }
func (t *fakeBook) Plumbing(c call.Call) (tree.Node, bool) { return t.find(call.Plumbing, c.Request) }

func (t *fakeBook) OfferFailure(call.Call, func(tree.Node) bool) (tree.Node, bool) {
	return tree.Node{}, false
}

func (t *fakeBook) Answer(c call.Call) (tree.Node, bool) {
	reply, ok := t.Offer(c)
	if !ok {
		t.miss(c.Request.String())
	}
	return reply, ok
}

func (t *fakeBook) miss(what string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.misses = append(t.misses, what)
}

func (t *fakeBook) Subscribe(c call.Call, deliver func(tree.Node)) func() {
	if message, ok := t.find(call.Pushed, c.Request); ok {
		go deliver(message)
	}
	return func() {}
}

// requests lists the calls of a role that have not been spent.
func (t *fakeBook) requests(role call.Role) (requests []string) {
	for _, c := range t.calls {
		if c.Role == role {
			requests = append(requests, c.Request.String())
		}
	}
	return requests
}

// app talks to the database at url, and tells what it sees.
type app func(url string, see func(...any))

// runThrough runs an app against a listener of its own, and returns what the app saw.
func runThrough(t testing.TB, run app, serve func(*wire.Stream)) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	var served sync.WaitGroup
	served.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			served.Go(func() {
				defer conn.Close()
				serve(wire.NewStream(conn))
			})
		}
	})
	defer served.Wait()
	defer listener.Close()
	var seen strings.Builder
	url := fmt.Sprintf("postgres://%s:%s@%s/%s?sslmode=disable", testenv.User, testenv.Password, listener.Addr(), testenv.Database)
	run(url, func(values ...any) { fmt.Fprintln(&seen, values...) })
	return strings.ReplaceAll(seen.String(), listener.Addr().String(), "SERVER")
}

func recordApp(t testing.TB, server *testenv.Server, run app) (*fakeBook, string) {
	recorded := &fakeBook{}
	return recorded, recordInto(t, recorded, server, run)
}

func recordInto(t testing.TB, recorded *fakeBook, server *testenv.Server, run app) string {
	shared := &sync.Map{}
	return runThrough(t, run, func(app *wire.Stream) {
		conn, err := net.Dial("tcp", server.Addr())
		if err != nil {
			t.Error(err)
			return
		}
		defer conn.Close()
		if err := record(&wire.Recording{App: app, Server: wire.NewStream(conn), Protocol: Protocol, Shared: shared, Sink: recorded}); err != nil && !wire.Ended(err) {
			t.Error(err)
		}
	})
}

// replayApp returns what is left of the recording, with the misses.
func replayApp(t testing.TB, recorded *fakeBook, run app) (*fakeBook, string) {
	book := &fakeBook{calls: slices.Clone(recorded.calls), endless: recorded.endless}
	shared := &sync.Map{}
	return book, runThrough(t, run, func(app *wire.Stream) {
		if err := replay(&wire.Replaying{App: app, Protocol: Protocol, Shared: shared, Book: book}); err != nil && !wire.Ended(err) {
			book.miss(err.Error())
		}
	})
}

// keep checks that the second app, in a replay, makes the first one's calls and sees what it saw.
func keep(t *testing.T, server *testenv.Server, recorded, replayed app) (*fakeBook, string) {
	t.Helper()
	recording, want := recordApp(t, server, recorded)
	left, got := replayApp(t, recording, replayed)
	if got != want {
		t.Errorf("the replay saw\n%.4000s\nthe recording saw\n%.4000s", got, want)
	}
	if wrong := slices.Concat(left.misses, left.requests(call.Owned), left.requests(call.Lost)); len(wrong) > 0 {
		t.Errorf("%d unanswered, then not made or lost:\n%.4000s", len(left.misses), strings.Join(wrong, "\n"))
	}
	for _, c := range recording.calls {
		if strings.Contains(c.Request.String()+c.Reply.String(), testenv.Password) {
			t.Errorf("the password is in %s", c.Request)
		}
	}
	return recording, want
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(errors.Join(errors.New("the test's own set-up failed"), err))
	}
	return value
}
