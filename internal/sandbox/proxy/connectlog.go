package proxy

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"syscall"
	"time"

	"provenflow/internal/model/call"
	"provenflow/internal/model/dest"
	"provenflow/internal/model/tree"
	"provenflow/internal/sandbox/tap"
)

// A failed connect is a call like any other. But an app falls back from one address of a
// destination to the next, and machines differ in how many there are. So a recording keeps the
// failures at one address only, and a replay counts an attempt at all of them as one call.

// fallbackGap is the longest pause between two addresses of one attempt. A later connect is a retry.
const fallbackGap = 250 * time.Millisecond

var failureNames = map[syscall.Errno]string{
	syscall.ECONNREFUSED: "refused", syscall.ETIMEDOUT: "timed out", syscall.ECONNRESET: "reset",
	syscall.EHOSTUNREACH: "host unreachable", syscall.ENETUNREACH: "network unreachable",
	syscall.EADDRNOTAVAIL: "address not available", syscall.ENOENT: "no such socket", syscall.EACCES: "permission denied",
}

type failedConnect struct {
	to    tap.Addr
	by    string
	at    time.Time
	errno syscall.Errno
}

func (f failedConnect) reply() tree.Node {
	return tree.Obj(tree.Str(failureNames[f.errno]).As("error"))
}

func errnoOf(reply tree.Node) syscall.Errno {
	for errno, name := range failureNames {
		if name == reply.Get("error").Text {
			return errno
		}
	}
	return syscall.ECONNREFUSED
}

// connectLog holds what became of the connects to each destination.
type connectLog struct {
	mu sync.Mutex
	of map[string]*history
}

type history struct {
	monitored bool // the driver probes it on a timer, so failures are no test's
	own       bool // the app itself listens there, sooner or later
	accepting map[tap.Addr]bool
	failures  []failedConnect // in a replay, only the one that began the current attempt
}

// history needs mu to be held.
func (l *connectLog) history(destination string) *history {
	if l.of[destination] == nil {
		l.of[destination] = &history{accepting: map[tap.Addr]bool{}}
	}
	return l.of[destination]
}

func (l *connectLog) monitor(hostPort string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.history(dest.Canonical(hostPort)).monitored = true
}

func ownListener(destination, triedEarlyBy string) call.Call {
	return event(destination, "own listener", tree.Str(triedEarlyBy).OmitEmpty().As("triedEarlyBy"))
}

// Own tells a recording, before its Close, where the app itself listened. Failing to connect there is no call.
func (p *Proxy) Own(addresses []tap.Addr) {
	for _, to := range addresses {
		destination := p.newConnection(to, nil).destination
		p.connects.mu.Lock()
		p.connects.history(destination).own = true
		p.connects.mu.Unlock()
	}
}

func (l *connectLog) add(destination string, f failedConnect, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	h := l.history(destination)
	if err == nil {
		h.accepting[f.to] = true
		return
	}
	if errors.Is(err, context.Canceled) {
		f.errno = syscall.ETIMEDOUT
	} else if !errors.As(err, &f.errno) || failureNames[f.errno] == "" {
		f.errno = syscall.ECONNREFUSED
	}
	h.failures = append(h.failures, f)
}

// record waits for the end of the recording, when it is known which addresses ever accept.
func (l *connectLog) record(sink call.Sink) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, destination := range slices.Sorted(maps.Keys(l.of)) {
		h := l.of[destination]
		if h.own && len(h.accepting) == 0 {
			note := func(c call.Call, reply tree.Node) {
				c.Role, c.At, c.Reply = call.Plumbing, time.Now(), reply
				sink.Add(c)
			}
			note(ownListener(destination, ""), tree.Nil())
			for _, f := range h.failures {
				note(ownListener(destination, cmp.Or(f.by, "unknown")), f.reply())
			}
			continue
		}
		for i, f := range h.failures {
			c := event(destination, "connect")
			c.At, c.Reply = f.at, f.reply()
			counted := len(h.accepting) == 1 && h.accepting[f.to] || len(h.accepting) == 0 && f.to == h.failures[0].to
			if counted && !h.monitored {
				sink.Add(c)
			}
			if len(h.accepting) == 0 && i == 0 {
				c = event(destination, "always down")
				c.Role, c.At, c.Reply = call.Plumbing, f.at, f.reply()
				sink.Add(c)
			}
		}
	}
}

// replay returns how a connect failed in the recording, if it did.
func (l *connectLog) replay(book call.Book, destination string, to tap.Addr, by string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	h := l.history(destination)
	if len(h.failures) > 0 && h.failures[0].to != to && time.Since(h.failures[0].at) < fallbackGap {
		return h.failures[0].errno
	}
	h.failures = nil
	// A program that came too early in the recording copes with that. Any other waits for the listener.
	if _, own := book.Plumbing(ownListener(destination, "")); own {
		if reply, early := book.Plumbing(ownListener(destination, cmp.Or(by, "unknown"))); early {
			return errnoOf(reply)
		}
		return tap.ErrNotYet
	}
	reply, failed := book.Offer(event(destination, "connect"))
	if !failed {
		reply, failed = book.Plumbing(event(destination, "always down"))
	}
	if !failed {
		return nil
	}
	h.failures = []failedConnect{{to: to, at: time.Now(), errno: errnoOf(reply)}}
	return h.failures[0].errno
}
