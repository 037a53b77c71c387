//go:build linux && (amd64 || arm64)

// Package clock gives the processes under a seccomp filter their own time.
//
// As a program starts, we replace the time functions of its vDSO with a stub that asks the kernel and
// adjusts the answer (vdso.go). The settings live in one page that we share with every process (page.go),
// so forked workers follow them without our knowing them.
//
// The kernel times waits by the real clocks. Those with a deadline on the wall clock are trapped and given
// another (deadline.go), and so are timers (timerfd.go). The rest are too frequent for that. They can only
// last too long, so we look for them (sleep.go) and end each when it is due (skip.go).
package clock

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"provenflow/internal/sandbox/tap/seccomp"
	"provenflow/internal/sandbox/tap/threads"
)

// The stub talks to us by calling getsockname on descriptors that cannot exist.
const (
	askForPage = -0x7a01 // we return a descriptor of the shared page
	reportPage = -0x7a02 // the second argument is what mmap returned
)

// Clock is the time of one process tree.
type Clock struct {
	unfrozen func(note string)
	reported sync.Map // by program
	canTrace bool
	ending   atomic.Int32 // waits that are due, and whose threads are not yet running again
	used     atomic.Int64 // see tellUsage
	closed   chan struct{}
	moved    chan struct{} // tells watch to plan anew

	mapping sync.RWMutex
	fd      int
	memory  []byte // nil once closed

	mu        sync.Mutex // held to change the page, too
	calls     *seccomp.Listener
	tree      *threads.Tree // nil before Follow and after Close
	sleeps    map[threads.Thread]sleep
	deadlines map[int32]*deadline // by thread
	timers    timers
	// hasDeadlines says that the app uses sleeps with a deadline, which the kernel cannot time after a skip.
	hasDeadlines bool
}

// New makes a clock, which reports each program that it cannot set, with the cause.
func New(first Setting, unfrozen func(note string)) (*Clock, error) {
	fd, err := unix.MemfdCreate("clock", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	c := &Clock{
		unfrozen: unfrozen, canTrace: seccomp.CanTrace(), closed: make(chan struct{}), moved: make(chan struct{}, 1), fd: fd,
		sleeps: map[threads.Thread]sleep{}, deadlines: map[int32]*deadline{}, timers: timers{known: map[timer]int{}},
	}
	if err = unix.Ftruncate(fd, pageSize); err == nil {
		c.memory, err = unix.Mmap(fd, 0, pageSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	}
	if err != nil {
		unix.Close(fd)
		return nil, err
	}
	c.Set(first)
	return c, nil
}

// withPage runs f on the shared page, unless the clock is closed.
func (c *Clock) withPage(f func(*page)) {
	c.mapping.RLock()
	defer c.mapping.RUnlock()
	if c.memory != nil {
		f((*page)(unsafe.Pointer(&c.memory[0])))
	}
}

// Set changes the wall clock in every process at once.
func (c *Clock) Set(s Setting) {
	if s.SlowStep <= 0 || s.SlowReadings > 0 && !c.mayMoveOn() {
		s.SlowReadings = 0
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.withPage(func(p *page) {
		if p.set(s); s.SlowReadings > 0 && s.SlowEvery > 0 {
			go c.keepSlow(s, p.generation.Load())
		}
	})
	if s.SlowReadings > 0 || c.ahead() != 0 { // work is about to come
		c.replan()
	}
}

// At is what the wall clock showed at a real moment, if that was under the present setting.
func (c *Clock) At(real time.Time) time.Time {
	c.withPage(func(p *page) { real = time.Unix(0, p.wallAt(real.UnixNano())) })
	return real
}

// Close releases the shared page, and stops following the processes.
func (c *Clock) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.mapping.Lock()
	defer c.mapping.Unlock()
	if c.memory == nil {
		return nil
	}
	close(c.closed)
	if c.tree != nil {
		c.tree.Close()
	}
	_ = unix.Munmap(c.memory)
	c.memory, c.tree = nil, nil
	return unix.Close(c.fd)
}

// Rules are the traps that a clock needs.
func Rules() seccomp.Rules {
	return slices.Concat[seccomp.Rules](timeRules(), deadlineRules(), startRules, seccomp.Rules{
		{Nr: unix.SYS_TIMERFD_SETTIME, Then: seccomp.Trap}, {Nr: unix.SYS_GETSOCKNAME, Then: seccomp.Trap},
		{Nr: unix.SYS_GETRUSAGE, Then: seccomp.Trap},
	})
}

// Answer answers a call, if it is the clock's.
func (c *Clock) Answer(call *seccomp.Call) (seccomp.Result, bool) {
	result, err := seccomp.Continue, error(nil)
	wait, isWait := deadlineCalls[int(call.Nr)]
	function, isTime := timeCalls[int(call.Nr)]
	switch {
	case isTime:
		return c.tellTime(call, function), true
	case isWait:
		err = c.shiftDeadline(call, wait)
	case call.Nr == unix.SYS_GETRUSAGE:
		return c.tellUsage(call), true
	case call.Nr == unix.SYS_TIMERFD_SETTIME:
		return c.setTimer(call), true
	case slices.ContainsFunc(startRules, func(r seccomp.Rule) bool { return r.Nr == int(call.Nr) }):
		if !isBuildTool(call.Program()) {
			err = patch(call)
		}
	case call.Nr == unix.SYS_GETSOCKNAME && call.Int(0) == askForPage:
		result, err = c.lendPage(call)
	case call.Nr == unix.SYS_GETSOCKNAME && call.Int(0) == reportPage:
		result, err = seccomp.Return(0), rememberPage(call)
	default:
		return result, false
	}
	if err != nil {
		c.report(call, err)
	}
	return result, true
}

// report notes a program's first failure. A caller that has gone away is none.
func (c *Clock) report(call *seccomp.Call, err error) {
	program := call.Program()
	if call.Waiting() == nil {
		c.note(program, err)
	}
}

func (c *Clock) note(program string, err error) {
	if _, known := c.reported.LoadOrStore(program, true); !known {
		c.unfrozen(fmt.Sprintf("%s: %v", program, err))
	}
}

func (c *Clock) lendPage(call *seccomp.Call) (seccomp.Result, error) {
	fd, err := -1, os.ErrClosed
	c.withPage(func(*page) { fd, err = call.Lend(c.fd, unix.O_CLOEXEC) })
	if err != nil {
		return seccomp.Status(err), fmt.Errorf("cannot share the clock with it: %w", err)
	}
	return seccomp.Return(fd), nil
}

// isBuildTool reports whether a program compares its clock with file times, which are not shifted.
// Under a shifted clock go would empty its build cache, and make would warn and misjudge targets.
func isBuildTool(program string) bool {
	tools := []string{"go", "make", "gmake", "ninja", "javac", "cargo", "rustc", "ccache", "sccache"}
	dir, name := filepath.Split(program) // go run names an app after its folder, but never puts it in bin
	return strings.HasSuffix(dir, "/bin/") && slices.Contains(tools, name) || strings.Contains(program, "/pkg/tool/linux_")
}
