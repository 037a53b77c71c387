//go:build linux && (amd64 || arm64)

package seccomp

import (
	"errors"
	"os"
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

// Serve answers each call on its own goroutine, so that a slow one holds up no other, until Close.
func (l *Listener) Serve(answer func(*Call) Result) {
	drain := func(fd uintptr) bool {
		for pending(fd, 0) {
			call := &Call{listener: l}
			if l.ioctl(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&call.notification)) == nil {
				go func() { call.Reply(answer(call)) }()
			}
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
