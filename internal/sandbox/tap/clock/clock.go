//go:build linux && (amd64 || arm64)

// Package clock shifts the realtime clock of the processes under a seccomp filter.
//
// As a program starts, we replace the time functions of its vDSO with a stub that asks the kernel
// and adds an offset. The offset lives in one page that we share with every process, so setting
// it is a single store, and forked workers follow it without our knowing them.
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
)

// The stub talks to us by calling getsockname on descriptors that cannot exist.
const (
	askForPage = -0x7a01 // we return a descriptor of the shared page
	reportPage = -0x7a02 // the second argument is what mmap returned
)

// Clock is the realtime clock of one process tree.
type Clock struct {
	unfrozen func(note string)
	reported sync.Map // by program

	mu   sync.RWMutex
	fd   int
	page []byte // nil once closed
}

// New makes a clock, which reports each program that it cannot set, with the cause.
func New(offset time.Duration, unfrozen func(note string)) (*Clock, error) {
	fd, err := unix.MemfdCreate("clock", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	c := &Clock{unfrozen: unfrozen, fd: fd}
	if err = unix.Ftruncate(fd, 8); err == nil {
		c.page, err = unix.Mmap(fd, 0, 8, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	}
	if err != nil {
		unix.Close(fd)
		return nil, err
	}
	c.Set(offset)
	return c, nil
}

// withPage runs f on the shared offset, unless the clock is closed.
func (c *Clock) withPage(f func(offset *atomic.Int64)) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if c.page != nil {
		f((*atomic.Int64)(unsafe.Pointer(&c.page[0])))
	}
}

// Set changes the offset from the real clock in every process at once.
func (c *Clock) Set(offset time.Duration) {
	c.withPage(func(shared *atomic.Int64) { shared.Store(int64(offset)) })
}

func (c *Clock) offset() (offset time.Duration) {
	c.withPage(func(shared *atomic.Int64) { offset = time.Duration(shared.Load()) })
	return offset
}

// Close releases the shared page.
func (c *Clock) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.page == nil {
		return nil
	}
	_ = unix.Munmap(c.page)
	c.page = nil
	return unix.Close(c.fd)
}

// Rules are the traps that a clock needs.
func Rules() seccomp.Rules {
	return slices.Concat[seccomp.Rules](startRules, waitRules(), timeRules(), seccomp.Rules{{Nr: unix.SYS_GETSOCKNAME, Then: seccomp.Trap}})
}

// Answer answers a call, if it is the clock's.
func (c *Clock) Answer(call *seccomp.Call) (seccomp.Result, bool) {
	result, err := seccomp.Continue, error(nil)
	wait, isWait := timedWaits[int(call.Nr)]
	function, isTime := timeCalls[int(call.Nr)]
	switch {
	case isTime:
		return c.tellTime(call, function), true
	case isWait:
		err = c.shiftDeadline(call, wait)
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
	if call.Waiting() != nil {
		return
	}
	if _, known := c.reported.LoadOrStore(program, true); !known {
		c.unfrozen(fmt.Sprintf("%s: %v", program, err))
	}
}

func (c *Clock) lendPage(call *seccomp.Call) (seccomp.Result, error) {
	fd, err := -1, os.ErrClosed
	c.withPage(func(*atomic.Int64) { fd, err = call.Lend(c.fd, unix.O_CLOEXEC) })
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
