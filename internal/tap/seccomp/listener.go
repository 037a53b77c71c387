//go:build linux && (amd64 || arm64)

package seccomp

import (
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
	file *os.File
	raw  syscall.RawConn

	lastProcess atomic.Int32
	repeating   sync.Map // the threads that are in Repeat
}

// Listen takes over a filter's descriptor.
func Listen(fd int) (*Listener, error) {
	if err := unix.SetNonblock(fd, true); err != nil {
		unix.Close(fd)
		return nil, err
	}
	file := os.NewFile(uintptr(fd), "seccomp")
	raw, err := file.SyscallConn()
	return &Listener{file: file, raw: raw}, err
}

// Close ends Serve. Calls trapped from then on fail with ENOSYS.
func (l *Listener) Close() error { return l.file.Close() }

// Serve answers calls until Close. Those that quick declines each get a goroutine, so that a slow one holds up no other.
func (l *Listener) Serve(quick func(*Call) (Result, bool), answer func(*Call) Result) {
	// Quick calls come in bursts, as when an app loads its modules. During one we wait in the
	// kernel, which then hands the processor back and forth instead of waking another.
	const burstFrom = 8
	streak := 0
	setStreak := func(fd uintptr, to int) {
		if (to >= burstFrom) != (streak >= burstFrom) { // it fails before Linux 6.6, which is only slower
			_, _, _ = unix.Syscall(unix.SYS_IOCTL, fd, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, uintptr(min(1, to/burstFrom)))
		}
		streak = to
	}
	drain := func(fd uintptr) bool {
		for pending(fd, min(1, streak/burstFrom)) {
			call := &Call{listener: l}
			if l.ioctl(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&call.notification)) != nil {
				continue
			}
			if result, ok := quick(call); ok {
				call.Reply(result)
				setStreak(fd, streak+1)
			} else {
				setStreak(fd, 0)
				go func() { call.Reply(answer(call)) }()
			}
		}
		if streak >= burstFrom {
			setStreak(fd, burstFrom-1)
		}
		return false
	}
	for {
		// A poll that a signal interrupts reads as an error, which ends Read until the next event.
		_ = l.raw.Read(drain)
		if l.raw.Control(func(fd uintptr) { pending(fd, 1); drain(fd) }) != nil {
			return
		}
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
