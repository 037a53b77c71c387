//go:build linux && (amd64 || arm64)

package tap

import (
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"provenflow/internal/sandbox/tap/seccomp"
)

// An app of several processes may connect to one of them before that listens. Only later does that show to be no call.

const (
	// ownWait is how long a connect waits for a listener that the recorded app always found there.
	ownWait = 5 * time.Second
	// maxAimedAt bounds what is remembered of an app that scans ports.
	maxAimedAt = 4096
)

// aimedAt is the addresses that the app has connected to, or tried to.
type aimedAt struct {
	mu     sync.Mutex
	waited map[Addr]bool // true once a wait for it was in vain
}

func (t *aimedAt) note(to Addr, waited bool) (waitedBefore bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.waited == nil {
		t.waited = map[Addr]bool{}
	}
	before, known := t.waited[to]
	if known || len(t.waited) < maxAimedAt {
		t.waited[to] = before || waited
	}
	return before
}

// listensAt reports whether the app has listened at an address that it chose.
func (a *App) listensAt(to Addr) bool {
	if !to.IP.IsValid() {
		return a.local.isOwn(to.Path) || a.local.inView.has(canonical(to.Path))
	}
	return len(a.listeners.matching(func(each listener) bool { return each.moved && each.covers(to.IP) })) > 0
}

// awaitOwn waits for the app to listen at an address, if that is what Network's decision asks for, and reports whether it does now.
func (a *App) awaitOwn(d decision, to Addr) bool {
	if !errors.Is(d.err, ErrNotYet) || a.aimed.note(to, false) {
		return false
	}
	for began := time.Now(); time.Since(began) < ownWait && a.stopped.Err() == nil; time.Sleep(2 * time.Millisecond) {
		if a.listensAt(to) {
			if !to.IP.IsValid() {
				time.Sleep(listenLag)
			}
			return true
		}
	}
	a.aimed.note(to, true)
	return false
}

// listenLag lets a process that has bound a Unix socket listen on it.
const listenLag = 50 * time.Millisecond

// ownAddresses lists those that the app both connected to and listened at, in either order.
func (a *App) ownAddresses() []Addr {
	a.aimed.mu.Lock()
	all := slices.Collect(maps.Keys(a.aimed.waited))
	a.aimed.mu.Unlock()
	all = slices.DeleteFunc(all, func(to Addr) bool { return !a.listensAt(to) })
	slices.SortFunc(all, func(x, y Addr) int { return strings.Compare(x.String(), y.String()) })
	return all
}

// programOf names the caller's program without its version, which another machine need not share.
func programOf(call *seccomp.Call) string {
	return strings.TrimRight(filepath.Base(call.Program()), "0123456789.")
}
