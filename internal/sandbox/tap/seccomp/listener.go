//go:build linux && (amd64 || arm64)

package seccomp

import (
	"context"
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Listener receives the calls that a filter traps.
type Listener struct {
	file   *os.File
	raw    syscall.RawConn
	closed context.Context
	close  context.CancelFunc

	lastProcess atomic.Int32
	repeating   sync.Map // the threads that are in Repeat
	unanswered  atomic.Int32

	seizing sync.Mutex
	seized  map[int]bool // the threads that we trace
}

// Listen takes over a filter's descriptor.
func Listen(fd int) (*Listener, error) {
	l := &Listener{file: os.NewFile(uintptr(fd), "seccomp"), seized: map[int]bool{}} // while it blocks, so that Go does not poll it
	l.closed, l.close = context.WithCancel(context.Background())
	var err error
	l.raw, err = l.file.SyscallConn()
	return l, errors.Join(err, unix.SetNonblock(fd, true))
}

// Close ends Serve. Calls trapped from then on fail with ENOSYS.
func (l *Listener) Close() error {
	l.close()
	return l.file.Close()
}

// Queued reports whether a call waits that Serve has not yet received.
func (l *Listener) Queued() (queued bool) {
	_ = l.raw.Control(func(fd uintptr) { queued = pending(fd, 0) })
	return queued
}

// Busy reports whether any call waits for its reply.
func (l *Listener) Busy() bool { return l.Queued() || l.unanswered.Load() > 0 }

// burst is how many quick calls in a row show that more will follow, as when an app loads its modules.
const burst = 8

// Serve answers calls until Close. Those that quick declines each get a goroutine, so that a slow one holds up no other.
func (l *Listener) Serve(quick func(*Call) (Result, bool), answer func(*Call) Result) {
	streak := 0
	serveOne := func() {
		call := &Call{listener: l}
		l.unanswered.Add(1) // first, so that Busy never misses the call
		if l.ioctl(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&call.notification)) != nil {
			l.unanswered.Add(-1)
			return
		}
		if result, ok := quick(call); ok {
			call.Reply(result)
			streak++
		} else {
			streak = 0
			go func() { call.Reply(answer(call)) }()
		}
	}
	for l.closed.Err() == nil {
		l.poll(func(fd uintptr) bool {
			for streak < burst && pending(fd, 0) && l.closed.Err() == nil {
				serveOne()
			}
			return streak >= burst
		})
		// In a burst we wait in the kernel, which then hands the processor back and forth instead of waking
		// another. The flag that asks for that fails before Linux 6.6, which is only slower.
		_ = l.raw.Control(func(fd uintptr) {
			_ = unix.IoctlSetInt(int(fd), unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
			for pending(fd, 1) && l.closed.Err() == nil {
				if serveOne(); streak == 0 {
					break
				}
			}
			_ = unix.IoctlSetInt(int(fd), unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, 0)
		})
		streak = 0
	}
}

// poll has Go's poller run drain whenever a call may wait, until it returns true. It
// uses a duplicate, since for as long as the poller has one, each call also wakes that.
func (l *Listener) poll(drain func(fd uintptr) bool) {
	duplicate, err := -1, error(nil)
	if l.raw.Control(func(fd uintptr) { duplicate, err = unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0) }) != nil || err != nil {
		_ = l.raw.Control(func(fd uintptr) { pending(fd, 1); drain(fd) })
		return
	}
	file := os.NewFile(uintptr(duplicate), "seccomp")
	defer file.Close()
	defer context.AfterFunc(l.closed, func() { file.Close() })()
	// A poll that a signal interrupts reads as an error, which ends Read; Serve then begins again.
	if raw, err := file.SyscallConn(); err == nil {
		_ = raw.Read(drain)
	}
}

// pending reports whether a call waits. Receiving blocks whatever the descriptor's flags say.
func pending(fd uintptr, waitMillis int) bool {
	for {
		fds := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}
		_, err := unix.Poll(fds, waitMillis)
		if !errors.Is(err, unix.EINTR) && fds[0].Revents&unix.POLLERR == 0 {
			return fds[0].Revents&unix.POLLIN != 0
		}
	}
}

func (l *Listener) ioctl(request uintptr, arg unsafe.Pointer) error {
	_, err := l.ioctlValue(request, arg)
	return err
}

func (l *Listener) ioctlValue(request uintptr, arg unsafe.Pointer) (int, error) {
	var value uintptr
	errno := unix.EINTR
	err := l.raw.Control(func(fd uintptr) {
		for errno == unix.EINTR {
			value, _, errno = unix.Syscall(unix.SYS_IOCTL, fd, request, uintptr(arg))
		}
	})
	if err == nil && errno != 0 {
		err = errno
	}
	return int(value), err
}
