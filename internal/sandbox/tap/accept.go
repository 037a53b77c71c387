//go:build linux && (amd64 || arm64)

package tap

import (
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"provenflow/internal/sandbox/tap/seccomp"
	"provenflow/internal/sandbox/tap/threads"
)

// The workers of a pre-fork server race for each connection, and each has its own caches. So that all
// replays are alike, a worker's accept is held while one that took a connection more recently may come.

// How long a worker is waited for, with a connection in the queue.
const (
	asleepLimit         = 50 * time.Millisecond // of sleep; time on or waiting for a processor does not count
	occupiedAsleepLimit = 10 * time.Millisecond // the same, if it has a request open
	occupiedLimit       = 250 * time.Millisecond
	workingLimit        = 10 * time.Second // in case it spins until the held worker does something
	holdStep            = time.Millisecond
)

// worker is a process, and its descriptor of a listener.
type worker struct{ pid, fd int }

// turns is who has taken connections from one listener.
type turns struct {
	workers []worker // the latest comes first
	taken   int
}

type acceptors struct {
	first   atomic.Int64 // the first process to call accept
	several atomic.Bool

	mu        sync.Mutex
	listeners map[uint64]*turns
}

// claim is one call of accept.
type claim struct {
	worker
	listener uint64
	port     uint16
	taken    int      // the listener's count when the call was first held
	passed   []worker // those that it has given up waiting for
}

func isAccept(call *seccomp.Call) bool {
	return call.Native() && (call.Nr == unix.SYS_ACCEPT || call.Nr == unix.SYS_ACCEPT4)
}

// isAlone reports whether the caller is the only process that has ever called accept.
func (all *acceptors) isAlone(call *seccomp.Call) bool {
	pid, _ := call.Process()
	if all.first.CompareAndSwap(0, int64(pid)); all.first.Load() != int64(pid) {
		all.several.Store(true)
	}
	return !all.several.Load()
}

func (a *App) accept(call *seccomp.Call) seccomp.Result {
	pid, err := call.Process()
	if err != nil {
		return seccomp.Continue
	}
	c := &claim{worker: worker{pid, call.Int(0)}, taken: -1}
	var wait patience
	for {
		result, preferred := a.acceptors.decide(c)
		if preferred == (worker{}) || call.Waiting() != nil {
			return result
		}
		if wait.worker != preferred {
			wait = patience{worker: preferred, since: time.Now()}
		}
		if wait.asleep > 0 && !wait.woken {
			wait.woken = true
			defer wakeExclusive(preferred)()
		}
		if wait.isOver(c, a.reaper.Calls) {
			c.passed = append(c.passed, preferred)
		}
	}
}

// decide answers a call, or else names the worker to wait for.
func (all *acceptors) decide(c *claim) (result seccomp.Result, preferred worker) {
	result = seccomp.Continue
	withSocket(c.worker, func(s *socket) {
		if c.port = s.local().Port(); c.port == 0 || s.isBlocking() || s.option(unix.SOL_SOCKET, unix.SO_ACCEPTCONN) == 0 {
			return
		}
		c.listener = s.id()
		all.mu.Lock()
		defer all.mu.Unlock()
		t := all.listeners[c.listener]
		if t == nil {
			t = &turns{workers: []worker{{int(all.first.Load()), c.fd}}} // it may have taken some while alone
			all.listeners[c.listener] = t
		}
		// We answer for an empty queue too, as the kernel might find a connection that has come since.
		if s.poll(0) == 0 || c.taken >= 0 && c.taken != t.taken {
			result = seccomp.Status(unix.EAGAIN)
			return
		}
		c.taken = t.taken
		own := slices.IndexFunc(t.workers, func(w worker) bool { return w.pid == c.pid })
		if own < 0 {
			own = len(t.workers)
		}
		if i := slices.IndexFunc(t.workers[:own], func(w worker) bool { return !slices.Contains(c.passed, w) }); i >= 0 {
			preferred = t.workers[i]
			return
		}
		others := slices.DeleteFunc(t.workers, func(w worker) bool { return w.pid == c.pid || unix.Kill(w.pid, 0) == unix.ESRCH })
		t.workers, t.taken = slices.Insert(others, 0, c.worker), t.taken+1
	})
	return result, preferred
}

// patience is the wait for one worker.
type patience struct {
	worker
	since  time.Time
	asleep time.Duration
	woken  bool
}

// isOver reports whether the worker is not coming. If it may be, isOver waits a moment.
func (p *patience) isOver(c *claim, calls *seccomp.Listener) bool {
	listens := false
	withSocket(p.worker, func(s *socket) { listens = s.id() == c.listener })
	if !listens {
		return true
	}
	// A call in the queue may be its own. Steps are counted, not timed, as we may be slow ourselves.
	if !calls.Queued() && !threads.Working(p.pid) {
		p.asleep += holdStep
	}
	waited := time.Since(p.since)
	if p.asleep >= asleepLimit || waited >= workingLimit ||
		(p.asleep >= occupiedAsleepLimit || waited >= occupiedLimit) && hasOpenRequest(p.pid, c.port) {
		return true
	}
	time.Sleep(holdStep)
	return false
}

// hasOpenRequest reports whether a process has a connection to a port on which the client spoke last.
func hasOpenRequest(pid int, port uint16) (found bool) {
	for _, fd := range descriptors(pid, "socket:") {
		withSocket(worker{pid, fd}, func(s *socket) {
			if info, err := unix.GetsockoptTCPInfo(s.fd, unix.IPPROTO_TCP, unix.TCP_INFO); err == nil && s.local().Port() == port {
				found = found || info.Bytes_received > 0 && (info.Bytes_sent == 0 || info.Last_data_recv < info.Last_data_sent)
			}
		})
	}
	return found
}

// withSocket lends f a copy of a process's descriptor, if it has that. A child that we forked meanwhile would keep it open.
func withSocket(w worker, f func(*socket)) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if fd, err := seccomp.Borrow(w.pid, w.fd); err == nil {
		defer unix.Close(fd)
		f(&socket{fd: fd})
	}
}
