//go:build linux && (amd64 || arm64)

package tap

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"provenflow/internal/sandbox/tap/seccomp"
)

const (
	// restartLimit is how long Dial waits for a listener that was closed to come back.
	restartLimit = 30 * time.Second
	// acceptLimit is how long Dial watches a new listener for signs that it was only a probe.
	acceptLimit = 100 * time.Millisecond
)

// Dial connects to the app's listener for a port that it asked for. If that is closed just now, as
// after a probe of the port or during a reload, Dial waits for the next while the app runs.
func (a *App) Dial(ctx context.Context, port int) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, restartLimit)
	defer cancel()
	for pause := time.Millisecond; ; pause = min(2*pause, 20*time.Millisecond) {
		conn, err := a.dialOnce(ctx, port)
		outOfTime := errors.Is(err, context.DeadlineExceeded) || errors.Is(err, os.ErrDeadlineExceeded)
		if !outOfTime && !errors.Is(err, unix.ECONNREFUSED) && !errors.Is(err, unix.ECONNRESET) {
			return conn, err
		}
		select {
		case <-time.After(pause):
		case <-a.done:
			return nil, fmt.Errorf("the app has ended, and port %d with it: %w", port, unix.ECONNREFUSED)
		case <-ctx.Done():
			return nil, fmt.Errorf("the app no longer listens on port %d: %w", port, ctx.Err())
		}
	}
}

func (a *App) dialOnce(ctx context.Context, port int) (conn net.Conn, err error) {
	err = fmt.Errorf("the app has not listened on port %d", port)
	for _, each := range a.listeners.matching(func(each listener) bool { return int(each.asked.Port()) == port }) {
		if conn, err = a.dial(ctx, "tcp", each.real.String()); err != nil {
			continue
		}
		if first, ok := a.listeners.unconfirmed.get(each.binding); ok {
			if err = a.listeners.await(first, conn); err != nil {
				conn.Close()
				continue
			}
			a.listeners.unconfirmed.entries.CompareAndDelete(each.binding, first)
		}
		return conn, nil
	}
	return nil, err
}

// newListener is a listening socket that has taken no connection of ours yet. Many apps listen
// on their port and close it again, to see if it is free, and that resets whoever came between.
type newListener struct {
	pid, fd int
	id      uint64
}

func newListenerOf(call *seccomp.Call, s *socket) newListener {
	pid, _ := call.Process()
	return newListener{pid, call.Int(0), s.id()}
}

// await returns when the connection is accepted, or is reset, or neither for too long.
func (l *listeners) await(n newListener, conn net.Conn) error {
	limit := time.Now().Add(acceptLimit)
	for step := 50 * time.Microsecond; time.Now().Before(limit); step += step / 4 {
		accepted, held := l.queueState(n)
		if !held { // closed, which shows at once, or passed to another process, where we cannot see it
			step = 2 * time.Millisecond
		} else if accepted {
			step = 0
		}
		var events int16
		control(conn.(syscall.Conn), func(s *socket) { events = s.poll(step) })
		if events&unix.POLLERR != 0 {
			return unix.ECONNRESET
		}
		if accepted || !held || events != 0 {
			break
		}
	}
	return nil
}

// queueState reports whether the listener's queue is empty, and whether the app still holds it where it did.
func (l *listeners) queueState(n newListener) (accepted, held bool) {
	// Our copy keeps the port open, so no bind may be judged meanwhile, and no fork may inherit it.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	fd, err := seccomp.Borrow(n.pid, n.fd)
	if err != nil {
		return false, false
	}
	s := &socket{fd: fd}
	defer s.Close()
	if s.id() != n.id {
		return false, false
	}
	return s.poll(0) == 0, true
}
