// Package tap runs an app with its sockets redirected to us and, in a replay, its own clock and files.
// It needs no root and no change to the app.
//
// The app runs under a seccomp filter (packages reaper and seccomp), which stops it at each call that
// traps.go lists. We then duplicate its socket and act on that: a connect is aimed at a loopback port
// of ours (connect.go), and a listener is moved to one (listen.go). A Network decides what is on the
// other end. Calls on files go to package view, and those on time to package clock.
package tap

import (
	"context"
	"io"
	"net"
	"net/netip"
	"syscall"
	"time"

	"provenflow/internal/host/files"
)

// Config says what to run and who answers it.
type Config struct {
	Command string   // a shell line
	Argv    []string // if set, runs in its place, with no shell
	Dir     string
	Env     []string  // all of its variables; the last of a name counts
	Output  io.Writer // stdout and stderr, written from one goroutine and drained before Done closes
	// Replay leaves the ports that the app asks for unserved, drops its datagrams other than DNS,
	// and makes its clock ours.
	Replay  bool
	Clock   Clock  // in a replay, the first setting
	Host    string // if set, the host name that the app sees
	Network Network
	Files   files.Spec
}

// Clock is a setting of the app's wall clock.
type Clock struct {
	Offset time.Duration // from the real clock
	// Past Limit, unless that is zero, the wall clock only creeps, so that a slow machine sees the same second.
	Limit time.Time
	// Each of the next SlowReadings readings of any clock, by any process, first moves
	// the wall and monotonic clocks on by SlowStep. That simulates a slow machine.
	SlowReadings int
	SlowStep     time.Duration
	// After those, as many more do, one in each SlowEvery of real time, unless that is zero.
	SlowEvery time.Duration
}

// Addr is where the app asked to connect. Either IP is valid (and unmapped),
// or Path is a Unix socket: absolute, or "@name" if abstract.
type Addr struct {
	IP   netip.AddrPort
	Path string
	By   string `json:",omitempty"` // the name of the program that connects; set only for Network.Connect
}

func (a Addr) String() string {
	if a.IP.IsValid() {
		return a.IP.String()
	}
	return a.Path
}

// Network is the world as the app sees it. Its methods are called concurrently,
// possibly before Start has returned.
type Network interface {
	// Connect decides a stream connection; dial reaches the real destination. An error fails the
	// app's connect with the syscall.Errno that it wraps, or else ECONNREFUSED. Otherwise serve
	// gets our end, on its own goroutine, and closes it.
	Connect(to Addr, dial func(context.Context) (net.Conn, error)) (serve func(net.Conn), err error)
	// Resolve answers one DNS message; nil sends nothing. ask puts a message to the server that the app meant.
	Resolve(query []byte, ask func(context.Context, []byte) ([]byte, error)) []byte
	// Listening reports, once per port and on its own goroutine, that the app listens on a TCP port
	// that it chose. While recording, front accepts the outside's connections to the addresses that
	// it asked for, until Stop. In a replay front is nil.
	Listening(port int, front net.Listener)
}

// ErrNotYet is what Connect returns for an address at which the app itself is going to listen. The connect waits for that.
const ErrNotYet = syscall.EAGAIN

// OnListen returns a network that first calls hook whenever the app listens.
func OnListen(n Network, hook func()) Network { return listenHook{n, hook} }

type listenHook struct {
	Network
	hook func()
}

func (n listenHook) Listening(port int, front net.Listener) {
	n.hook()
	n.Network.Listening(port, front)
}

// Notes is what the tap saw that a user may need to know. Each list is sorted and has no repeats.
type Notes struct {
	Live     []string // the app's own listeners that it connected to
	Own      []Addr   // where it both listened and connected to, in either order
	Unfrozen []string // programs whose clock could not be set, with the cause
	Busy     []string // addresses that it asked for which were in use; it got EADDRINUSE
	Denied   []string // anything else that it was refused, as a sentence with the next step
	Wrote    []string // what it was about to change when it was ended; see files.Spec.ReadOnly
}
